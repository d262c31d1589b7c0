"""Why a run ends at a reply that is no answer."""

from eskit.agent.events import Reason, Stopped
from eskit.agent.model import Reply

NARROWER = "Ask a narrower question."


def stop_without_answer(reply: Reply, is_complete: bool) -> Stopped:
    if is_complete:
        return Stopped(Reason.ERROR, "The model ended its turn without an answer.", "Ask again.")
    if reply.stop_reason == "refusal":
        why = f" ({reply.stop_details.rstrip('.')})" if reply.stop_details else ""
        return Stopped(Reason.REFUSED, f"The model refused{why}.", "Put it another way, or use the commands.")
    causes = {
        "max_tokens": "it reached the most that one reply may hold",
        "model_context_window_exceeded": "the model's context is full",
        "server_timeout": "its server ran out of time",
    }
    cause = causes.get(str(reply.stop_reason), f"it stopped with '{reply.stop_reason}'")
    unrun = " None of its calls ran." if reply.calls else ""
    return Stopped(Reason.CUT_OFF, f"The model's reply is incomplete: {cause}.{unrun}", NARROWER)
