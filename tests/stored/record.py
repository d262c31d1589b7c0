"""Keep what a release leaves behind when it is killed: python -m tests.stored.record SOURCE FOLDER [SCENE...]

SOURCE is the release's tree, from `git archive`. FOLDER is a new one, such as tests/stored/2. A scene that
it already holds is left alone.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pexpect

from tests.stored.scenes import SCENES, identifiers, records, two_indices
from tests.support.engine import catalog
from tests.support.engine.pool import Pool
from tests.support.fake_model import FakeModel, call, http_error, say, think
from tests.support.pretender import Pretender


class Recorder(Pretender):
    """Runs the release, and kills it at the first request that it makes after an event of its journal."""

    def __init__(self, live, source, home):
        super().__init__(live)
        self.source, self.home, self.killed = source, home, None
        self.state = home / ".local/state/eskit"

    def start(self, *words, killed=None):
        self.killed, self.older = killed, set(self.state.glob("history/*.jsonl"))
        env = {"HOME": str(self.home), "SUDO_USER": "operator", "TERM": "dumb"}
        self.child = pexpect.spawn(
            sys.executable, ["-m", "eskit", *words], cwd=self.source, env=env, timeout=120
        )

    def finish(self, killed):
        said = self.child.read().decode()
        self.child.close()
        ending = (None, signal.SIGKILL) if killed else (0, None)
        assert (self.child.exitstatus, self.child.signalstatus) == ending, said

    def kill(self):
        os.kill(self.child.pid, signal.SIGKILL)

    def _forward(self, request, body):
        reply = super()._forward(request, body)
        for path in set(self.state.glob("history/*.jsonl")) - self.older:
            last = records(path.read_text())[-1]
            if self.killed == ("intent" if "intent" in last else f"{last['event']} {last['step']}"):
                self.kill()
                return None
        return reply


@contextmanager
def recording(live, source, folder, arrange):
    live.wipe()
    with TemporaryDirectory() as home, Recorder(live, source, Path(home)) as p, FakeModel() as model:
        config = p.home / ".config/eskit/config.toml"
        config.parent.mkdir(parents=True)
        config.touch(0o600)
        config.write_text(
            f'default_host = "test"\n[hosts.test]\nurl = "{p.url}"\nprotected = false\n{model.config}'
        )
        ids = (arrange(p) or {}) | identifiers(live)
        yield p, model, ids
        paths = [*p.state.glob("history/*.jsonl"), *p.state.glob("transcripts/*.jsonl")]
        text = "".join(path.read_text() for path in paths)
        assert not [place for place in (home, source, live.repo_root) if place in text]
        for path in paths:
            (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / path.parent.name / path.name)
        (folder / "ids.json").write_text(
            json.dumps({key: id for key, id in ids.items() if id in text}) + "\n"
        )


def job(scene, p, ids):
    if scene.earlier:
        p.start(*scene.earlier.split(), "--yes")
        p.finish(killed=False)
    p.start(*scene.line.format(**ids).split(), "--yes", killed=scene.killed)
    p.finish(scene.killed)


def deleting(p, model):
    """Killed while an approved delete is under way, with another call behind it."""
    delete = think("It is there.") + call("index_delete", names=["orders"]) + call("index_list")
    model.script(http_error(529), call("index_list"), delete)
    p.start("ai", "delete orders", killed="sending 0")
    p.child.expect("to confirm: ")
    p.child.sendline("orders")
    p.finish(killed=True)


def summarized(p, model):
    """Summarized, answered, continued, and killed while it waits for the model."""
    model.script(call("index_list"), http_error(413), say("It listed two indices."), say("There are two."))
    p.start("ai", "what is there?")
    p.finish(killed=False)
    model.script(call("alias_list"), lambda request: p.kill() or say("Too late."))
    p.start("ai", "--continue", "and aliases?")
    p.finish(killed=True)


def main(source, target, *only):
    def wanted(name, kind):
        return (not only or name in only) and not Path(target, kind, name).exists()

    source = str(Path(source).resolve())
    with Pool() as pool:
        for name, scene in SCENES.items():
            if wanted(name, "jobs"):
                live = pool.get(catalog.having(scene.needs)[0])
                with recording(live, source, Path(target, "jobs", name), scene.arrange) as (p, _, ids):
                    job(scene, p, ids)
        for talk in (deleting, summarized):
            if wanted(talk.__name__, "transcripts"):
                folder = Path(target, "transcripts", talk.__name__)
                with recording(pool.get(catalog.default()), source, folder, two_indices) as (p, model, _):
                    talk(p, model)


if __name__ == "__main__":
    main(*sys.argv[1:])
