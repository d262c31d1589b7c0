"""Downloads from Maven Central and conda-forge: cached, and checked against checksums.json."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from filelock import FileLock

from tests.support.engine import trust
from tests.support.engine.machine import CACHE, ENVIRONMENT, node_user

CHECKSUMS = json.loads(Path(__file__).with_name("checksums.json").read_text())
COPY = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy"


def once(name, build):
    """A folder of the cache, which `build(folder)` fills unless it has already done so to the end."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            (folder / "complete").touch()
    return folder


def check(name, found):
    if found != CHECKSUMS.get(name):
        raise RuntimeError(f"{name} has the SHA-256 {found}, and checksums.json pins {CHECKSUMS.get(name)}")


def artifact(coordinates):
    """The file of `group:name:version:type`. Maven fetches it, so that the user's mirror applies."""
    _, name, version, kind = coordinates.split(":")
    path = CACHE / "downloads" / f"{name}-{version}.{kind}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "downloads.lock"):
        if not path.exists():
            wanted = [f"-Dartifact={coordinates}", f"-DoutputDirectory={path.parent}"]
            run([maven(), "-q", "-B", COPY, *wanted], cwd=CACHE, env=_maven_environment())
        try:
            with path.open("rb") as file:
                check(path.name, hashlib.file_digest(file, "sha256").hexdigest())
        except RuntimeError:
            path.unlink()
            raise
    return path


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


@cache
def jdk():
    """The home of a JDK that both 7.17 and 8.19 run on."""
    if javac := shutil.which("javac", path=ENVIRONMENT.get("PATH")):
        home = Path(javac).resolve().parents[1]
        if _suits(home):
            return home
    return conda("openjdk-21", "openjdk=21") / "lib/jvm"


def maven():
    own = shutil.which("mvn", path=ENVIRONMENT.get("PATH"))
    return own or conda("maven", "maven", "openjdk=21") / "bin/mvn"


def conda(name, *specs, pinned=None):
    """An environment from conda-forge. rattler checks each package against the channel's index."""

    def build(prefix):
        with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop of its own
            thread.submit(asyncio.run, _install(specs, prefix, pinned)).result()

    return once(name, build)


async def _install(specs, prefix, pinned):
    import rattler

    gateway = rattler.Gateway(cache_dir=CACHE / "repodata")
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=virtual)
    for record in records:
        if record.name.normalized == pinned:
            check(record.file_name, record.sha256.hex())
    await rattler.install(records, prefix, cache_dir=CACHE / "packages", show_progress=False)


def _maven_environment():
    env = ENVIRONMENT | {"JAVA_HOME": str(jdk())}
    if jdk().is_relative_to(CACHE):  # the user's own options come last, and win
        env["MAVEN_OPTS"] = f"{trust.java_options(CACHE / 'trust.jks')} {env.get('MAVEN_OPTS', '')}"
    return env


def _suits(home):
    """Version 24 dropped the security manager that 7.17 needs, and a JDK in root's home is closed to nodes."""
    try:
        said = run([home / "bin/javac", "-version"], env={"PATH": os.defpath}, cwd="/", **node_user())
    except (OSError, RuntimeError):
        return False
    found = re.match(r"javac (\d+)", said)
    return bool(found) and 17 <= int(found[1]) <= 21 and (home / "release").exists()
