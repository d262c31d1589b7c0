"""Questions that a model hands on: a read-only loop for each, with a fresh context, several at once."""

from contextlib import ExitStack
from threading import Event as Flag

from eskit.agent import events
from eskit.agent.budget import Budget
from eskit.agent.events import Delegated, Event, Reason, RunResult
from eskit.agent.limits import Limits
from eskit.agent.session import Session, begin
from eskit.agent.tools.results import Draft
from eskit.base.parallel import in_parallel
from eskit.base.text import count

_BRIEF = "eskit: another model asks this, and sees only your answer. Give the conclusion, with exact names and numbers."


def ask_children(
    parent: Session, questions: list[str], host: str | None, limits: Limits
) -> tuple[Draft, Delegated]:
    """`limits` are what the parent has left. One step of them stays for its own answer."""
    budget = Budget(limits)
    interrupted = Flag()

    def listen(event: Event) -> None:
        budget.note(event)
        if interrupted.is_set() and isinstance(event, events.Requested | events.Called):
            raise KeyboardInterrupt

    def ask(number: int) -> tuple[Session, RunResult]:
        with ExitStack() as held:
            child = begin(parent.agent, parent.toolbox.for_child(host), held, parent=parent.transcript.id)
            # Not `say`: these are no words of the person's, so a path in them gives no access.
            child.note(events.Said(questions[number], _BRIEF))
            return child, child.run(budget.share(str(number), leaving=1), listen)

    try:
        ended = in_parallel(ask, range(len(questions)))
    finally:
        interrupted.set()
    answers = [_conclusion(question, result) for question, (_, result) in zip(questions, ended, strict=True)]
    steps = sum(result.steps for _, result in ended)
    answered = sum("answer" in answer for answer in answers)
    summary = f"{answered} of {count(len(questions), 'question')} answered, in {count(steps, 'step')}."
    draft = Draft({"result": answers}, [summary], "Ask fewer questions at once.", is_error=not answered)
    seen = [one for child, _ in ended for one in child.conversation.seen if one.tool]
    return draft, Delegated([child.transcript.id for child, _ in ended], steps, budget.usage, seen)


def _conclusion(question: str, result: RunResult) -> dict[str, str]:
    if result.stop.reason is Reason.ANSWERED:
        return {"question": question, "answer": result.answer}
    return {"question": question, "no_answer": result.stop.reason}
