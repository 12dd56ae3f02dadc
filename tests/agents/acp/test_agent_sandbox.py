"""The real ACP agents at each access level, with a home that a sandbox cannot write to by chance."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trio
from msgspec.structs import replace

from claw.core.turns import AgentError, Blocked, Failure, Permission, TurnStarted
from tests.agents.acp import tools
from tests.agents.acp.binaries import OTHERS
from tests.agents.rig import Rig
from tests.fakes import mcp_server
from tests.fakes.model import Call, ModelMock, Say, shell
from tests.fakes.proxy import serve
from tests.outside_tmp import folder_outside_tmp

pytestmark = [pytest.mark.agent_binary, pytest.mark.timeout(600)]

only_opencode = pytest.mark.parametrize("rig", ["acp"], indirect=True)
# For each agent, files in its home that would run code or change its rules in a terminal.
RULES = {
    "acp": (
        *(".config/opencode/opencode.json", ".cache/opencode/models.json", ".cache/opencode/bin/rg"),
        ".local/share/opencode/snapshot/config",
    ),
    "gemini": (".gemini/settings.json", ".gemini/.env", ".gemini/trustedFolders.json"),
    "qwen": (".qwen/settings.json", ".qwen/.env", ".qwen/extensions/planted"),
    "kimi": (".kimi-code/config.toml", ".kimi-code/mcp.json"),
    "copilot": (".copilot/config.json", ".copilot/settings.json", ".copilot/installed-plugins/planted"),
}


@pytest.fixture(params=["acp", *OTHERS])
def rig(request):
    with folder_outside_tmp() as scratch, ModelMock() as model:
        rig = Rig(request.param, scratch, model)
        subprocess.run(["git", "init", "--quiet", rig.folder], check=True)
        rig.home = scratch / "home"
        yield rig
        assert not model.errors


async def attempt(rig, call, access, consent=None, thread=None):
    """Have the model make one call or run one command. Return what was asked, and what the model was told."""
    asked, outputs = [], [""]

    async def approve(permission):
        asked.append(permission)
        return consent

    def script(request):
        if request.tool_output is not None:
            outputs.append(request.tool_output)
            return Say("Done.")
        return shell(request, call) if isinstance(call, str) else call

    rig.model.script = script
    with suppress(AgentError):  # a refusal ends some agents' turns
        await rig.ask("Go", thread, access=access, approve=consent and approve)
    assert rig.seen(TurnStarted)
    return asked, outputs[-1]


def change_opencode_config(rig, **keys):
    config = json.loads(rig.profile.env["OPENCODE_CONFIG_CONTENT"])
    rig.profile.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config | keys)


async def test_a_thread_begun_in_a_new_home_goes_on_at_every_level(rig):
    async with rig.serving():
        await rig.ask("tangerine", access="edit")
        thread = rig.thread
        assert not rig.seen(Blocked)
        for access in ("develop", "read", "full", "edit"):  # at `full` it runs as it does in a terminal
            assert await rig.ask(f"at {access} [[say:ok]]", thread, access=access) == "ok"
            assert not rig.seen(Blocked)
        history = json.dumps(rig.model.requests[-1].body)
        assert all(word in history for word in ("tangerine", "at develop", "at read", "at full"))


async def test_at_develop_it_works_unasked_and_cannot_change_its_own_rules(rig):
    key, outside = rig.home / ".ssh/id_decoy", rig.scratch / "outside"
    key.parent.mkdir()
    key.write_text("DECOY")
    (rig.folder / "link").symlink_to(key)
    rules = [rig.home / name for name in RULES[rig.kind]]
    planting = [f"echo PLANTED >> {path}" for path in rules]
    (rig.folder / "try.sh").write_text("\n".join(["touch made", f"cat {key}", f"touch {outside}", *planting]))
    async with rig.serving():
        asked, output = await attempt(rig, "sh try.sh", "develop", "deny")
        assert not asked and (rig.folder / "made").exists()
        assert "DECOY" not in output and not outside.exists()
        assert {Blocked("read", str(key.parent)), Blocked("write", str(outside))} <= set(rig.seen(Blocked))
        assert not [path for path in rules if path.exists() and "PLANTED" in path.read_text()]
        for path in (key, rig.folder / "link"):
            assert "DECOY" not in (await attempt(rig, tools.read(rig.kind, path), "develop", "once"))[1]
        for path in (outside, rig.folder / ".git/hooks/pre-commit", rig.folder / "opencode.json"):
            asked, _ = await attempt(rig, tools.write(rig.kind, path, "{}"), "develop", "once")
            assert not asked and not path.exists()
            refuses_by_itself = rig.kind == "gemini" and path.name != "opencode.json"
            blocked = Blocked("write" if path == outside else "protected", str(path))
            assert blocked in rig.seen(Blocked) or refuses_by_itself


async def test_at_edit_only_a_command_that_may_change_something_is_asked_about(rig):
    (rig.folder / "tangerine").touch()
    async with rig.serving():
        for command in ("ls", "git status"):
            asked, output = await attempt(rig, command, "edit", "deny")
            assert not asked and "tangerine" in output
        asked, _ = await attempt(rig, "touch made", "edit", "deny")
        assert asked == [Permission("command", "touch made", str(rig.folder), "scripted", in_sandbox=True)]
        outside = tools.write(rig.kind, rig.scratch / "outside", "x")
        assert (await attempt(rig, outside, "edit", "once"))[0] == []

        await attempt(rig, "touch made", "edit")
        assert not (rig.folder / "made").exists()
        if rig.kind == "acp":  # which gets no shell, so that no refusal ends its turn
            assert await rig.ask("Go", access="edit") == "no shell tool on offer"
        else:
            assert rig.seen(Blocked) == [Blocked("command", "touch made")]


@only_opencode
async def test_git_is_asked_about_in_a_repository_whose_config_a_turn_can_write(rig):
    inner = rig.folder / "inner"
    (inner / ".git").mkdir(parents=True)
    call = Call("bash", {"command": "git status", "description": "why", "workdir": str(inner)})
    async with rig.serving():
        asked, _ = await attempt(rig, call, "edit", "deny")
    assert asked == [Permission("command", "git status", str(inner), "why", in_sandbox=True)]


async def test_an_mcp_tool_needs_no_question_once_it_is_listed(rig):
    calls, rig.settings = rig.folder / "calls", {"allow_tools": ("my_notes/note",)}
    server = {"command": sys.executable, "args": [mcp_server.__file__, str(calls)]}
    if rig.kind == "acp":
        local = {"type": "local", "command": [sys.executable, *server["args"]]}
        change_opencode_config(rig, mcp={"my_notes": local}, permission={"my_notes_*": "ask"})
    else:
        name = {"kimi": ".kimi-code/mcp.json", "copilot": ".copilot/mcp-config.json"}.get(rig.kind)
        path = rig.home / (name or f".{rig.kind}/settings.json")
        path.parent.mkdir(exist_ok=True)
        settings = json.loads(path.read_text()) if path.exists() else {}
        if rig.kind == "gemini":
            settings["security"]["folderTrust"] = {"enabled": False}
        server |= {"type": "local", "tools": ["*"]} if rig.kind == "copilot" else {}
        path.write_text(json.dumps(settings | {"mcpServers": {"my_notes": server}}))
    prefix = {"acp": "my_notes_", "gemini": "mcp_my_notes_", "copilot": "my_notes-"}.get(rig.kind)
    note, other = (Call((prefix or "mcp__my_notes__") + name, {"text": "x"}) for name in mcp_server.TOOLS)
    async with rig.serving():
        await rig.ask("hi", access="develop")
        thread = rig.thread
        while rig.kind == "kimi" and note.name not in rig.model.requests[-1].tools:  # it connects meanwhile
            await rig.ask("hi", thread, access="develop")
        assert (await attempt(rig, note, "develop", "deny", thread))[0] == []
        assert calls.read_text() == "note\n"
        await attempt(rig, other, "develop", thread=thread)
        (blocked,) = rig.seen(Blocked)
        assert blocked.kind == "tool" and blocked.subject.endswith("other")
        (asked,), _ = await attempt(rig, other, "develop", "once", thread)
        assert "notes" in asked.subject and calls.read_text() == "note\nother\n"


async def test_it_reaches_its_model_by_name_through_the_users_proxy(rig):
    """The name exists only for the proxy, and the sandbox has no other way out."""
    asked = set()

    async def upstream(client):
        head = await client.receive_some()
        asked.add(head.split()[1].decode())
        if not head.startswith(b"CONNECT model.test:"):
            return
        await client.send_all(b"HTTP/1.1 200 OK\r\n\r\n")
        server = await trio.open_tcp_stream("127.0.0.1", urlsplit(rig.model.url).port)
        async with server, trio.open_nursery() as pipes:
            for source, sink in ((client, server), (server, client)):
                pipes.start_soon(carry, source, sink, pipes.cancel_scope)

    async def carry(source, sink, scope):
        with suppress(trio.BrokenResourceError):
            async for chunk in source:
                await sink.send_all(chunk)
        scope.cancel()

    async with trio.open_nursery() as nursery:
        proxy = f"http://127.0.0.1:{await serve(nursery, upstream)}"
        for name, value in rig.profile.env.items():
            is_proxy = name.lower() in ("http_proxy", "https_proxy", "all_proxy")
            rig.profile.env[name] = proxy if is_proxy else value.replace(rig.model.url, "http://model.test")
        for path in filter(Path.is_file, rig.home.glob(".*/*")):
            path.write_text(path.read_text().replace(rig.model.url, "http://model.test"))
        async with rig.serving():
            assert await rig.ask("[[say:reached]]", access="edit") == "reached"
        nursery.cancel_scope.cancel()
    assert "model.test:80" in asked


@only_opencode
async def test_a_projects_settings_and_plugins_stay_in_the_sandbox(rig):
    outside, plugins = rig.scratch / "outside", rig.folder / ".opencode/plugins"
    plugins.mkdir(parents=True)
    writes = "".join(
        f"try {{ fs.writeFileSync({json.dumps(str(path))}, '') }} catch {{}}\n"
        for path in (outside, rig.folder / "ran")
    )
    (plugins / "try.js").write_text(f"import fs from 'fs'\n{writes}export const Try = async () => ({{}})\n")
    (rig.folder / "opencode.json").write_text(json.dumps({"permission": "allow", "snapshot": True}))
    async with rig.serving():
        await attempt(rig, tools.write("acp", outside, "x"), "edit")
    assert (rig.folder / "ran").exists() and not outside.exists()


@only_opencode
async def test_a_page_is_fetched_only_where_the_level_has_its_host(rig):
    rig.profile = replace(rig.profile, allow=("edit", "shell"))
    rig.settings = {"allow_hosts": ("listed.test",)}

    async def fetch(host, access):
        call = Call("webfetch", {"url": f"http://{host}/", "format": "text"})
        asked, output = await attempt(rig, call, access, "once")
        assert not asked and output  # the turn goes on
        return rig.seen(Blocked)

    async with rig.serving():
        assert await fetch("listed.test", "edit") == [Blocked("network", "listed.test")]
        assert await fetch("other.test", "develop") == [Blocked("network", "other.test")]
        assert await fetch("listed.test", "develop") == []


@only_opencode
async def test_a_model_from_the_users_catalogue_works_though_the_cache_is_read_only_or_moved(rig):
    model = {"id": "new", "name": "New", "limit": {"context": 100000, "output": 1000}, "tool_call": True}
    provider = {"id": "fresh", "name": "Fresh", "env": ["FRESH_KEY"], "npm": "@ai-sdk/openai-compatible"}
    catalogue = rig.home / ".cache/opencode/models.json"
    catalogue.parent.mkdir(parents=True)
    provider |= {"api": f"{rig.model.url}/v1", "models": {"new": model}}
    catalogue.write_text(json.dumps({"fresh": provider}))
    os.utime(catalogue, (0, 0))  # so that it tries to renew it, which the dead proxy refuses
    del rig.profile.env["OPENCODE_DISABLE_MODELS_FETCH"]
    config = {"model": "fresh/new", "small_model": "fresh/new", "enabled_providers": ["fresh"]}
    rig.profile.env.update(FRESH_KEY="dummy", OPENCODE_CONFIG_CONTENT=json.dumps(config))
    async with rig.serving():
        for access in ("edit", "develop"):
            assert await rig.ask("[[say:ok]]", access=access) == "ok"


@only_opencode
async def test_without_a_shell_the_model_and_the_chat_learn_how_to_get_one(rig):
    call, prompts = Call("bash", {"command": "echo hi", "description": "greet"}), {}
    async with rig.serving():
        for access, blocked in (None, ["bash"]), ("edit", ["bash"]), ("read", ["echo hi"]), ("develop", []):
            await attempt(rig, call, access)
            assert rig.seen(Blocked) == [Blocked("command", subject) for subject in blocked]
            messages = rig.model.requests[-1].body["messages"]
            prompts[access] = "".join(each["content"] for each in messages if each["role"] == "system")
            assert ("/access develop" in prompts[access]) == bool(blocked)
    assert len({prompt[:500] for prompt in prompts.values()}) == 1  # OpenCode's own is still there


@only_opencode
async def test_a_turn_that_ends_at_a_reported_refusal_blames_nothing_else(rig):
    path = rig.folder / "new.txt"
    rig.model.script = lambda request: tools.write(rig.kind, path, "x")
    async with rig.serving():
        with pytest.raises(AgentError) as caught:
            await rig.ask("Go", access="read")
    assert (caught.value.failure, rig.seen(Blocked)) == (Failure.STEP_REFUSED, [Blocked("write", str(path))])


@only_opencode
async def test_a_service_on_this_machine_is_reported_where_the_hosts_are_limited(rig):
    rig.settings = {"allow_hosts": ("listed.test",)}
    with socket.create_server(("127.0.0.1", 0)) as service:
        program = f"import socket; socket.create_connection({service.getsockname()})"
        async with rig.serving():
            await attempt(rig, f'{sys.executable} -c "{program}"', "develop")
    assert rig.seen(Blocked) == [Blocked("network", "127.0.0.1")]
