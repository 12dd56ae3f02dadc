"""A thread's to-do list, which Claude Code changes an item at a time."""

import itertools
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from claw.agents.claude.wire import ContentBlock, ToolOutcome
from claw.agents.jsonlines import UNREADABLE
from claw.agents.reporting import MAX_TODOS, todo_of
from claw.core.turns import Todo, Todos
from claw.system.sandbox.disk import open_regular, real

TODO_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TodoWrite")
MAX_TASK_FILE = 2**16  # bytes


class TodoList:
    """The list as the calls of the to-do tools leave it. It does no I/O."""

    def __init__(self, saved: Iterable[object] = ()) -> None:
        self._items: dict[str, Todo] = {}
        self._replace(saved)

    @property
    def event(self) -> Todos:
        return Todos(tuple(self._items.values()))

    def carry_over(self) -> Todos | None:
        """Begin a turn. A list that was finished is not shown again."""
        if all(item.status == "done" for item in self._items.values()):
            self._items.clear()
        return self.event if self._items else None

    def apply(self, call: ContentBlock, outcome: ToolOutcome) -> bool:
        """Take in a call that has succeeded. True if the list has changed."""
        before = self.event
        match call.name, call.input:
            case "TaskCreate", _:
                self._put(outcome.task)
            case "TaskUpdate", {"taskId": name, **changes} if outcome.success is not False:
                self._update(str(name), changes)
            case "TaskList", _ if isinstance(outcome.tasks, list):
                self._replace(outcome.tasks)
            case "TodoWrite", {"todos": list(todos)}:  # the tool that some versions and settings have instead
                self._replace(
                    {"id": place, "subject": todo.get("content"), "status": todo.get("status")}
                    for place, todo in enumerate(todos)
                    if isinstance(todo, dict)
                )
        return self.event != before

    def _replace(self, tasks: Iterable[object]) -> None:
        self._items.clear()
        for task in tasks:
            self._put(task)

    def _put(self, task: object) -> None:
        match task:
            case {"id": name, "subject": str(text), **rest}:
                if len(self._items) >= MAX_TODOS:  # the oldest that is done makes way, or else the oldest
                    del self._items[min(self._items, key=lambda each: self._items[each].status != "done")]
                self._items[str(name)] = todo_of(text, rest.get("status"))

    def _update(self, name: str, changes: Mapping[str, object]) -> None:
        if changes.get("status") == "deleted":
            self._items.pop(name, None)
        elif old := self._items.get(name):
            new = todo_of(str(changes.get("subject") or old.text), changes.get("status"))
            self._items[name] = new if "status" in changes else Todo(new.text, old.status)


def saved_todos(home: Path, thread: str) -> TodoList:
    """The list that Claude Code has saved for a thread, a file for each item. It reads the disk.

    A turn can write there, so a link, which could lead to a hidden file, is not followed.
    """
    tasks = []
    with suppress(OSError):
        files = itertools.islice((real(home) / "tasks" / thread).glob("*.json"), 10 * MAX_TODOS)
        for path in sorted(files, key=lambda each: (len(each.name), each.name))[-MAX_TODOS:]:
            with suppress(OSError, ValueError, *UNREADABLE), open_regular(path, os.O_RDONLY) as file:
                tasks.append(msgspec.json.decode(file.read(MAX_TASK_FILE)))
    return TodoList(tasks)
