"""Installations: Elastic's test build, with what it needs to be of use, and OpenSearch."""

import hashlib
import shutil
import tempfile
import zipfile
from pathlib import Path

from tests.support.engine.downloads import CHECKSUMS, artifact, conda, jdk, once, run

COMPLETION = Path(__file__).with_name("Completion.java")
# Completion.java uses this package, which the server's module does not export.
EXPORTS = (
    "--add-exports=org.elasticsearch.server/org.elasticsearch.cluster.routing.allocation.shards=ALL-UNNAMED"
)


def install(engine):
    """The engine's home, and that of its Java."""
    if engine.is_opensearch:
        return _opensearch(engine.version)
    # A changed Completion.java makes a new installation.
    recipe = hashlib.sha256(COMPLETION.read_bytes()).hexdigest()[:8]
    return once(f"elasticsearch-{engine.version}-{recipe}", lambda home: _unpack(engine, home)), jdk()


def _opensearch(version):
    [file] = [name for name in CHECKSUMS if name.startswith(f"opensearch-{version}-")]
    build = file.removesuffix(".conda").rpartition("-")[2]
    java = ["openjdk=21"] if version.startswith("2.") else []
    prefix = conda(f"opensearch-{version}", f"opensearch=={version} {build}", *java, pinned="opensearch")
    for missing in ("plugins", "extensions"):
        (prefix / "libexec/opensearch" / missing).mkdir(exist_ok=True)
    return prefix / "libexec/opensearch", prefix / "lib/jvm"


def _unpack(engine, home):
    packed = artifact(f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{engine.version}:zip")
    with zipfile.ZipFile(packed) as archive, tempfile.TemporaryDirectory(dir=home.parent) as folder:
        archive.extractall(folder)
        Path(folder, packed.stem).rename(home)
    for script in (home / "bin").iterdir():
        script.chmod(0o755)
    (_add_reindex if engine.major == 7 else _add_completion)(home, engine.version)


def _add_reindex(home, version):
    module = _module(home, "reindex", "org.elasticsearch.reindex.ReindexPlugin", version)
    for name in (
        "org.elasticsearch.plugin:reindex-client",
        "org.elasticsearch.client:elasticsearch-rest-client",
    ):
        shutil.copy(artifact(f"{name}:{version}:jar"), module)
    for pattern in ("http*", "commons-codec*", "commons-logging*", "elasticsearch-ssl-config*"):
        for jar in (home / "modules/x-pack-core").glob(f"{pattern}.jar"):
            shutil.copy(jar, module)


def _add_completion(home, version):
    module = _module(home, "completion", "Completion", version)
    with tempfile.TemporaryDirectory() as classes:
        options = ["--release", "17", "-proc:none", "-nowarn", "-cp", f"{home}/lib/*", "-d", classes]
        run([jdk() / "bin/javac", *options, COMPLETION])
        run([jdk() / "bin/jar", "cf", module / "completion.jar", "-C", classes, "."])
    (home / "config/jvm.options.d").mkdir(exist_ok=True)
    (home / "config/jvm.options.d/completion.options").write_text(EXPORTS + "\n")


def _module(home, name, classname, version):
    fields = {"name": name, "description": name, "classname": classname, "version": version}
    fields |= {"elasticsearch.version": version, "java.version": "17"}
    folder = home / "modules" / name
    folder.mkdir()
    (folder / "plugin-descriptor.properties").write_text("".join(f"{k}={v}\n" for k, v in fields.items()))
    return folder
