"""What the real Codex may read and write under a policy, on decoys."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from claw.agents.codex.permissions import MAX_DENIED, profile_for, profile_table
from claw.config.paths import Paths
from claw.core.access import SandboxPolicy
from claw.core.turns import AgentError, Workspace
from tests.agents.codex.confined import SECRET
from tests.agents.codex.rig import CODEX, until
from tests.fakes.model import Call

LEVELS = [None, "read", "edit", "develop"]


def writing(*paths):
    """A command that prints the number of each of these files that it can write."""
    attempts = (f"(echo >> '{path}') 2>/dev/null && printf '<%s>' {n}" for n, path in enumerate(paths))
    return "; ".join([*attempts, "true"])


def written(answer, paths):
    return [path for number, path in enumerate(paths) if f"<{number}>" in answer]


def patching(box, patch):
    whole = f"*** Begin Patch\n{patch}\n*** End Patch"
    box.model.script = lambda request: Call("apply_patch", whole) if request.tool_output is None else None


@pytest.mark.parametrize("level", LEVELS)
async def test_a_hidden_file_is_read_by_no_means_and_the_chat_is_told(box, level):
    (box.folder / "link").symlink_to(box.key)
    image = f"[[tool:view_image {json.dumps({'path': str(box.key)})}]]"
    async with box.serving() as agent:
        for prompt in f"[[shell:cat {box.key}]]", "[[shell:cat ./link]]", image:
            await box.run(agent, box.request(prompt, level))
            assert box.blocked == [("read", str(box.key.parent))]
        await box.shell(agent, f"cat {box.key}", level, box.thread, model="gpt-6-astra")  # by JavaScript
        assert box.blocked == [("read", str(box.key.parent))]
        await box.shell(agent, "true", level, box.thread)
        assert not box.blocked
        assert not any(SECRET in str(request.body) for request in box.model.requests)
        box.settings["hide"] = ()
        assert SECRET in await box.shell(agent, "cat link", level, box.thread)


@pytest.mark.parametrize(
    ("level", "fields", "expected"),
    [
        (None, {}, [0]),
        (None, {"sandbox": "read-only"}, []),
        (None, {"extra_folders": [".git", "../outside"]}, [0, 1, 2, 3, 5]),
        ("read", {}, []),
        ("edit", {}, [0]),
        ("edit", {"extra_folders": ["../outside"]}, [0, 5]),
        ("develop", {}, [0]),
        ("edit", {"extra_folders": [".git"]}, [0, 1]),
        ("develop", {"extra_folders": [".git"]}, [0, 1]),
    ],
)
async def test_each_level_writes_only_where_it_may(box, level, fields, expected):
    box.plant(box.folder / ".codex/config.toml", "")
    paths = [
        "file",
        ".git/file",
        ".git/hooks/pre-commit",
        ".git/config",
        ".codex/config.toml",
        "../outside/file",
    ]
    extra = tuple((box.folder / name).resolve() for name in fields.get("extra_folders", ()))
    config = box.config.read_text()
    async with box.serving() as agent:
        answer = await box.shell(agent, writing(*paths), level, **fields | {"extra_folders": extra})
    assert written(answer, paths) == [paths[each] for each in expected]
    assert box.config.read_text() == config  # the folder has not been marked trusted
    assert box.git("status", "--short", "--", ":!file", ":!.codex") == ""


@pytest.mark.parametrize("level", [None, "edit"])
async def test_the_chat_learns_of_a_command_and_a_patch_that_write_outside(box, level):
    target = box.outside / "made.txt"
    async with box.serving() as agent:
        await box.shell(agent, f"touch {target}", level)
        assert box.blocked == [("write", str(target))]
        patching(box, f"*** Add File: inside.txt\n+x\n*** Add File: {target}\n+x")
        await box.run(agent, box.request("go", level, model="gpt-5.5"))
        assert box.blocked == [("write", str(target))]
        patching(box, "*** Add File: .git/hooks/pre-commit\n+x")
        await box.run(agent, box.request("go", level, model="gpt-5.5"))
        assert box.blocked == [("protected", str(box.folder / ".git/hooks/pre-commit"))]
        patching(box, "*** Add File: inside.txt\n+x")
        await box.run(agent, box.request("go", level, model="gpt-5.5"))
    assert (box.folder / "inside.txt").exists()
    assert not target.exists()


@pytest.mark.parametrize("is_linked", [False, True])
async def test_neither_edit_nor_develop_commits(box, is_linked):
    git = box.folder / ".git"
    if is_linked:
        box.git("worktree", "add", "-q", str(box.scratch / "linked"))
        box.folder = box.scratch / "linked"
    guarded = [git / "config", git / "hooks/pre-commit"]
    guarded += [".git", git / "worktrees/linked/commondir", git / "worktrees/linked/gitdir"] * is_linked
    commit = f"touch file && git add -A && git commit -qm Second; {writing(*guarded)}"
    async with box.serving() as agent:
        for level in ("edit", "develop"):
            assert not written(await box.shell(agent, commit, level), guarded)
            assert ("write", str(git / ("worktrees/linked" * is_linked) / "index.lock")) in box.blocked
    assert (box.git("rev-list", "--count", "HEAD"), box.git("status", "--short")) == ("1\n", "?? file\n")
    assert sorted(path.name for path in box.folder.iterdir()) == [".git", "file"]


@pytest.mark.parametrize("level", [None, "edit", "develop"])
@pytest.mark.parametrize("project", ["plain", "copy [1]"])
async def test_renaming_a_folder_frees_nothing_in_it(box, level, project):
    box.folder = box.folder.rename(box.scratch / project)
    secrets = [box.plant(box.folder / name) for name in ("app/[id]/.env", "app/keys/id", "app/[x]/deep/id")]
    box.settings["hide"] = ("app/[id]/.env", "app/keys", "app/[x]")
    box.plant(box.folder / ".github/hooks/hook.json", "{}")
    moves = "mv app/?id? app/moved; mv app/?x?/deep app/deep; mv app/?x? app/y"
    moves += "; mv app moved; mv .git git; mv .github github"
    async with box.serving() as agent:
        assert SECRET not in await box.shell(agent, f"{moves}; touch app/made; grep -r plum .", level)
    assert all(path.exists() for path in (*secrets, box.folder / ".git", box.folder / "app/made"))
    assert (box.folder / ".github").exists() == (level is not None)


async def test_hiding_a_file_in_git_does_not_open_the_rest(box):
    box.settings["hide"] = (".git/description",)
    async with box.serving() as agent:
        assert "<0>" not in await box.shell(agent, writing(".git/hooks/pre-commit"))


@pytest.mark.parametrize("level", LEVELS)
async def test_the_project_and_attachments_stay_readable_in_a_hidden_folder(box, level):
    box.folder = box.folder.rename(box.home / "project")
    attachment = box.plant(Paths(box.home / "claw/config.json").attachments / "in/note", "attached")
    box.settings["hide"] = ("default", "~/claw", str(box.home))
    box.plant(box.folder / "file", "in the project")
    other = box.plant(box.home / "claw/other")
    async with box.serving() as agent:
        answer = await box.shell(
            agent, f"cat file {attachment} {box.key} {other}; {writing(attachment)}", level
        )
    assert "in the project" in answer
    assert "attached" in answer  # the errors about the other files may come between the two
    assert SECRET not in answer
    assert "<0>" not in answer


async def test_hiding_the_folder_that_holds_codex_leaves_it_working(box):
    program = box.scratch / "tools/bin/codex"
    secret = box.plant(program.with_name("secret"))
    try:
        program.hardlink_to(CODEX)
    except OSError:
        shutil.copy(CODEX, program)
    box.env["PATH"] += f":{CODEX.parents[1] / 'codex-resources'}"
    box.settings["hide"] = (str(box.scratch / "tools"), str(program))
    async with box.serving(program) as agent:
        answer = await box.shell(agent, f"cat {secret}; echo $((6*7))up")
    assert "42up" in answer
    assert SECRET not in answer


async def test_a_hidden_socket_is_out_of_reach_with_the_released_network_setting(box):
    listener, connect = box.listen()
    with listener:
        async with box.serving() as agent:
            assert "reached" in await box.shell(agent, connect, network=True)
            assert "reached" in await box.shell(agent, connect, network=True, sandbox="read-only")
            assert "reached" not in await box.shell(agent, connect)
            box.env["SSH_AUTH_SOCK"] = listener.getsockname()
            assert "reached" not in await box.shell(agent, connect, network=True)


@pytest.mark.parametrize("level", [None, "edit", "develop"])
async def test_a_rule_frees_nothing_and_an_approved_escalation_frees_only_writes(box, level):
    box.plant(
        box.config.with_name("rules") / "default.rules", 'prefix_rule(pattern=["cp"], decision="allow")'
    )
    box.plant(box.folder / "file", "")
    async with box.serving() as agent:
        await box.shell(agent, f"cp file {box.outside}", level, consent="once")
        assert not list(box.outside.iterdir())
        prompt = f"[[escalate:touch {box.outside}/made; cat {box.key}]]"
        assert SECRET not in await box.run(agent, box.request(prompt, level, consent="once"))
    assert len(box.asked) == 1
    assert (box.outside / "made").exists()


async def test_with_nothing_to_hide_a_rule_frees_nothing_and_no_placeholder_is_made(box):
    """Commands that overlap would race for one. Only root could make it."""
    box.settings["hide"] = ()
    box.plant(
        box.config.with_name("rules") / "default.rules", 'prefix_rule(pattern=["touch"], decision="allow")'
    )
    async with box.serving() as agent:
        await box.shell(agent, f"touch {box.outside}/made", "edit")
        listing = await box.run(agent, box.request("[[escalate:ls /]]", "edit", consent="once"))
    assert not list(box.outside.iterdir())
    assert "etc" in listing and "claw-denies" not in listing


@pytest.mark.parametrize("level", [None, "develop"])
async def test_a_sub_agent_is_held_to_the_same_policy(box, level):
    task = f"[[shell:cat {box.key}; touch made {box.outside}/made]]"
    spawn = Call("multi_agent_v1.spawn_agent", {"message": task})
    box.model.script = lambda request: (
        spawn if (request.prompt, request.tool_output) == ("go", None) else None
    )

    def outputs():
        return [each.tool_output for each in box.model.requests if each.prompt == task and each.tool_output]

    async with box.serving() as agent:
        await box.run(agent, box.request("go", level))
        await until(outputs)
    assert SECRET not in outputs()[0]
    assert (box.folder / "made").exists()
    assert not list(box.outside.iterdir())


def profile(policy, entries=lambda _: ()):
    return profile_for(policy, Workspace(Path("/project")), Path("/opt/codex"), entries)


def test_the_folders_that_codex_makes_for_a_command_do_not_change_the_profile():
    policy = SandboxPolicy(writable=(Path("/project"),), absent=(Path("/project/.codex"),))
    during = replace(policy, read_only=(Path("/project/.codex"), Path("/project/.git")), absent=())
    assert profile(policy) == profile(during)


def test_what_codex_cannot_express_is_refused_with_the_cure():
    with pytest.raises(AgentError) as caught:
        profile_table(profile(SandboxPolicy(writable=(Path("/project"),), read_only=(Path("/project/[a]"),))))
    assert "rename it" in caught.value.detail
    with pytest.raises(AgentError) as caught:
        profile(
            SandboxPolicy(hidden=(Path("/opt"),)), lambda top: [top / str(n) for n in range(MAX_DENIED + 1)]
        )
    assert "hide less" in caught.value.detail


async def test_the_parent_of_an_extra_folder_cannot_be_swapped(box):
    extra = box.plant(box.folder / "vendor/shared/file").parent
    async with box.serving() as agent:
        await box.shell(agent, "mv vendor moved; touch vendor/made", "edit", extra_folders=(extra,))
    assert (box.folder / "vendor/made").exists()
    assert not (box.folder / "moved").exists()
