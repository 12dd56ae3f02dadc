"""Claude Code's to-do list."""

import pytest

from claw.agents.claude.todos import TodoList, saved_todos
from claw.agents.claude.wire import ContentBlock, ToolOutcome
from claw.agents.reporting import MAX_TODOS
from claw.core.turns import Todo, Todos
from tests.agents.claude.scripts import in_order, put
from tests.fakes.model import Call


def update(number, status):
    return Call("TaskUpdate", {"taskId": str(number), "status": status})


@pytest.mark.agent_binary
async def test_the_list_is_ticked_off_and_outlasts_the_process_until_it_is_done(rig):
    creating = [Call("TaskCreate", {"subject": text, "description": "-"}) for text in ("测试", "Fix", "Drop")]
    async with rig.serving():
        rig.model.script = in_order(*creating, update(1, "in_progress"), update(3, "deleted"))
        await rig.ask("Begin", access="edit")
        begun = Todos((Todo("测试", "running"), Todo("Fix", "pending")))
        assert len(rig.seen(Todos)) == 5 and rig.seen(Todos)[-1] == begun
        rig.model.script = in_order(update(1, "completed"), update(2, "completed"))
        await rig.ask("Go on", rig.thread, access="read")  # another level needs another process
        assert rig.seen(Todos)[::2] == [begun, Todos((Todo("测试", "done"), Todo("Fix", "done")))]
        await rig.ask("Thanks", rig.thread, access="read")
        assert not rig.seen(Todos)


def test_a_list_that_is_written_whole_is_bounded_and_keeps_what_is_left_to_do():
    items = [{"content": "First", "status": "in_progress"}, *[{"content": "x", "status": "completed"}] * 500]
    todos = TodoList()
    assert todos.apply(ContentBlock(name="TodoWrite", input={"todos": [None, *items]}), ToolOutcome())
    assert len(todos.event.items) == MAX_TODOS and todos.event.items[0] == Todo("First", "running")


def test_a_saved_list_follows_no_link(tmp_path):
    home, decoy = tmp_path / "home", tmp_path / "hidden/1.json"
    put(decoy, '{"id": 1, "subject": "DECOY"}')
    put(home / "tasks/a/2.json", '{"id": 2, "subject": "Mine"}')
    (home / "tasks/a/1.json").symlink_to(decoy)
    (home / "tasks/b").symlink_to(decoy.parent)
    assert saved_todos(home, "a").event == Todos((Todo("Mine", "pending"),))
    assert saved_todos(home, "b").event == Todos(())
