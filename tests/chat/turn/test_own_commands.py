import pytest
import trio
from msgspec.structs import replace

from claw.core.features import OwnCommand, OwnCommands
from claw.core.files import Attachment
from claw.core.inbound import Edit
from claw.core.turns import AgentError, Failure
from claw.texts import Say
from tests.chat.rig import CuriousAgent, LinkWithCopies, never_answers, offers, press, says
from tests.fakes.world import FakeAgent, FakeLink, open_world

OFFERED = tuple(map(OwnCommand, ("fix-test", "team:Deploy", "status", "stats")))


class SkilledAgent(FakeAgent):
    commands = OwnCommands(OFFERED, ("permissions",), can_compact=True, can_review=True)

    async def own_commands(self, request):
        await trio.sleep(0.2)
        if isinstance(self.commands, Exception):
            raise self.commands
        return self.commands

    async def _act(self, prompt, emit):
        return "" if self.requests[-1].purpose == "compact" else await super()._act(prompt, emit)

    @property
    def turns(self):
        return [(each.purpose, each.command, each.prompt) for each in self.requests]


def skilled(**options):
    return open_world(link=FakeLink(buttons=True, sends_apart=True), agent=SkilledAgent(), **options)


@pytest.mark.parametrize(
    ("typed", "turn"),
    [
        ("/fix-test login fast", ("command", "fix-test", "login fast")),
        ("／Team：deploy", ("command", "team:Deploy", "")),
        ("/stats", ("command", "stats", "")),  # no near miss, since the agent has it
        ("//status", ("command", "status", "")),
        ("/review use claude to judge", ("review", "", "use claude to judge")),
        ("/review", ("review", "", "")),
    ],
)
async def test_an_agents_command_reaches_it_as_a_command(autojump_clock, typed, turn):
    async with skilled() as world:
        await world.ask(typed, group="g", sender_name="Alice")
    assert world.agent.turns == [turn]


@pytest.mark.parametrize(
    "typed",
    [
        "/etc/hosts is wrong",
        "/health returns 500",
        "/tmp",
        "/news is a 404",
        "//stauts",
        "/stauts.py fails",
        "/cost returns 500",
    ],
)
async def test_a_prompt_that_starts_with_a_slash_stays_a_prompt(autojump_clock, typed):
    async with skilled() as world:
        await world.ask(typed)
    assert world.agent.turns == [("task", "", typed)]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("/stauts", "status"), ("/nwe", "new"), ("/pln add a test", "plan"), ("/fixtest login", "fix-test")],
)
async def test_a_near_miss_gets_a_suggestion_instead_of_a_turn(autojump_clock, typed, meant):
    async with skilled() as world:
        assert f"Did you mean `/{meant}`?" in await says(world, typed)
    assert world.agent.turns == []


async def test_a_mistyped_stop_does_not_wait_for_the_task_and_has_a_button(autojump_clock):
    async with skilled() as world:
        await world.ask("hang")
        assert "Did you mean `/stop`?" in await says(world, "/stpo")
        await world.ask(offers(world)[-1].buttons[0].command, pressed=True)
        assert world.agent.running == []


@pytest.mark.parametrize("typed", ["/plans returns a 404", "/permissions returns a 404"])
async def test_a_task_that_only_looks_like_a_command_runs_at_one_press(autojump_clock, typed):
    async with skilled() as world:
        await world.ask(typed)
        assert world.agent.turns == []
        await press(world, Say.SEND_AS_TASK)
    assert world.agent.turns == [("task", "", typed)]


async def test_a_long_paste_that_starts_with_a_slash_is_still_joined(autojump_clock):
    async with skilled() as world:
        await world.tell("/health gave ", room_left=0, at=1)
        await trio.sleep(0.1)
        await world.ask("this", room_left=9, at=1, wait=2)
    assert world.agent.prompts == ["/health gave this"]


async def test_what_an_agent_lacks_is_said_and_never_sent_as_text(autojump_clock):
    async with open_world() as world:
        await world.ask("hi")
        assert "Codex cannot compact" in await says(world, "/compact")
        assert "Codex has no review command" in await says(world, "/review")
        assert "Did you mean `/status`?" in await says(world, "/stauts")
    assert world.agent.prompts == ["hi"]


async def test_nothing_is_sent_as_text_while_the_agent_cannot_list_its_commands(autojump_clock):
    async with skilled() as world:
        world.agent.commands = AgentError(Failure.CANNOT_START)
        assert "Not run" in await says(world, "/fix-test login")
        assert "Did you mean `/status`?" in await says(world, "/stauts")
    assert world.agent.turns == []


async def test_compacting_needs_a_thread_and_leaves_waiting_files_for_the_next_task(autojump_clock, files):
    async with skilled(files=files) as world:
        assert Say.NOTHING_TO_COMPACT.english in await says(world, "/compact")
        await world.ask("hi")
        await world.ask("", attachments=(Attachment("log.txt"),), at=50)
        assert await world.ask("/compact keep the tests", at=60) == [Say.COMPACTED.english]
        await world.ask("look", at=70)
        await world.ask("/clear", at=80)
        await world.ask("again", at=90)
    _, compacted, looked, again = world.agent.requests
    assert (compacted.prompt, compacted.thread, compacted.files) == ("keep the tests", "0a1-thread", ())
    assert ([file.name for file in looked.files], again.thread) == (["log.txt"], None)


@pytest.mark.parametrize("typed", ["//undo", "//usage"])
async def test_two_slashes_do_not_send_a_command_that_the_agent_lacks_as_text(autojump_clock, typed):
    async with skilled() as world:
        assert "`/help agent`" in await says(world, typed)
    assert world.agent.turns == []


async def test_a_voice_note_adds_to_a_commands_argument(autojump_clock):
    async with skilled() as world:
        await world.ask(
            "/fix-test login", attachments=(Attachment("", is_voice=True, transcript="Be quick."),)
        )
    [(_, command, argument)] = world.agent.turns
    assert command == "fix-test" and argument.startswith("login\n\n") and argument.endswith("Be quick.")


@pytest.mark.parametrize(("before", "after"), [("/fix-test login", "never mind"), ("hi", "/fix-test login")])
async def test_a_command_that_was_edited_unseen_does_not_run(autojump_clock, before, after):
    async with open_world(link=(link := LinkWithCopies(hides_edits=True)), agent=SkilledAgent()) as world:
        await world.ask("sleep 5")
        sent = await link.tell(world, before)
        link.copies[sent.source] = replace(sent, text=after)
        await trio.sleep(9)
    assert world.agent.prompts == ["sleep 5"]
    assert Say.EDITED_UNREAD.english in link.texts()[-1]


async def test_an_agent_that_hangs_is_asked_for_its_commands_once(autojump_clock):
    async with skilled() as world:
        world.agent.own_commands = never_answers
        await world.tell("/fix-test login")
        assert "echo: next" in await world.ask("next", wait=35)


@pytest.mark.parametrize("ticks", list(range(8)) * 3)
async def test_an_edit_that_crosses_a_refusal_never_runs_without_an_answer(autojump_clock, ticks):
    async def own_commands(_):
        await trio.sleep(0.5)
        nursery.start_soon(world.push, world.event(Edit, message=replace(typo, text="fixed")))
        for _ in range(ticks):
            await trio.lowlevel.checkpoint()
        return OwnCommands()

    async with open_world() as world, trio.open_nursery() as nursery:
        world.agent.own_commands = own_commands
        await world.ask("sleep 5")
        typo = await world.tell("/stauts")
        await trio.sleep(9)
    assert ("fixed" in world.agent.prompts) == ("echo: fixed" in world.link.texts())


async def test_anyone_may_retry_a_failed_task_that_starts_with_a_slash(autojump_clock):
    async with skilled() as world:
        await world.ask("/stats fail model_error", group="g")
        await press(world, Say.RETRY, group="g", sender="bob")
    assert world.agent.turns == [("command", "stats", "fail model_error")] * 2


@pytest.mark.parametrize(
    ("typed", "cure"),
    [
        ("/cost", "Use /usage"),
        ("／Context", "Use /usage"),
        ("/resume", "Use /sessions"),
        ("/effort high", "Use /model"),
        ("/permissions", "Use /access"),  # which this agent withholds
        ("/quit", "/stop ends the task, and /new"),
        ("/fork", "`/help agent`"),
        ("/rewind", "Use /undo"),
        ("/help cost", "Use /usage"),
    ],
)
async def test_a_well_known_command_that_the_agent_lacks_leads_to_claws(autojump_clock, typed, cure):
    async with skilled() as world:
        assert cure in await says(world, typed)
    assert world.agent.turns == []


async def test_a_well_known_command_does_not_answer_a_question(autojump_clock):
    async with open_world(agent=CuriousAgent()) as world:
        await world.ask("ask Which colour?")
        assert Say.INSTEAD_OF_EXIT.english in await says(world, "/exit")
        assert world.agent.heard == []
