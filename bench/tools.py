"""The wheel and its rivals, each in an environment of its own."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).parent.parent
FOLDER = PROJECT / ".bench"
# esctl imports parts of the client that went after 7.10.
RIVALS = {"esctl": ["esctl==1.9.0", "elasticsearch==7.10.1"], "curator": ["elasticsearch-curator==9.0.0"]}


def _install(name, *requirements):
    binaries = FOLDER / name / "bin"
    if not binaries.exists():
        subprocess.run([sys.executable, "-m", "venv", binaries.parent], check=True)
    done = subprocess.run([binaries / "pip", "install", *requirements], capture_output=True, text=True)
    if done.returncode:
        shutil.rmtree(binaries.parent)
        raise SystemExit(done.stderr)
    return binaries


def install_eskit():
    with tempfile.TemporaryDirectory() as built:
        subprocess.run(
            [sys.executable, "-m", "build", "-w", "-o", built, PROJECT], check=True, capture_output=True
        )
        (wheel,) = Path(built).glob("*.whl")
        _install("eskit", wheel)
        return _install("eskit", "--force-reinstall", "--no-deps", wheel)


def install_rival(name):
    return _install(name, *RIVALS[name])
