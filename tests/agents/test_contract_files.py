"""Every agent reads the files that were attached in its thread, and sees the pictures. It gains no more."""

import base64
import io
import json
import re
import shlex
import sys
import tarfile

import pytest
from msgspec.structs import replace
from PIL import Image

from claw.config.profiles import default_profiles, find_profile
from claw.config.settings import AssistantSettings
from claw.core.turns import AgentError, Brief, Failure, Tool, ToolActivity, ToolResult, TurnRequest, Workspace
from tests.agents.acp import tools
from tests.agents.acp.binaries import OTHERS
from tests.agents.rig import Rig
from tests.attachments.samples import encoded, fetched, quadrants
from tests.fakes.model import DUMMY_KEY, MODEL, Call, ModelMock, Say, shell

REAL = [pytest.param(kind, marks=pytest.mark.agent_binary) for kind in ("builtin", "claude", "acp")]
SANDBOXES = ("workspace-write", "read-only", "danger-full-access")
KEPT_IN = ("claude", "gemini", "assistant")  # without a shell, these read nothing else outside the project


@pytest.fixture
def model():
    with ModelMock() as model:
        yield model
        assert not model.errors


def reading(kind, path):
    if kind == "builtin":
        return Call("exec_command", {"cmd": f"cat {shlex.quote(str(path))}"})
    if kind == "assistant":
        return Call("read_attachment", {"path": str(path)})
    return Call("Read", {"file_path": str(path)}) if kind == "claude" else tools.read(kind, path)


def writing(kind, path):
    if kind == "claude":
        return Call("Write", {"file_path": str(path), "content": "x"})
    return tools.write(kind, path, "x")


async def result_of(rig, call, thread=None, **fields):
    """What the model hears from one tool call. Empty if a refusal ends the turn."""
    rig.model.script = lambda request: call if request.tool_output is None else Say(request.tool_output)
    try:
        return await rig.ask("go", thread, **fields)
    except AgentError as error:
        assert error.failure in (Failure.STEP_REFUSED, Failure.COMMAND_FAILED)
        return ""


async def attach(scratch, name, content):
    return (await fetched(scratch / "config.json", name, content)).path


@pytest.mark.parametrize("kind", [*REAL, *OTHERS, "assistant"])
async def test_it_reads_the_files_of_its_thread(kind, tmp_path, model):
    rig = Rig(kind, tmp_path, model)
    log = await attach(tmp_path, "应用 app.log", b"tangerine\n")
    later = await attach(tmp_path, "main.py", b"kumquat\n")
    foreign = await attach(tmp_path, "other.log", b"marmalade\n")
    (tmp_path / "config.json").write_text("marmalade")
    async with rig.serving():
        for sandbox in reversed(SANDBOXES):
            assert "tangerine" in await result_of(rig, reading(kind, log), sandbox=sandbox, files=(log,))
        thread = rig.thread
        assert "kumquat" in await result_of(rig, reading(kind, later), thread, files=(later,))
        if kind not in ("builtin", "assistant"):  # Codex may write in /tmp, where the test's files are
            await result_of(rig, writing(kind, log.with_name("new.txt")), thread)
            assert list(log.parent.iterdir()) == [log]
    async with rig.serving():
        for sandbox in SANDBOXES[:2]:
            log.write_text(f"tangerine {sandbox}\n")  # or Qwen only says that it has read it before
            assert "tangerine" in await result_of(rig, reading(kind, log), thread, sandbox=sandbox)
            if kind in KEPT_IN:
                for decoy in (foreign, log.parent / "../../../config.json"):
                    assert "marmalade" not in await result_of(
                        rig, reading(kind, decoy), thread, sandbox=sandbox
                    )
                assert "tangerine" not in await result_of(rig, reading(kind, log), sandbox=sandbox)


@pytest.mark.parametrize("kind", [*REAL[1:], *OTHERS])
async def test_it_reads_text_that_has_the_name_of_a_binary_format(kind, tmp_path, model):
    rig = Rig(kind, tmp_path, model)
    files = [await attach(tmp_path, f"export.{end}", b"a\ttangerine\n") for end in ("xls", "DOC", "dat")]
    async with rig.serving():
        for file in files:
            assert "tangerine" in await result_of(rig, reading(kind, file), files=tuple(files))


@pytest.mark.agent_binary
@pytest.mark.parametrize("sandbox", SANDBOXES[:2])
async def test_claude_code_searches_its_own_attachments_alone(sandbox, tmp_path, model):
    rig = Rig("claude", tmp_path, model)
    log = await attach(tmp_path, "app.log", b"a tangerine\n")
    await attach(tmp_path, "other.log", b"a marmalade\n")
    every = log.parents[1]

    async def search(tool, **arguments):
        return await result_of(rig, Call(tool, arguments), sandbox=sandbox, files=(log,))

    async with rig.serving():
        assert "tangerine" in await search("Grep", pattern="a ", path=str(log), output_mode="content")
        assert "app.log" in await search("Glob", pattern="*", path=str(log.parent))
        assert "other.log" not in await search("Grep", pattern="a ", path=str(every))
        for pattern in ("../*/*", f"{every}/*/*"):
            assert "other.log" not in await search("Glob", pattern=pattern, path=str(log.parent))


@pytest.mark.parametrize("kind", [*REAL, *OTHERS])
async def test_with_a_shell_it_lists_an_archive_and_the_step_shows_the_bare_command(kind, tmp_path, model):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("inner/server.log"))
    path = await attach(tmp_path, "logs.tar.gz", buffer.getvalue())
    rig = Rig(kind, tmp_path, model, allow=("edit", "shell"))
    command = f"tar -tzf {path} | grep 'server'"
    async with rig.serving():
        for typed in (command, f"bash -lc {shlex.quote(command)}"):
            model.script = lambda r, typed=typed: shell(r, typed) if r.tool_output is None else None
            assert "inner/server.log" in await rig.ask("list it", files=(path,))
            assert [step.label for step in rig.seen(ToolActivity) if step.kind == "command"][-1] == command


@pytest.mark.parametrize("kind", [*REAL[1:], *OTHERS])
async def test_a_delegated_task_gets_the_files_of_the_thread_that_delegates(kind, tmp_path, model):
    rig = Rig(kind, tmp_path, model)
    rig.assistant = AssistantSettings(base_url=f"{model.url}/v1", model=MODEL, api_key=DUMMY_KEY)
    log = await attach(tmp_path, "app.log", b"tangerine\n")

    async def delegate(_):
        request = TurnRequest("the subtask", Workspace(rig.folder), brief=Brief())
        return ToolResult(await rig.registry.named(kind).run_turn(request, lambda _: None))

    def script(request):
        if request.tool_output is not None:
            return Say(request.tool_output)
        if "the subtask" not in request.prompt:
            return Call("delegate", {})
        named = re.search(r'"(/.*app\.log)"', request.prompt)
        return reading(kind, named[1]) if named else Say("no file was named")

    model.script, offered = script, (Tool("delegate", "Delegates.", {"type": "object"}, delegate),)
    async with rig.serving():
        rig.agent = rig.registry.named("assistant")
        assert "tangerine" in await rig.ask("look", files=(log,), tools=offered)
        assert "tangerine" in await rig.ask("look again", rig.thread, tools=offered)
        assert await rig.ask("another chat", tools=offered) == "no file was named"


@pytest.mark.parametrize("kind", [*REAL[1:], *OTHERS])
async def test_a_well_known_agent_reads_them_as_a_plain_command_too(kind, tmp_path, model):
    rig = Rig(kind, tmp_path, model)
    default = find_profile(default_profiles(), {"acp": "opencode"}.get(kind, "claude"), disabled_too=True)
    args = (*default.args, *{"gemini": ["--skip-trust"], "copilot": ["--disallow-temp-dir"]}.get(kind, []))
    rig.profile = replace(rig.profile, type="cli", args=args, session_mode="stateless")
    log = await attach(tmp_path, "app.log", b"tangerine\n")
    foreign = await attach(tmp_path, "other.log", b"marmalade\n")
    async with rig.serving():
        assert "tangerine" in await result_of(rig, reading(kind, log), files=(log,))
        thread = rig.thread
        assert "tangerine" in await result_of(rig, reading(kind, log), thread)
        if kind not in ("kimi", "qwen"):  # as plain commands, these read anywhere by themselves
            assert "marmalade" not in await result_of(rig, reading(kind, foreign), thread)
            await result_of(rig, writing(kind, log.with_name("new.txt")), thread)
            assert list(log.parent.iterdir()) == [log]


async def test_any_command_is_told_of_a_converted_picture(tmp_path, model):
    rig = Rig("cli", tmp_path, model, command=sys.executable, args=("-c", "print(open(0).read())"))
    photo = await fetched(tmp_path / "config.json", "a.heic", encoded(quadrants(64, 48), "HEIF"))
    async with rig.serving():
        assert str(photo.picture) in await rig.ask("look", images=(photo.picture,), files=(photo.path,))


@pytest.mark.parametrize("kind", [pytest.param("kimi", marks=pytest.mark.other_agent), "assistant"])
async def test_where_claw_does_the_reading_a_log_may_be_in_another_encoding(kind, tmp_path, model):
    rig = Rig(kind, tmp_path, model)
    async with rig.serving():
        for encoding in ("gbk", "utf-16"):
            log = await attach(tmp_path, "app.log", "连接失败\n".encode(encoding))
            assert "连接失败" in await result_of(rig, reading(kind, log), files=(log,))


def pictures_in(request):
    """The sizes of the pictures that reached the model."""
    found = re.findall(r"(?:iVBOR|/9j/|UklGR)[A-Za-z0-9+/=]{50,}", json.dumps(request.body))
    return [Image.open(io.BytesIO(base64.b64decode(data))).size for data in found]


SEEING = [
    *REAL,
    *(each for each in OTHERS if each.values != ("qwen",)),
    "assistant",
]  # Qwen goes by the model


@pytest.mark.parametrize("kind", SEEING)
async def test_pictures_reach_the_model(kind, tmp_path, model):
    rig, config = Rig(kind, tmp_path, model), tmp_path / "config.json"
    files = [
        await fetched(config, "IMG_1.HEIC", encoded(quadrants(640, 480), "HEIF")),
        await fetched(config, "poster.png", encoded(quadrants(8400, 4200), "PNG")),
        await fetched(config, "page.png", encoded(quadrants(1170, 6000), "PNG")),
    ]
    async with rig.serving():
        await rig.ask("look", images=tuple(f.picture for f in files), files=tuple(f.path for f in files))
    assert pictures_in(model.requests[-1]) == [(640, 480), (2000, 1000), *[(1170, 1560)] * 4]
