import trio

from claw.core.access import Obstacle
from claw.texts import Say
from claw.workspace import sandboxed
from tests.chat.workflow.rig import chatting, needs_sandbox, no_sandbox
from tests.workspace.rig import sh

pytestmark = needs_sandbox
CHECK = r"seq 500; grep -q fixed a.txt || { printf '\033[31mFAILED a.txt\033[0m\n'; seq 500; exit 3; }"


async def test_a_failure_shows_its_telling_lines_and_the_agent_can_fix_it(shop):
    async with chatting(shop, check=CHECK) as chat:
        said = await chat.say("/check")
        assert "with status 3" in said and "```\nFAILED a.txt\n…\n497" in said
        fix, chat.agent.instead = chat.buttons()["Fix it"], ["echo fixed >>a.txt"]
        await chat.say(fix, pressed=True)
        assert "> FAILED a.txt" in chat.agent.prompts[0]
        assert "✅" in await chat.press("Check") and list(chat.buttons()) == ["Commit"]
        assert "no longer works" in await chat.say(fix, pressed=True) and len(chat.agent.prompts) == 1


async def test_it_runs_in_the_chats_sandbox(shop, home, monkeypatch):
    monkeypatch.setenv("CLAW_TOKEN", "decoy")
    sh(home, "mkdir .ssh; echo decoy >.ssh/key")
    line = "cat ~/.ssh/key; echo $CLAW_TOKEN; touch ~/outside .git/x inside; exit 1"
    async with chatting(shop, level="develop", check=line) as chat:
        assert "decoy" not in await chat.say("/check")
        assert [(each).exists() for each in (home / "outside", shop / ".git/x", shop / "inside")] == [0, 0, 1]
        (shop / "inside").unlink()
        await chat.say("/access read")
        await chat.say("/check")
        assert not (shop / "inside").exists()


async def test_without_a_sandbox_it_does_not_run(shop, monkeypatch):
    no_sandbox(monkeypatch)
    async with chatting(shop, check="touch ran") as chat:
        assert Say[Obstacle.NO_BUBBLEWRAP.name].english in await chat.say("/check")
    assert not (shop / "ran").exists()


async def test_only_the_config_file_can_name_the_command(shop):
    async with chatting(shop) as chat:
        assert "This project has no check" in await chat.say("/check")
        assert await chat.say("/check touch x") == Say.CHECK_TAKES_NOTHING.english


async def test_stop_and_the_time_limit_end_it(shop, monkeypatch):
    async with chatting(shop, check="touch began; sleep 1000") as chat:
        await chat.start("/check")
        while not (shop / "began").exists():  # noqa: ASYNC110
            await trio.sleep(0.005)
        assert await chat.say("/stop") == Say.STOPPED_COMMAND.english
        monkeypatch.setattr(sandboxed, "MAX_MINUTES", 0.001)
        assert "I stopped" in await chat.say("/check")
