"""An idle claw's memory is mostly code, so it imports no link, agent or extra that it does not use."""

import signal

import pytest

from claw.texts import Say
from tests.e2e.test_channels import FeishuBot, TelegramBot
from tests.fakes.feishu import open_feishu
from tests.fakes.telegram import open_telegram

# Python runs this at start-up, in the real command.
PROBE = """
import signal, sys
signal.signal(signal.SIGWINCH, lambda *_: print("modules:", *sys.modules, "(end)", flush=True))
"""
NEVER = {
    *("segno", "httpx_sse", "PIL", "pillow_heif", "puremagic", "python_socks", "rich", "cryptography"),
    *("cronsim", "tzlocal", "claw.chat.turn.triggered"),
    *("claw.agents.acp", "claw.agents.claude", "claw.agents.assistant", "claw.cli.setup"),
    *("claw.system.sandbox.bubblewrap", "claw.discussion.frames", "claw.delivery.rationing"),
    *(f"claw.chat.commands.{name}" for name in ("handover", "help", "threads", "usage")),
    *(f"claw.chat.workflow.{name}" for name in ("branch", "check", "commit", "diff", "job", "merge", "push")),
    *(
        "claw.chat.workflow.undo",
        "claw.chat.race.commands",
        "claw.chat.race.rules",
        "claw.workspace.race_folders",
    ),
    *(f"claw.workspace.{name}" for name in ("commits", "hooks", "merges", "pushes", "worktrees")),
    *("claw.workspace.repository", "claw.workspace.sandboxed", "claw.workspace.pull_requests"),
}
WEB_ONLY = {"starlette", "hypercorn", "tomllib", "claw.web.link"}


@pytest.fixture
def probed(tmp_path):
    folder = tmp_path / "probe"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(PROBE)
    return {"PYTHONPATH": str(folder)}


def links_in(modules):
    """Every claw reads each link's light description, `kind`, to check the config."""
    found = (name.split(".") for name in modules if name.startswith("claw.links."))
    return {parts[2] for parts in found if len(parts) > 3 and parts[3] != "kind"}


async def modules_of(node):
    node.service.signal(signal.SIGWINCH)
    await node.until(lambda: "(end)" in node.service.output, "the list of modules")
    return set(node.service.output.partition("modules:")[2].split())


async def test_clawmessenger_after_a_turn(world, probed):
    node = world.node(env=probed)
    await node.start()
    assert await node.chat().ask("hi") == "echo: hi"
    loaded = await modules_of(node)
    assert links_in(loaded) == {"clawmessenger"}
    assert not loaded & {*NEVER, *WEB_ONLY}


@pytest.mark.parametrize(("kind", "open_fake"), [(TelegramBot, open_telegram), (FeishuBot, open_feishu)])
async def test_a_bot_after_a_turn(world, probed, kind, open_fake):
    node = world.node(registered=False, env=probed)
    del node.env["CLAW_WEB_PORT"]
    async with open_fake() as fake:
        bot = kind(node, fake, "main")
        code = (await bot.add()).output.partition("/pair ")[2].split()[0]
        node.service = await node.spawn("run")
        await node.until(lambda: "link connected" in node.service.output, "claw to connect")
        await bot.ask(f"/pair {code}", expect=Say.PAIRED)
        await bot.answers("hi")
        loaded = await modules_of(node)
    assert links_in(loaded) == {bot.kind}
    assert not loaded & {*NEVER, *WEB_ONLY}
    if kind is TelegramBot:
        assert not loaded & {"trio_websocket", "pure_protobuf"}


async def test_the_web_chat_alone(world, probed):
    node = world.node(registered=False, env=probed)
    await node.start_web()
    await node.until(lambda: "link connected" in node.service.output, "the page to be served")
    loaded = await modules_of(node)
    assert "claw.web.link" in loaded
    assert not links_in(loaded)
    assert not loaded & {*NEVER, "httpx", "httpcore", "pure_protobuf"}
