"""Carrying out a plan, step by step: journal, send once, look at the result."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from eskit.base.errors import INTERRUPTED, EskitError, ServerError
from eskit.base.text import some
from eskit.changes.conditions import Verdict, informed, look
from eskit.changes.journal import Entry
from eskit.changes.local_commands import CommandRun
from eskit.changes.passes import OutOfTime, Passes
from eskit.changes.plan import Receipt, Step, StepResult
from eskit.changes.waiting import WaitOptions, watch
from eskit.cluster import writer
from eskit.cluster.readers import cache
from eskit.cluster.readers.live import LiveReader
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.requests import Request

SHORT_STEP_SECONDS = 60.0
COMMAND_SECONDS = 900.0  # for a local command to end, and as long again for its step's check
EFFECT_SECONDS = 30.0  # after a local command has ended, for a first sign that it did anything


@dataclass
class Run:
    reader: LiveReader
    entry: Entry
    wait_options: WaitOptions
    may_send: bool = True
    _error: EskitError | None = None  # why a request was turned away
    _running: bool = False  # whether the wait ended with the server still at work
    _settled: bool = False  # whether looking again would show no more
    _pause_ends: float | None = None  # when the cutover must give up, by the monotonic clock
    _gave_up: bool = False
    _rewound: bool = False
    _memory: dict[str, Any] = field(default_factory=dict)

    def forward(self) -> Receipt:
        """Go on from wherever the journal ends. Ctrl-C gives a receipt too, with exit code 130."""
        plan = self.entry.intent.plan
        results: list[StepResult] = []
        undone: list[StepResult] = []
        try:
            undone = self._rewind()
            if self.may_send and self.entry.is_amid_cutover:
                return self._finish([StepResult("Take back the unfinished cutover", "unknown")], undone)
            undone, self._rewound = [], False
            for number, step in enumerate(plan.steps):
                results.append(self._step(str(number), step))
                if results[-1].status != "done":
                    undone = self._rewind()
                    if self._is_to_roll_back(step, results[-1]):
                        undone += self._roll_back(number)
                    break
        except KeyboardInterrupt:
            if len(results) < len(plan.steps) and all(result.status == "done" for result in results):
                status: Any = "unknown" if self.entry.may_have_acted(str(len(results))) else "skipped"
                detail = "Interrupted. The server goes on with what it was sent."
                if task := self.entry.replies.get(str(len(results)), {}).get("task"):
                    detail += f" It is task {task}: see `eskit task show`."
                results.append(StepResult(plan.steps[len(results)].summary, status, detail))
            return self._finish(results, undone + self._rewind(), INTERRUPTED)
        return self._finish(results, undone)

    def _is_to_roll_back(self, step: Step, result: StepResult) -> bool:
        if not self.may_send:
            return False
        if result.status == "failed":
            return self.entry.intent.plan.rollback or (step.rolls_back and not self._gave_up)
        # Work that may yet land is not pulled from under: a late delete must find its block.
        return self.entry.intent.plan.rollback and not (self._running or step.loses)

    def _rewind(self) -> list[StepResult]:
        """Take back a cutover that has stopped midway, so that writes are accepted again."""
        if not (self.may_send and self.entry.is_amid_cutover):
            return []
        results = self._reverse([int(key) for key in self.entry.cutover.keys], "rewind")
        if all(result.status == "done" for result in results):
            self._note_after_sending("rewound", None)
            self._rewound = True
        return results

    def _pause_left(self, step: Step) -> float | None:
        """The seconds until the cutover must give up. They count from its first paused step."""
        limit = self.entry.intent.plan.max_pause_seconds
        if step.cutover != "paused" or limit is None:
            return None
        self._pause_ends = self._pause_ends or time.monotonic() + limit
        return self._pause_ends - time.monotonic()

    def _is_pause_over(self, step: Step) -> bool:
        left = self._pause_left(step)
        return left is not None and left <= 0 and self.entry.is_amid_cutover

    def _step(self, key: str, step: Step) -> StepResult:
        earlier = self.entry.results.get(key)
        if earlier and earlier.status == "done":
            return earlier
        attempt = self._run_command if step.command else self._attempt
        result = None if self._is_pause_over(step) else attempt(key, step)
        if result is None or (result.status == "unknown" and self._is_pause_over(step)):
            limit = f"{self.entry.intent.plan.max_pause_seconds:g} s"
            result = StepResult(step.summary, "failed", f"Given up: the pause reached --max-pause, {limit}.")
            self._gave_up = True
        self._note_after_sending("result", key, result)
        return result

    def _attempt(self, key: str, step: Step) -> StepResult:
        lost = ""
        resumed = self.entry.may_have_acted(key)
        if step.repeats and not self.may_send:
            return self.entry.results.get(key) or StepResult(step.summary, "skipped", "It was not finished.")
        if step.request and self.entry.is_to_send(key, step):
            if not self.may_send:
                return self.entry.results.get(key) or StepResult(step.summary, "skipped", "It was not sent.")
            try:
                if resumed and self._has_arrived(step):
                    return StepResult(step.summary, "done", "The cluster shows that it took effect.")
                verdict = self._guard(key, step)
                if verdict.state != "done":
                    return StepResult(step.summary, "failed", f"Not sent. {verdict.detail}")
                self.entry.note("sending", key)
                cache.mark_stale(self.entry.intent.cluster_uuid)
            except EskitError as error:
                self._error = error
                return StepResult(step.summary, "failed", f"Not sent. {error.message}")
            try:
                self._note_after_sending("reply", key, writer.send(self.reader, step.request))
            except EskitError as error:
                if writer.had_no_effect(error):
                    self._error = error
                    self._note_after_sending("rejected", key)
                    return StepResult(step.summary, "failed", error.message)
                lost = error.message
        verdict = self._watch(key, step, resumed)
        if verdict.state == "done" and step.request and not self.entry.replies.get(key):
            verdict = self._confirm_cluster(verdict)
        # A lost request may yet arrive, but not between one `resume` and the next.
        is_final = verdict.state == "unknown" or (verdict.state == "absent" and resumed)
        self._settled = is_final and not verdict.unread and not step.repeatable
        return self._judge(step, verdict, lost)

    def _run_command(self, key: str, step: Step) -> StepResult:
        """The check's reply is `{"effect_by": TIME}`: by then, the command should have had some effect."""
        assert step.command and step.guard
        run = CommandRun(self.entry.intent.id, key)
        seconds = self.wait_options.seconds or COMMAND_SECONDS
        progress = partial(self.wait_options.progress, step.summary)
        if self.entry.is_to_send(key, step):
            if not self.may_send:
                return StepResult(step.summary, "skipped", "It was not run.")
            # A power cut can empty the record of a command that did run.
            if self.entry.may_have_acted(key) and self._has_arrived(step):
                return StepResult(step.summary, "done", "The cluster shows that it took effect.")
            verdict = watch(self.reader, informed(step.guard, self.entry.so_far), None, seconds, progress)
            if verdict.state != "done":
                return StepResult(step.summary, "failed", f"Not run. {verdict.detail}")
            try:
                self.entry.note("seen", key, verdict.seen)
                run.prepare()
                self.entry.note("sending", key)
                cache.mark_stale(self.entry.intent.cluster_uuid)
                run.start(step.command)
            except EskitError as error:
                self._note_after_sending("rejected", key)
                return StepResult(step.summary, "failed", f"Not run. {error.message}")
        verdict = run.wait(seconds, progress)
        if verdict.state == "done":
            reply = {"effect_by": time.time() + min(seconds / 2, EFFECT_SECONDS)}
            verdict = watch(self.reader, informed(step.check, self.entry.so_far), reply, seconds, progress)
            self._note_seen(key, verdict)
        if verdict.state == "done":
            run.discard_output()
        return replace(self._judge(step, verdict, ""), _output=run.last_output())

    def _has_arrived(self, step: Step) -> bool:
        """A guard expects the cluster as it was before the request, so it would fail one that has arrived."""
        check = informed(step.check, self.entry.so_far)
        return step.guard is not None and look(self.reader.again(), check).state == "done"

    def _guard(self, key: str, step: Step) -> Verdict:
        if not step.guard:
            return Verdict("done")
        verdict = look(self.reader.again(), informed(step.guard, self.entry.so_far))
        if verdict.seen:
            self.entry.note("seen", key, verdict.seen)
        return verdict

    def _confirm_cluster(self, verdict: Verdict) -> Verdict:
        """A proxy's empty reply looks like a deleted index, so confirm that the cluster answered."""
        try:
            verify_cluster_identity(self.reader.again())
        except EskitError as error:
            return Verdict("unknown", f"The result could not be checked. {error.message}", unread=True)
        return verdict

    def _watch(self, key: str, step: Step, resumed: bool) -> Verdict:
        seconds = self.wait_options.seconds
        if step.long and not self.wait_options.wait:
            seconds = 0
        elif seconds is None and not (step.long or step.repeats):
            seconds = SHORT_STEP_SECONDS
        if step.cutover == "paused" and self.entry.is_amid_cutover:
            seconds = self._pause_left(step)
        started = time.monotonic()

        def progress(verdict: Verdict) -> None:
            self._note_seen(key, verdict)
            self.wait_options.progress(step.summary, verdict)

        def is_late() -> bool:
            return seconds is not None and time.monotonic() - started >= seconds

        passes = Passes(step.repeats, partial(self._send_again, key), progress, is_late, self._memory)
        check = informed(step.check, self.entry.so_far | {"resumed": resumed, "passes": passes})
        try:
            reply = self.entry.replies.get(key)
            verdict = watch(self.reader, check, reply, seconds, progress, eager=step.cutover == "paused")
        except OutOfTime:
            verdict = Verdict("unknown", "The time ran out between two passes.", unread=True)
        self._note_seen(key, verdict)
        return verdict

    def _send_again(self, key: str, request: Request) -> dict[str, Any]:
        if key not in self.entry.sent:
            self.entry.note("sending", key)
        return writer.send(self.reader, request)

    def _note_seen(self, key: str, verdict: Verdict) -> None:
        news = {name: value for name, value in verdict.seen.items() if self.entry.seen.get(name) != value}
        if news:
            self._note_after_sending("seen", key, news)

    def _judge(self, step: Step, verdict: Verdict, lost: str) -> StepResult:
        self._running = verdict.state == "working"
        status: Any = verdict.state if verdict.state in ("done", "failed") else "unknown"
        said = {
            "done": "The cluster shows that it took effect." if lost else "",
            "working": "Still under way.",
            "absent": "The cluster does not show the change; it may yet arrive.",
        }
        parts = (lost and f"{lost} It was not sent again.", said.get(verdict.state), verdict.detail)
        return StepResult(step.summary, status, " ".join(filter(None, parts)))

    def _roll_back(self, last: int) -> list[StepResult]:
        self._rewound = False
        return self._reverse(list(range(last + 1)), "undo")

    def _reverse(self, numbers: list[int], prefix: str) -> list[StepResult]:
        error, results = self._error, []
        self.wait_options, options = replace(self.wait_options, seconds=None, wait=True), self.wait_options
        for number in reversed(numbers):
            undo = self.entry.intent.plan.steps[number].undo
            if undo and self.entry.may_have_acted(str(number)) and not self._is_moot(number, undo):
                results.append(self._step(f"{prefix}-{number}", undo))
        self._error, self._running, self.wait_options = error, False, options
        return results

    def _is_moot(self, number: int, undo: Step) -> bool:
        """Whether a later step has left nothing to reverse, as deleting an index does to its block."""
        if str(number) in self.entry.cleared:
            return True
        result = self.entry.results.get(str(number))
        if not result or result.status != "done":
            return False
        try:
            return look(self.reader.again(), undo.check).state == "done"
        except EskitError:
            return False

    def _note_after_sending(self, event: str, key: str | None, value: Any = None) -> None:
        """A full disk must not hide what happened to a request that has left."""
        try:
            self.entry.note(event, key, value)
        except EskitError as error:
            self.reader.notices.append(f"The history is incomplete. {error.message}")
            if event == "reply":
                self.entry.replies[str(key)] = value
            elif event == "seen":
                self.entry.seen |= value

    def _reversible(self) -> list[str]:
        """The steps that an undo could reverse, less those that the job has itself cleared away."""
        standing, cleared = self.entry.standing, self.entry.cleared
        done = [key for key, result in self.entry.results.items() if result.status == "done"]
        return [
            step.summary if key in done else f"{step.summary} (unconfirmed)"
            for key, step in standing.items()
            if step.undo and step.undo.request and key not in cleared
        ]

    def _state(self) -> str:
        check = self.entry.intent.plan.state
        if not check:
            return ""
        try:
            return look(self.reader.again(), informed(check, self.entry.so_far)).detail
        except EskitError as error:
            return f"The state of the cluster could not be read. {error.message}"

    def _finish(self, results: list[StepResult], undone: list[StepResult], exit_code: int = 0) -> Receipt:
        intent = self.entry.intent
        if self.entry.sent:
            cache.mark_stale(intent.cluster_uuid)  # a refresh may have come while the server worked
        status: Any = {"done": "done", "failed": "failed"}.get(results[-1].status, "unknown")
        hint = f"`eskit resume {intent.id}` looks again and goes on."
        if self._settled and not exit_code and not self._rewound:
            hint = f"Looking again will show no more. {self.entry.start_over_advice}"
            if status == "unknown":
                self._note_after_sending("stuck", None)
        if status == "done":
            hint = ""
        elif self._running and not exit_code:
            status, exit_code = "running", 1 if self.wait_options.wait else 0
            hint = f"The server goes on working. {hint}"
        else:
            nothing_done = not any(map(self.entry.may_have_acted, self.entry.sent))
            exit_code = exit_code or (self._error.exit_code if self._error and nothing_done else 1)
            must_undo_first = self._settled and self.entry.has_done_steps_to_undo
            if any(result.status != "done" for result in undone):
                hint = f"Not all was rolled back. `eskit undo {intent.id}` tries again."
            elif self._rewound:
                hint = (
                    "The aliases have not moved, and writes are not held up. "
                    f"`eskit resume {intent.id}` tries again, and `eskit undo {intent.id}` rolls it all back."
                )
            elif self.entry.cutover.is_paused:
                hint = f"Writes may still be refused. `eskit undo {intent.id}` lifts the block."
                if status != "failed":
                    hint += f" `eskit resume {intent.id}` looks again and goes on."
            elif status == "failed" or undone:
                hint = self._error.hint if self._error else ""
            elif self._reversible() and must_undo_first:
                hint += f" What still stands: {some(self._reversible())}."
            elif self._reversible():
                hint += (
                    f" Or `eskit undo {intent.id}` rolls back what still stands: {some(self._reversible())}."
                )
        if status != "done":
            hint = f"{self._state()} {hint}".strip()
        skipped = [StepResult(step.summary, "skipped") for step in intent.plan.steps[len(results) :]]
        rolled_back = [replace(result, summary=f"Roll back: {result.summary}") for result in undone]
        receipt = Receipt(
            id=intent.id,
            host=intent.host,
            operation=intent.call.operation,
            summary=intent.plan.summary,
            status=status,
            targets=[target.name for target in intent.plan.targets],
            steps=[*results, *skipped, *rolled_back],
            hint=" ".join([*self.reader.notices[:1], hint]).strip(),
            exit_code=exit_code,
            pause_seconds=self.entry.cutover.pause_seconds,
            rewound=self._rewound,
            _error_kind=self._error.kind if isinstance(self._error, ServerError) else "",
        )
        self._note_after_sending("receipt", None, receipt)
        return receipt
