"""Planting markers, and searching every place where claw could have left one."""

import json
from urllib.parse import quote

PROMPT, ANSWER, CONTENT = "marker4prompt", "marker4answer", "marker4content"
WORDS = (PROMPT, ANSWER, CONTENT)


def spellings(marker):
    """As it is, in a URL and in JSON."""
    return {form.encode() for form in (marker, quote(marker, safe=""), json.dumps(marker)[1:-1])}


def leaks(places, markers):
    assert all(places.values()) and all(markers), "an empty place or marker proves nothing"
    return [
        (name, marker)
        for name, data in places.items()
        for marker in markers
        if any(form in data for form in spellings(marker))
    ]


class Watch:
    """Collects what does not last: the status file, and the agents' environments and command lines."""

    def __init__(self, node):
        self.node = node
        self.statuses, self.processes = set(), set()

    def look(self):
        for path in self.node.files("*-status.json"):
            self.statuses.add(path.read_bytes())
        self.processes.update(map(str.encode, self.node.service.environments()))

    def read(self, pattern):
        return b"\n".join(path.read_bytes() for path in self.node.files(pattern))

    def public(self):
        """The places that hold neither secrets nor words."""
        runs = [run for run in self.node.world.runs if "setup" not in run.command]
        return {
            "log": self.read("*.log*"),
            "terminal": "\n".join(run.output for run in runs).encode(),
            "status file": b"\n".join(self.statuses),
            "agents": b"\n".join(self.processes),
        }

    def store(self):
        return {"store and WAL": self.read("*-state.db*")}
