import subprocess
import time
from pathlib import Path

import pytest
import trio
import trio.testing

from claw.chat.commands.handover import shell_line
from claw.core.turns import Resumption, ThreadFacts
from claw.texts import Say
from tests.fakes.world import open_world

ID = "01a2ae87-05aa-7000-8000-0123456789ab"


@pytest.mark.parametrize(("allow", "owner", "other"), [(("*", "bob"), "bob", "amy"), (("*",), "amy", "bob")])
async def test_only_the_owner_adopts_and_only_from_this_folder(allow, owner, other, autojump_clock):
    async with open_world(allow=allow) as world:
        world.store.access.pair("im", "amy")
        world.agent.elsewhere[ID] = "/another"
        assert await world.ask(f"/switch {ID}", sender=owner) == [Say.NOT_IN_WORKSPACE.text("en")]
        world.agent.elsewhere[ID] = "/project"
        assert await world.ask(f"/switch {ID}", sender=other) == [Say.NO_SUCH_THREAD.text("en")]
        await world.tell(f"/switch {ID.upper()}", sender=owner)
        await world.ask("go on", sender=owner)
        assert world.agent.requests[0].thread == ID


def saved(short, title="a task", age=0, folder="/project"):
    return ThreadFacts(f"01a2ae87-05aa-7000-8000-0000{short}", Path(folder), title, time.time() - age)


async def test_the_list_shows_titles_as_text_and_only_this_project(autojump_clock):
    async with open_world() as world:
        world.agent.recent = [
            saved("aaaaaaaa", "`[x](y)`\n# 标题"),
            saved("bbbbbbbb", "长" * 999, 7_300),
            saved("cccccccc", folder="/project/nested"),
            saved("12345678", "", 3 * 86_400),
        ]
        assert await world.ask("/switch cccccccc") == [Say.NOT_A_RECENT_THREAD.text("en")]
        assert "Switched" in (await world.ask("/switch 12345678"))[0]
        (listed,) = await world.ask("/sessions\u3000ALL")
        assert listed.splitlines()[2:-2] == [
            "- `aaaaaaaa` · `[x](y) # 标题` · just now",
            f"- `bbbbbbbb` · `{'长' * 59}…` · 2 h ago",
            "- `12345678` · (no title) · 3 d ago (current)",
        ]


@pytest.mark.parametrize("who", [{"sender": "bob"}, {"group": "team"}])
async def test_it_is_for_the_owners_private_chat(who, autojump_clock):
    async with open_world() as world:
        world.agent.recent = [saved("aaaaaaaa")]
        await world.ask("work", **who)
        for command in ("/sessions all", "/handoff"):
            assert await world.ask(command, **who) == [Say.HANDOVER_IS_PRIVATE.text("en")]
        assert await world.ask("/switch aaaaaaaa", **who) == [Say.NO_SUCH_THREAD.text("en")]


async def test_a_handoff_waits_for_the_running_turn(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 10")
        assert await world.ask("/handoff") == [Say.QUEUED.text("en", ahead=1)]
        await trio.sleep(10)
        answer, handed = world.link.texts()[-2:]
        assert answer == "echo: sleep 10"
        assert "cd /project && agent resume 0a1-thread" in handed


async def test_a_handoff_says_why_there_is_no_command(autojump_clock):
    async with open_world() as world:
        assert await world.ask("/handoff") == [Say.NOTHING_TO_HAND_OFF.text("en")]
        await world.ask("work")
        world.agent.resumable = False
        assert await world.ask("/handoff") == [Say.NO_RESUME_COMMAND.text("en", agent="Codex")]


def test_a_shell_reads_the_command_as_it_was_meant(tmp_path):
    odd = "it's $HOME; `x` 项目"
    (folder := tmp_path / odd).mkdir()
    line = shell_line(Resumption(folder, ("sh", "-c", 'pwd; echo "$PLACE"'), {"PLACE": odd}))
    assert subprocess.check_output(["sh", "-c", line], text=True).splitlines() == [str(folder), odd]
