"""The model's part: it writes into the ledger what it is asked, and when it has answered."""

import time

from tests.fakes.model import Call, Fail, Say, Unstreamed
from tests.soak.ledger import TAG, Run

# What a prompt may ask for -> how often.
TASKS = {"answer": 10, "stream": 6, "command": 2, "file": 2}
REPORT = "report.txt"  # the file that is sent
LINGERING = {"cmd": "sleep 900", "yield_time_ms": 250}  # it outlives its turn, but must not outlive its agent


class Model:
    """A script. Its calls come from the server's threads."""

    def __init__(self, ledger, requests):
        self.refusals = []  # one for each rate limit to come
        self._ledger, self._requests = ledger, requests

    def __call__(self, request):
        self._requests.clear()  # each holds its thread's whole history
        tag = TAG.search(request.prompt)[0]
        if request.tool_output is None:
            self._ledger.runs[tag].append(run := Run(time.time()))
            if self.refusals:
                run.refused = self.refusals.pop()
                return Fail(429)
            if "command" in request.prompt:
                return Call("exec_command", LINGERING)
            if "file" in request.prompt:
                return Call("send_file", {"path": REPORT})
        return Say(self._answer(tag, 6 if "stream" in request.prompt else 0), delay=0.1)

    def _answer(self, tag, pieces):
        """The last words are in no delta, so a preview cannot pass for the answer."""
        yield from ["thinking "] * pieces
        yield Unstreamed(f"finished {tag}")
        self._ledger.runs[tag][-1].finished = time.time()
