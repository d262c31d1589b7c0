"""Playing a solution behind the fake Messages API.

A solution is a generator. It is given the request, yields `use(...)` for each call, is sent that call's
result, and returns its answer.
"""

import json
from contextlib import contextmanager

from evals.reference.solutions import SOLUTIONS, count_for_the_parent
from tests.support.fake_model import FakeModel, call, prompt_of, say


@contextmanager
def reference_model(name):
    with FakeModel() as model:
        model.respond(lambda request: next_turn(SOLUTIONS[name], request))
        yield model
    assert not model.problems, "\n".join(model.problems)


def next_turn(solution, request):
    """Replays the solution over the conversation so far. An answer that is sent back is given again as it is."""
    system, tools = prompt_of(request)
    blocks = [block for message in request["messages"] for block in _blocks(message["content"])]
    steps = (count_for_the_parent if "You can only read" in system else solution)(blocks[0]["text"])
    try:
        command, arguments = next(steps)
        for block in blocks:
            if block["type"] == "tool_result":
                command, arguments = steps.send(json.loads(block["content"]))
    except StopIteration as end:
        return say(end.value)
    if any(tool["name"] == command for tool in tools):
        return call(command, **arguments)
    return call("command_run", command=command, arguments=arguments)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
