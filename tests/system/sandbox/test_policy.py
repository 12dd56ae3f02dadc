"""Where a command may write at each level, whatever the project is like."""

import os
import tempfile
from pathlib import Path

import pytest

from claw.config.profiles import Profile
from claw.system.sandbox.policy import cache_folder
from tests.system.sandbox.rig import write


@pytest.mark.parametrize(("level", "count"), [("read", 0), ("edit", 3), ("develop", 4), ("full", 7)])
async def test_each_level_writes_in_more_places(machine, level, count):
    machine.work_in(machine.project, extra_folders=(write(machine.root / "extra/file").parent,))
    cache = write(cache_folder(machine.project, machine.environ) / "file")
    (link := machine.project / "link").symlink_to(write(machine.root / "outside"))
    with tempfile.NamedTemporaryFile(dir="/tmp") as temporary:
        files = [machine.project / "new", machine.root / "extra/file", Path(temporary.name), cache]
        files += [link, machine.home / ".bashrc", write(machine.home / ".cache/pip/wheel")]
        assert await machine.writable(*files, level=level) == files[:count]


async def test_a_reader_has_a_temporary_folder_of_its_own(machine):
    made = await machine.sh("mktemp", level="read")
    assert made.status == 0 and not Path(made.output.strip()).exists()


@pytest.mark.parametrize("name", ["a b\n'\"$x", "--bind", "项目[1]*", os.fsdecode(b"\xff")])
async def test_a_project_may_have_any_name(machine, name):
    machine.work_in(machine.home / name)
    machine.make_repository()
    machine.configure(hide=("*.pem",))
    files = [machine.project / "new", machine.project / ".git/config", write(machine.project / "a.pem")]
    assert await machine.writable(*files) == files[:1]


@pytest.mark.parametrize(("level", "writes"), [("read", False), ("develop", True)])
async def test_a_project_inside_a_hidden_folder_is_all_that_shows_of_it(machine, level, writes):
    machine.work_in(machine.home / ".ssh/some/project")
    machine.configure(hide=("default", ".env"))
    own, others = write(machine.project / "file"), [machine.home / ".ssh/key", machine.project / ".env"]
    assert await machine.readable(own, *map(write, others), level=level) == [own]
    assert await machine.writable(own, machine.home / ".ssh/new", level=level) == [own] * writes


async def test_a_project_that_is_reached_by_a_link_is_writable(machine):
    (link := machine.root / "link").symlink_to(machine.project)
    machine.work_in(link)
    assert (await machine.sh("touch new")).status == 0


async def test_a_turn_cannot_swap_the_folder_around_an_extra_one_for_a_link(machine):
    machine.work_in(machine.project, extra_folders=(write(machine.project / "sub/extra/file").parent,))
    outside = write(machine.root / "outside/extra/file")
    await machine.sh('mv sub old && ln -s "$1" sub', machine.root / "outside")
    assert await machine.writable(outside) == []


async def test_a_turn_cannot_have_a_secret_uncovered_as_if_it_were_an_attachment(machine):
    machine.work_in(machine.home)
    token = write(machine.home / ".aws/sso/token")
    swap = await machine.sh('rmdir "$1" && ln -s "$2" "$1"', machine.paths.attachments / "in", token.parent)
    assert swap.status == 0 and await machine.readable(token) == []


@pytest.mark.parametrize(
    ("line", "mirror"),
    [
        ("registry = http://mirror.test/npm/", "http://mirror.test/npm/"),
        ("registry=http://me:pw@a.test", None),
    ],
)
def test_the_npm_mirror_is_passed_on_unless_it_holds_a_password(machine, line, mirror):
    write(machine.home / ".npmrc", f"{line}\r\n//a.test/:_authToken=x\n")
    assert machine.policy().variables.get("npm_config_registry") == mirror


@pytest.mark.parametrize("name", [".npmrc", ".gitconfig", "project/.git", "project/.git/config"])
@pytest.mark.parametrize("kind", ["fifo", "huge", "endless", "loop"])
async def test_no_odd_file_hangs_claw(machine, name, kind):
    (path := machine.home / name).parent.mkdir(exist_ok=True)
    if kind == "fifo":
        os.mkfifo(path)
    elif kind == "huge":
        path.touch()
        os.truncate(path, 2**36)  # sparse
    else:
        path.symlink_to("/dev/zero" if kind == "endless" else path)
    assert (await machine.sh("echo fine")).output == "fine\n"


def test_only_an_agent_whose_model_is_in_a_cloud_keeps_that_login(machine):
    login, claude = (
        write(machine.home / ".aws/credentials"),
        Profile(name="a", type="claude", command="claude"),
    )
    assert not machine.policy("edit", claude).may_read(login)
    machine.environ["CLAUDE_CODE_USE_BEDROCK"] = "1"
    assert machine.policy("edit", claude).may_read(login)
    assert not machine.policy("edit", Profile(name="b", type="acp", command="gemini")).may_read(login)


def test_claude_code_cannot_add_a_server_even_if_the_project_is_the_home_folder(machine):
    state = write(machine.home / ".claude.json", "{}")
    machine.work_in(machine.home)
    assert not machine.policy("edit", Profile(name="a", type="claude", command="claude")).may_write(state)
