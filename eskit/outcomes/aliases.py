"""Whether an alias points where it should."""

from typing import Any

from eskit.base.text import shell_word, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.indices import read_aliases
from eskit.cluster.readers.reader import Reader


@condition("aliases.has_members")
def has_members(reader: Reader, reply: Reply, alias: str, members: dict[str, dict[str, Any]]) -> Verdict:
    """These indices and no others, each with its filter, routing and write flag."""
    found = read_aliases(reader).get(alias)
    now = found.members if found else {}
    if differing := sorted(name for name in now | members if now.get(name) != members.get(name)):
        return Verdict("absent", f"Alias {alias} is not as expected on {some(differing)}.")
    return Verdict("done")


@condition("aliases.have_members")
def have_members(reader: Reader, reply: Reply, aliases: dict[str, dict[str, dict[str, Any]]]) -> Verdict:
    verdicts = (has_members(reader, reply, alias, members) for alias, members in aliases.items())
    return next((verdict for verdict in verdicts if verdict.state != "done"), Verdict("done"))


@condition("aliases.still_writable")
def still_writable(reader: Reader, reply: Reply, writers: dict[str, str], restored: list[str]) -> Verdict:
    """No restored index has stopped or taken the writes of an alias. `writers` says where they went."""
    back = set(restored)
    broken, remedies, joined = [], [], []
    for name, alias in read_aliases(reader).items():
        if name not in writers or not (came := sorted(back.intersection(alias.members) - {writers[name]})):
            continue
        if alias.write_index and alias.write_index not in came:
            joined.append(name)
            continue
        now = f"go to {alias.write_index}" if alias.write_index else "fail"
        broken.append(f"Writes to alias {name} went to {writers[name]}, and now {now}.")
        if alias.write_index:
            remedies.append(f"`eskit alias set {shell_word(name)} --write-index {shell_word(writers[name])}`")
        remedies.append(f"`eskit alias remove {' '.join(map(shell_word, [name, *came]))}`")
    if broken:
        said = "The data is restored, but came with aliases that have moved on, so searches cover both."
        return Verdict("failed", f"{said} {' '.join(broken)} Run {', then '.join(remedies)}.")
    also = f"Searches of these aliases now cover restored indices too: {some(joined, 10)}."
    return Verdict("done", also if joined else "")
