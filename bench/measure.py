"""Running commands in turn, and taking medians."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system
    wall: float
    peak_mb: float


def once(command, env, expect):
    """Run a command to its end. It counts only if its output holds `expect`."""
    with tempfile.TemporaryFile() as out:
        started = time.perf_counter()
        child = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        printed = out.read().decode(errors="replace")
    if child.returncode or expect not in printed:
        raise SystemExit(
            f"{command} exited with {child.returncode}, or did not print {expect!r}:\n{printed[-2000:]}"
        )
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def interleaved(commands, runs):
    """`commands` maps a name to (words, environment, expected text). The first round only warms up."""
    rounds = [{name: once(*command) for name, command in commands.items()} for _ in range(runs + 1)][1:]
    return {
        name: Cost(
            median(one[name].cpu for one in rounds),
            median(one[name].wall for one in rounds),
            max(one[name].peak_mb for one in rounds),
        )
        for name in commands
    }


def row(work, figure, most=None, unit="", detail=""):
    """Print one line of the table, and return whether the target holds."""
    met = most is None or figure <= most
    shown = f"{figure:,}" if isinstance(figure, int) else f"{figure:.2f}"
    target = "" if most is None else f"{most:,}{unit}" + ("" if met else " **missed**")
    print(f"| {work} | {shown}{unit} | {target} | {detail} |", flush=True)
    return met
