"""Which threads work for which, and which are in a turn. Pure.

Sub-agents report under thread ids that claw never started, and may do so before their parent names them.
"""

from claw.agents.codex.wire import Notice


class Families:
    """It holds only threads that Codex has loaded, and Codex limits the sub-agents of each."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._running: dict[str, str] = {}  # thread: turn
        self._latest: dict[str, str] = {}  # the same, kept after the turn has ended

    def receive(self, method: str, notice: Notice) -> None:
        thread = notice.thread_id
        if method == "turn/started" and notice.turn:
            for other, turn in self._latest.items():
                if turn == notice.turn.root_turn_id:
                    self._adopt(thread, other)
            self._running[thread] = self._latest[thread] = notice.turn.id
        elif method == "turn/completed" and notice.turn:
            if self._running.get(thread) == notice.turn.id:
                del self._running[thread]
        elif method == "thread/closed":
            self._running.pop(thread, None)
        elif item := notice.item:
            spawned = item.receiver_thread_ids if item.tool in ("spawnAgent", "resumeAgent") else ()
            for child in filter(None, (item.agent_thread_id, *spawned)):
                self._adopt(child, thread)

    def root(self, thread: str) -> str:
        while thread in self._parents:
            thread = self._parents[thread]
        return thread

    def members(self, root: str) -> list[str]:
        return [root, *(child for child in self._parents if self.root(child) == root)]

    def running(self, root: str) -> dict[str, str]:
        """The turns that can be interrupted now, by thread."""
        return {thread: self._running[thread] for thread in self.members(root) if thread in self._running}

    def expects_more(self, root: str) -> bool:
        """Whether a sub-agent has been spawned whose first turn is yet to start."""
        return any(child not in self._latest for child in self.members(root)[1:])

    def forget(self, root: str) -> None:
        for thread in self.members(root):
            for table in (self._parents, self._running, self._latest):
                table.pop(thread, None)

    def _adopt(self, child: str, parent: str) -> None:
        if child not in self._parents and self.root(parent) != child:
            self._parents[child] = parent
