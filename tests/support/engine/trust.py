"""The machine's certificate authorities, for a JDK that has only its own and so would refuse a company's mirror."""

import hashlib
import ssl
import struct

PASSWORD = "changeit"  # Java's default; the store holds nothing secret


def java_options(path):
    """Write a trust store in the JKS format, and give the options that name it."""
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not certificates:
        return ""
    store = struct.pack(">III", 0xFEEDFEED, 2, len(certificates))
    for number, der in enumerate(certificates):
        kind, alias, date = struct.pack(">I", 2), _text(f"ca-{number}"), bytes(8)
        store += kind + alias + date + _text("X.509") + struct.pack(">I", len(der)) + der
    seal = hashlib.sha1(PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + store).digest()
    path.write_bytes(store + seal)
    return f"-Djavax.net.ssl.trustStore={path} -Djavax.net.ssl.trustStorePassword={PASSWORD}"


def _text(text):
    return struct.pack(">H", len(text)) + text.encode()
