"""`claw init` on a real terminal, from an empty home to a first answer."""

import json
import re
from contextlib import suppress

import pytest

from claw.texts import Say
from tests.agents import binaries
from tests.e2e.harness import SIGN_IN_LINK, open_world
from tests.e2e.terminal import CTRL_C, open_terminal
from tests.e2e.test_channels import TelegramBot
from tests.fakes.discord import open_discord
from tests.fakes.slack import open_slack
from tests.fakes.systemd import FakeSystemd
from tests.fakes.telegram import open_telegram
from tests.outside_tmp import folder_outside_tmp
from tests.processes import children, kill, with_pid
from tests.synapse import open_matrix


@pytest.fixture
async def node(agent_binary):
    """A new machine with no systemd. It lies outside /tmp, so that claw reloads its config file."""
    with folder_outside_tmp() as scratch:
        async with open_world(scratch) as world:
            node = world.node(registered=False, env=binaries.dead_proxy())
            node.systemd = FakeSystemd(scratch / "bin")
            (node.systemd.folder / "fail-show-environment").touch()
            node.env["PATH"] = f"{node.systemd.folder}:{node.env['PATH']}"
            try:
                yield node
            finally:
                print(world.transcript())
                end_daemon(node)
        assert not world.model.errors


def end_daemon(node):
    with suppress(OSError, ValueError):
        daemon = with_pid(json.loads(node.config_file.with_suffix(".pid").read_text())["pid"])
        kill([*children(daemon, recursive=True), daemon])


class Bot(TelegramBot):
    """A bot of a claw that runs as a daemon, so that there is no service to watch."""

    def __init__(self, node, fake, name="main"):
        super().__init__(node, fake, name)
        node.until = node.world.until


def only_claude_is_installed(node):
    claude = binaries.claude(node.home.parent, node.world.model.url)
    (node.systemd.folder / "claude").symlink_to(claude.command)
    node.env |= {**claude.env, "PATH": node.env["PATH"], "CLAW_CODEX_BIN": str(node.home / "no-codex")}


def saved_files(node):
    return {file.name: file.read_bytes() for file in node.files("*.json") if "status" not in file.name}


async def test_a_user_with_only_claude_code_is_one_tap_from_an_answer_on_telegram(node):
    only_claude_is_installed(node)
    (node.workspace / "pytest.ini").touch()
    async with open_telegram() as telegram, open_telegram(token="778:second") as second:
        bot, other = Bot(node, telegram), Bot(node, second, "second")
        init = await open_terminal(node, "init", "--api-url", telegram.url)
        assert await init.answer("Project folder") == str(node.workspace)
        assert await init.answer("Command that tests") == "pytest -q"
        assert await init.answer("Access level") == "edit"
        assert await init.answer("Run claw") == "background"
        assert await init.answer("Chat service", "Telegram") == "web"
        await init.answer("Paste the bot token", "not a token")
        await init.answer("Paste the bot token", telegram.token)
        await init.expect("login claude")
        code = (await init.expect(rf"https://t\.me/{telegram.username}\?start=(\S+)\n"))[1]
        await init.expect("(?s)█.*Waiting for the pairing")
        await bot.ask(f"/start {code}", expect=Say.PAIRED)
        assert await init.wait() == 0 and "Paired with" in init.output and telegram.token not in init.output
        await bot.answers("hello")

        added = await other.add()
        await other.ask("/start " + re.search(r"\?start=(\S+)", added.output)[1], expect=Say.PAIRED)
        await other.answers("you too")
        assert node.config["codexDir"] == str(node.workspace) and node.config["check"] == "pytest -q"
        assert re.search(r"skip +codex", (await node.cli("doctor")).output)

        before = saved_files(node)
        again = await open_terminal(node, "init")
        asked = ("project's folder", "Command that tests", "Access level", "Chat service")
        shown = [await again.answer(question) for question in asked]
        assert shown == [str(node.workspace), "pytest -q", "edit", "telegram"]
        assert await again.wait() == 0 and "has its owner" in again.output
        assert saved_files(node) == before


async def test_enter_alone_leads_from_the_home_folder_to_codex_in_the_web_chat(node):
    init = await open_terminal(node, "init", folder=node.home)
    assert await init.answer("Project folder") == "~/claw-workspace"
    for question in ("Command that tests", "Access level", "Run claw", "Chat service"):
        await init.answer(question)
    assert await init.wait() == 0 and "WARNING" not in init.output
    assert SIGN_IN_LINK.search(init.output)

    assert (await node.cli("config", "set", "webHosts", "claw.example.com")).status == 0
    web = await open_terminal(node, "web")
    code = (await web.expect(r"127\.0\.0\.1:\d+/#code=(\S+)\n"))[1]
    await web.expect(rf"(?s)https://claw\.example\.com/#code={code}\n.*█")

    async with open_telegram() as telegram:
        bot = Bot(node, telegram)
        again = await open_terminal(node, "init", "--chat", "telegram", "--api-url", telegram.url)
        await again.answer("project's folder")
        assert await again.answer("as a project", "shop") == "no"
        for question in ("Command that tests shop", "Access level"):
            await again.answer(question)
        await again.answer("Paste the bot token", telegram.token)
        code = (await again.expect(r"\?start=(\S+)\n"))[1]
        await again.expect("Waiting for the pairing")
        await again.type(CTRL_C)
        assert await again.wait() == 0
        await bot.ask(f"/start {code}", expect=Say.PAIRED)
        await bot.ask("/project shop", expect="shop")
        await bot.ask("[[shell:pwd]]", expect=str(node.workspace))
    assert (node.home / "claw-workspace").is_dir()


async def test_ctrl_c_at_the_last_question_leaves_nothing_behind(node):
    only_claude_is_installed(node)
    before = sorted(node.home.rglob("*"))
    async with open_telegram() as telegram:
        flags = ["--folder", "~/claw-workspace", "--check", "true", "--access", "develop"]
        init = await open_terminal(node, "init", *flags, "--chat", "telegram", "--api-url", telegram.url)
        await init.answer("Run claw")
        await init.expect("Paste the bot token.*: ")
        await init.type(CTRL_C)
        assert await init.wait() == 1 and "Nothing was changed" in init.output
    assert sorted(node.home.rglob("*")) == before


async def test_clawmessenger_is_set_up_by_flags_alone(node):
    im = node.world.im
    done = await node.cli("init", "--yes", "--chat", "clawmessenger", "--server", im.server_url)
    assert done.status == 0 and node.id in done.output
    node.until = node.world.until
    chat = node.chat()
    await chat.ask(re.search(r"/pair \S+", done.output)[0])
    assert await chat.ask("hello") == "echo: hello"


async def test_a_bot_is_replaced_under_its_name_while_claw_runs_and_its_pairing_outlives_a_restart(node):
    async with open_telegram() as first, open_telegram(token="778:second") as second:
        old, new = Bot(node, first), Bot(node, second)
        assert (await node.cli("start", "--daemon")).status == 0
        await old.ask(re.search(r"/pair \S+", (await old.add()).output)[0], expect=Say.PAIRED)
        removed, added = await node.cli("channel", "remove", "telegram"), await new.add()
        assert "restart" not in removed.output + added.output
        await new.ask("hello", expect=Say.STRANGER)
        link = re.search(r"\?start=(\S+)", (await node.cli("pair")).output)
        await new.ask(f"/start {link[1]}", expect=Say.PAIRED)
        assert (await node.cli("restart")).status == 0
        await new.answers("still paired")


async def test_a_bot_that_is_removed_during_a_task_asks_for_no_restart(node):
    async with open_telegram() as telegram:
        bot = Bot(node, telegram)
        assert (await node.cli("start", "--daemon")).status == 0
        await bot.ask(re.search(r"/pair \S+", (await bot.add()).output)[0], expect=Say.PAIRED)
        await bot.say("[[hang]]")
        await node.world.model_call("[[hang]]")
        removed = (await node.cli("channel", "remove", "telegram")).output
    assert "last task is still running" in removed and "restart" not in removed


async def test_a_second_run_takes_a_renewed_token_from_a_pipe_or_says_that_it_kept_the_old(node):
    flags = "init", "--yes", "--run", "no", "--chat", "telegram"
    async with open_telegram(token="778:first") as telegram:
        assert (await node.cli(*flags, "--api-url", telegram.url, piped="778:first\n")).status == 0
        assert "keeps its saved credentials" in (await node.cli(*flags, piped="\n")).output
        telegram.token = "778:renewed"
        assert (await node.cli(*flags, piped="778:renewed\r\n")).status == 0
        other = await node.cli(*flags, piped="779:other\n")
    assert other.status == 2 and "another bot" in other.output
    assert node.config["channels"]["telegram"]["main"]["token"] == "778:renewed"


async def test_a_failed_switch_to_the_service_leaves_claw_running_and_no_unit(node):
    await node.cli("init", "--yes")
    (node.systemd.folder / "fail-show-environment").rename(node.systemd.folder / "fail-enable")
    failed = await node.cli("init", "--yes", "--run", "service")
    assert failed.status == 1 and "started again" in failed.output
    assert "cancels the switch" in failed.output and not list(node.home.glob(".config/systemd/user/*"))
    assert (await node.cli("status")).status == 0


async def set_up_from_init(node, service, url, *credentials):
    """Answer the questions up to the pairing. Returns the terminal, and the command that pairs."""
    init = await open_terminal(node, "init", "--api-url", url)
    for question in ("Project folder", "Command that tests", "Access level", "Run claw"):
        await init.answer(question)
    await init.answer("Chat service", service)
    for question, typed in credentials:
        await init.answer(question, typed)
    return init, (await init.expect(r"(!pair \S+)\s+Waiting for the pairing"))[1]


async def test_slack_and_discord_are_set_up_from_the_links_that_init_prints(node):
    async with open_slack() as slack, open_discord() as discord:
        tokens = ("app-level token \\(", slack.app_token), ("bot token \\(", slack.bot_token)
        init, command = await set_up_from_init(node, "Slack", slack.url, *tokens)
        await slack.wait_online()
        slack.say(command)
        assert await init.wait() == 0 and "Paired with" in init.output and "manifest_json=" in init.output
        assert (await node.cli("stop")).status == 0
        node.config_file.unlink()

        init, command = await set_up_from_init(node, "discord", discord.url, ("bot token \\(", discord.token))
        await discord.wait_online()
        discord.say(command)
        assert await init.wait() == 0 and "Paired with" in init.output and "permissions=" in init.output


@pytest.mark.synapse
async def test_matrix_is_set_up_from_an_id_and_a_password(node):
    async with open_matrix() as matrix:
        bot, alice = await matrix.register("bot"), await matrix.register("alice")
        typed = ("Type the bot's Matrix id", bot.id), ("Paste the password", bot.password)
        init, command = await set_up_from_init(node, "Matrix", matrix.url, *typed)
        await alice.say(await alice.create_room(bot, direct=True), command)
        assert await init.wait() == 0 and "Paired with" in init.output
    assert bot.password not in init.output + node.config_file.read_text()
