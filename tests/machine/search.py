"""Many runs of the machine, all from one seed."""

from collections import Counter

import hypothesis
from hypothesis import HealthCheck, Phase
from hypothesis.stateful import run_state_machine_as_test

from claw.texts import Say
from tests.machine import promises
from tests.machine.rules import ClawMachine


def search(seed, runs, steps, *, shrink=False, traces=None):
    """Raise the first failure, with its steps as a note. Otherwise, count what the runs went through."""
    seen = Counter()

    class Counted(ClawMachine):
        """The machine, counting what each run went through."""

        def _settle(self):
            super()._settle()
            seen.update(
                f"{state} messages" for (state,) in self.process.disk.peek("SELECT state FROM messages")
            )
            seen.update(runs=1, restarts=self.process.number, turns=len(self.record.started))
            for _, words, _ in self.record.given:
                seen.update(edits=int("version-" in words), pastes=int(words.count("prompt-") > 1))
            for chat in list(self.record.heard):
                seen.update(
                    pauses=promises.count(Say.FLOOD_PAUSED, promises.texts(self.record, chat)),
                    files=sum(each.content.startswith("answer-") for each in self.record.heard[chat]),
                )
            for said in self.record.said:
                seen.update(
                    approvals=int(said.consent != "deny"),
                    retries=int(said.kind == "retry" and bool(said.runs)),
                    steerings=said.runs.count(None),
                    roundtables=int(said.kind == "roundtable" and bool(said.runs)),
                )

        def teardown(self):
            if traces is not None:
                traces.append(self.record.trace)
            super().teardown()

    settings = hypothesis.settings(
        max_examples=runs,
        stateful_step_count=steps,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        derandomize=False,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(hypothesis.seed(seed)(Counted), settings=settings)
    return seen
