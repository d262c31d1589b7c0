"""Downloads are fetched once, and used only if they are what is pinned."""

import hashlib

import pytest

from tests.support.engine import downloads

MAVEN = """#!/bin/sh
echo called >>"$0.calls"
for word; do case $word in -DoutputDirectory=*) printf genuine >"${word#*=}/thing-1.jar";; esac; done
"""


@pytest.fixture
def fetches(tmp_path, monkeypatch):
    """An empty cache and a stand-in for Maven. Gives a function that counts its calls."""
    (tmp_path / "mvn").write_text(MAVEN)
    (tmp_path / "mvn").chmod(0o755)
    monkeypatch.setattr(downloads, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(downloads, "maven", lambda: tmp_path / "mvn")
    monkeypatch.setattr(downloads, "jdk", lambda: tmp_path)
    monkeypatch.setitem(downloads.CHECKSUMS, "thing-1.jar", hashlib.sha256(b"genuine").hexdigest())
    return lambda: len((tmp_path / "mvn.calls").read_text().splitlines())


def test_a_download_is_kept_until_it_no_longer_matches(fetches):
    path = downloads.artifact("group:thing:1:jar")
    assert downloads.artifact("group:thing:1:jar") == path and fetches() == 1

    path.write_text("altered")
    with pytest.raises(RuntimeError, match="SHA-256"):
        downloads.artifact("group:thing:1:jar")

    assert downloads.artifact("group:thing:1:jar").read_text() == "genuine" and fetches() == 2


def test_a_download_that_is_not_pinned_is_refused(fetches):
    del downloads.CHECKSUMS["thing-1.jar"]

    with pytest.raises(RuntimeError, match="pins None"):
        downloads.artifact("group:thing:1:jar")


def test_an_installation_that_broke_off_is_made_again(fetches):
    def break_off(folder):
        folder.mkdir()
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        downloads.once("thing", break_off)
    folder = downloads.once("thing", lambda folder: folder.mkdir())

    assert downloads.once("thing", break_off) == folder and not (folder / "half").exists()
