"""The end of a wait."""

from eskit.base.text import inline
from eskit.changes.waiting import Waited
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output


def view(invocation: Invocation) -> int:
    waited: Waited = invocation.run()
    if invocation.options.json:
        output.say_json(waited)
    elif waited.status == "done":
        output.say(inline(waited.detail))
    if waited.status == "timeout":
        output.complain(f"The wait timed out. {waited.detail}", waited._come_back)
    elif waited.status != "done":
        output.complain(waited.detail, "")
    return 0 if waited.status == "done" else 1
