"""`eskit completion`."""

from typing import Annotated, Literal

from typer.completion import get_completion_script  # type: ignore[attr-defined]

from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.groups import COMPLETE
from eskit.cli.framework.options import Options
from eskit.cli.render import output


@command("completion", Risk.READ, example="eskit completion bash")
def completion(
    options: Options, shell: Annotated[Literal["bash", "zsh", "fish"], "bash, zsh or fish."]
) -> None:
    """Print the script that completes commands, hosts, and the names of indices, aliases, nodes and snapshots.

    Add `eval "$(eskit completion bash)"` to ~/.bashrc, or the same with zsh to ~/.zshrc. For fish, save the
    script as ~/.config/fish/completions/eskit.fish. The names come from the cache: `eskit cache refresh` fills it.
    """
    script = get_completion_script(prog_name="eskit", complete_var=COMPLETE, shell=shell)
    if options.json:
        output.say_json({"shell": shell, "script": script})
    else:
        output.say(script)
