"""Carrying out a plan, step by step: journal, send once, look at the result."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from eskit.base.errors import INTERRUPTED, EskitError
from eskit.changes.conditions import Verdict, informed, look
from eskit.changes.journal import Entry
from eskit.changes.local_commands import CommandRun
from eskit.changes.passes import OutOfTime, Passes
from eskit.changes.plan import Receipt, Step, StepResult
from eskit.changes.receipts import Ending, make_receipt, status_of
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
    _end: Ending = field(default_factory=Ending)
    _pause_ends: float | None = None  # when the cutover must give up, by the monotonic clock
    _gave_up: bool = False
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
            undone, self._end.rewound = [], False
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
                if plan.steps[len(results)].command:
                    detail = "Interrupted. A command that has started goes on."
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
        return self.entry.intent.plan.rollback and not (self._end.running or step.loses)

    def _rewind(self) -> list[StepResult]:
        """Take back a cutover that has stopped midway, so that writes are accepted again."""
        if not (self.may_send and self.entry.is_amid_cutover):
            return []
        results = self._reverse([int(key) for key in self.entry.cutover.keys], "rewind")
        if all(result.status == "done" for result in results):
            self._note_after_sending("rewound", None)
            self._end.rewound = True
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
        is_to_send = self.entry.is_to_send(key, step)
        if is_to_send and not self.may_send:
            return self.entry.results.get(key) or StepResult(step.summary, "skipped", "It was not sent.")
        if step.request and is_to_send:
            try:
                arrival = self._arrival(key, step) if resumed else "absent"
                if arrival == "done":
                    return StepResult(step.summary, "done", "The cluster shows that it took effect.")
                if arrival != "working":
                    verdict = self._guard(key, step)
                    if verdict.state != "done":
                        return StepResult(step.summary, "failed", f"Not sent. {verdict.detail}")
                    self.entry.note("sending", key)
                    cache.mark_stale(self.entry.intent.cluster_uuid)
            except EskitError as error:
                self._end.error = error
                return StepResult(step.summary, "failed", f"Not sent. {error.message}")
            try:
                if arrival != "working":
                    self._note_after_sending("reply", key, writer.send(self.reader, step.request))
            except EskitError as error:
                if writer.had_no_effect(error):
                    self._end.error = error
                    self._note_after_sending("rejected", key)
                    return StepResult(step.summary, "failed", error.message)
                lost = error.message
        verdict = self._watch(key, step, resumed)
        if verdict.state == "done" and step.request and not self.entry.replies.get(key):
            verdict = self._confirm_cluster(verdict)
        # A lost request may yet arrive, but not between one `resume` and the next.
        is_final = verdict.state == "unknown" or (verdict.state == "absent" and resumed)
        self._end.settled = is_final and not verdict.unread and not step.repeatable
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
            if self.entry.may_have_acted(key) and self._arrival(key, step) == "done":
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

    def _arrival(self, key: str, step: Step) -> str:
        """Its check's state. A guard expects the cluster as it was, so it would fail a request that has arrived."""
        if step.guard is None:
            return "absent"
        verdict = look(self.reader.again(), informed(step.check, self.entry.so_far))
        self._note_seen(key, verdict)
        return verdict.state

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
        self._end.running = verdict.state == "working"
        status: Any = verdict.state if verdict.state in ("done", "failed") else "unknown"
        said = {
            "done": "The cluster shows that it took effect." if lost else "",
            "working": "Still under way.",
            "absent": "The cluster does not show the change; it may yet arrive.",
        }
        parts = (lost and f"{lost} It was not sent again.", said.get(verdict.state), verdict.detail)
        return StepResult(step.summary, status, " ".join(filter(None, parts)))

    def _roll_back(self, last: int) -> list[StepResult]:
        self._end.rewound = False
        return self._reverse(list(range(last + 1)), "undo")

    def _reverse(self, numbers: list[int], prefix: str) -> list[StepResult]:
        error, results = self._end.error, []
        self.wait_options, options = replace(self.wait_options, seconds=None, wait=True), self.wait_options
        for number in reversed(numbers):
            undo = self.entry.intent.plan.steps[number].undo
            if undo and self.entry.may_have_acted(str(number)) and not self._is_moot(number, undo):
                results.append(self._step(f"{prefix}-{number}", undo))
        self._end.error, self._end.running, self.wait_options = error, False, options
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

    def _state(self) -> str:
        check = self.entry.intent.plan.state
        if not check:
            return ""
        try:
            return look(self.reader.again(), informed(check, self.entry.so_far)).detail
        except EskitError as error:
            return f"The state of the cluster could not be read. {error.message}"

    def _finish(self, results: list[StepResult], undone: list[StepResult], exit_code: int = 0) -> Receipt:
        if self.entry.sent:
            cache.mark_stale(
                self.entry.intent.cluster_uuid
            )  # a refresh may have come while the server worked
        status = status_of(results)
        if status == "unknown" and self._end.is_final and not exit_code:
            self._note_after_sending("stuck", None)
        receipt = make_receipt(self.entry, self._end, results, undone, exit_code, self.wait_options.wait)
        state = "" if status == "done" else self._state()
        receipt = replace(
            receipt, hint=" ".join(filter(None, [*self.reader.notices[:1], state, receipt.hint]))
        )
        self._note_after_sending("receipt", None, receipt)
        return receipt
