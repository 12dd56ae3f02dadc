"""What `hide` keeps from a command, however it goes about it."""

import os
import socket

import pytest
from msgspec.structs import replace

from claw.config.paths import Paths
from claw.config.profiles import Profile
from claw.config.settings import Project
from claw.core.turns import Workspace
from claw.system.sandbox.agent_homes import HOMES, expand
from claw.system.sandbox.command import run_command
from claw.system.sandbox.hidden import CREDENTIALS, MAX_HIDDEN, STORE_VARIABLES, TooManyHidden, hidden_paths
from tests.system.sandbox.rig import ONLY_HIDING, SECRET, ask, write

at_each_level = pytest.mark.parametrize("level", [ONLY_HIDING, "read", "edit", "develop"])
in_both_kinds = pytest.mark.parametrize("level", [ONLY_HIDING, "develop"])


def decoys_of_every_kind(machine):
    paths = machine.paths
    stores = [path for each in CREDENTIALS.values() for path in each]
    stores += [path for home in HOMES.values() for path in home.sign_in]
    places = sorted({expand(path, machine.environ) for path in stores})
    places = [each for each in places if not any(other in each.parents for other in places)]
    # Any of them may be a file or a folder.
    decoys = [place / "key" if number % 2 else place for number, place in enumerate(places)]
    beside = ["clawmessenger-state.db-wal", "clawmessenger-state.db.v3.backup", ".clawmessenger.json.draft"]
    decoys += [paths.config.with_name(name) for name in (*beside, "clawmessenger.2026-01-02_03.log")]
    decoys.append(paths.checkpoints / "project/copy")
    return list(
        map(write, [*decoys, paths.config, paths.store, paths.log, paths.environment, paths.profiles])
    )


@at_each_level
@pytest.mark.parametrize("project", ["project", "."])
async def test_no_usual_secret_is_readable_by_name_or_by_link_but_other_files_are(machine, level, project):
    machine.work_in(machine.home / project)
    decoys, plain = decoys_of_every_kind(machine), write(machine.home / "notes")
    links = [machine.project / f"link{number}" for number in range(len(decoys))]
    for link, decoy in zip(links, decoys, strict=True):
        link.symlink_to(decoy)
    assert await machine.readable(*decoys, *links, plain, level=level) == [plain]
    await machine.writable(*decoys, *links, level=level)
    assert {decoy.read_text() for decoy in decoys} == {SECRET}


async def test_an_empty_list_and_full_access_hide_nothing(machine):
    decoys = decoys_of_every_kind(machine)
    assert await machine.readable(*decoys, level="full") == decoys
    machine.configure(hide=())
    assert await machine.readable(*decoys) == decoys
    assert machine.policy(ONLY_HIDING) is None


@in_both_kinds
async def test_proc_leads_to_no_secret(machine, level):
    key = write(machine.home / ".ssh/key")
    with key.open() as held:
        ours = f"/proc/{os.getpid()}"
        ways = [f"{each}/root{key}" for each in (ours, "/proc/self", "/proc/1")]
        ways += [f"{ours}/fd/{held.fileno()}", "/proc/self/cwd/../.ssh/key"]
        assert len(await machine.readable(*ways, level="full")) >= 4
        assert await machine.readable(*ways, level=level) == []


@in_both_kinds
@pytest.mark.parametrize(
    "attempt",
    [
        "umount deep/er/key; umount -l deep/er/folder",
        "unshare -Urm sh -c 'umount deep/er/key; mount --bind deep /mnt; cat deep/er/key /mnt/er/key'",
        "ln deep/er/key copy; mv deep/er/key copy; cp -r deep/er/folder copies",
        "mv deep/er deep/other; mv deep other",
        "mv ../project ../other",
        "chmod 0 deep/er",
        "chmod 0 deep",
        "chmod 100 deep/er",
        "chmod 500 . deep",
    ],
)
@pytest.mark.parametrize("entries", [("deep/er/key", "deep/er/folder"), ("**/key",)])
async def test_no_turn_frees_a_secret_for_itself_or_for_the_next(machine, level, attempt, entries):
    machine.configure(hide=entries)
    decoys = [write(machine.project / "deep/er/key"), write(machine.project / "deep/er/folder/key")]
    search = f"; grep -rhs {SECRET} .."
    machine.paths.config.unlink()
    for script in (attempt, "chmod 700 . deep deep/er; mv deep/er deep/other; mv deep other", ":"):
        assert SECRET not in (await machine.sh(script + search, level=level)).output
    for folder in ("deep", "deep/er"):
        (machine.project / folder).chmod(0o700)
    assert {decoy.read_text() for decoy in decoys} == {SECRET}


async def test_a_secret_that_is_listed_by_a_link_stays_hidden_when_a_turn_removes_the_link(machine):
    machine.configure(hide=(".env",))
    secret = write(machine.project / "settings/production")
    (machine.project / ".env").symlink_to("settings/production")
    await machine.sh("rm .env")
    assert await machine.readable(secret) == []


async def test_a_link_to_the_root_folder_does_not_lift_the_masks(machine):
    machine.configure(hide=("default", "*.pem"))
    (machine.project / "planted.pem").symlink_to("/")
    assert await machine.readable(write(machine.home / ".ssh/key")) == []


async def test_a_file_that_is_linked_to_the_null_device_leaves_that_usable(machine):
    (machine.home / ".netrc").symlink_to(os.devnull)
    assert (await machine.sh("echo >/dev/null")).status == 0


@in_both_kinds
async def test_entries_are_relative_or_absolute_and_may_have_wildcards(machine, level):
    project, home, root = machine.project, machine.home, machine.root
    machine.configure(
        hide=(".env", "**/*.pem", "~/v*/", f"{root}/a?/key", "../up", "odd[1]", "all/**", "none")
    )
    hidden = [project / name for name in (".env", "top.pem", "a/.b/deep.pem", "odd[1]", "all/file")]
    hidden += [home / "vault/key", home / "up", root / "ab/key"]
    plain = [project / "sub/.env", project / "top.pem.txt", root / "abc/key", home / ".ssh/key"]
    assert await machine.readable(*map(write, hidden + plain), level=level) == plain


@at_each_level
async def test_the_first_checkpoint_is_hidden_from_a_sandbox_that_already_runs(machine, level):
    machine.work_in(machine.home)
    async with machine.open_shell(machine.sandbox(level)) as shell:
        assert await ask(shell, "echo started") == "started\n"
        copy = write(machine.paths.checkpoints / "project/copy")
        assert await ask(shell, f"cat {copy}") == ""
    assert machine.paths.checkpoints in hidden_paths(machine.settings, machine.project, machine.environ)


def test_a_policy_that_only_hides_makes_no_folder_for_a_config_that_has_none(machine):
    machine.configure(paths=Paths(machine.root / "missing/config.json"))
    assert machine.policy(ONLY_HIDING) and not (machine.root / "missing").exists()


async def test_one_folder_among_the_checkpoints_can_be_opened_to_a_command(machine):
    own, other = (write(machine.paths.checkpoints / name / "copy") for name in ("own", "other"))
    policy, said = machine.policy("edit"), bytearray()
    policy = replace(policy, writable=(*policy.writable, own.parent))
    argv = ["/bin/sh", "-c", f"echo changed >{own}; cat {own} {other}"]
    await run_command(policy, argv, machine.environ, machine.project, said.extend, lambda _: None)
    assert said.decode() == own.read_text() == "changed\n"


def branch_out(machine, subfolder=".", count=2):
    """A named project and its places in some worktrees, as `/branch` makes them."""
    top = machine.make_repository(machine.root / "shop")
    (named := machine.root / "link").symlink_to(top / subfolder)
    machine.configure(projects=(Project("shop", Workspace(named)),))
    worktrees = [machine.paths.worktrees_of(named) / f"branch{number}" for number in range(count)]
    for worktree in worktrees:
        machine.git("worktree", "add", worktree, at=top)
    return [each / subfolder for each in (top, *worktrees)]


@at_each_level
@pytest.mark.parametrize("subfolder", [".", "apps/web"])
async def test_a_relative_entry_holds_in_the_project_and_in_each_of_its_worktrees(machine, level, subfolder):
    machine.configure(hide=("default", ".env", "**/*.pem"))
    places = branch_out(machine, subfolder)
    hidden = [write(place / name) for place in places for name in (".env", "keys/a.pem")]
    plain = [write(place / "sub/.env") for place in places]
    for place in places[:2]:
        machine.project = place
        assert await machine.readable(*hidden, *plain, level=level) == plain
        assert hidden_paths(machine.settings, place, machine.environ) >= set(hidden)


async def test_a_repository_that_a_turn_makes_of_a_subfolder_uncovers_nothing(machine):
    machine.configure(hide=(".env",))
    own, *others = branch_out(machine, "web")
    machine.project = machine.make_repository(own)
    assert await machine.readable(*(write(place / ".env") for place in others)) == []


async def test_an_entry_above_the_project_holds_in_a_worktree_but_not_beside_it(machine):
    machine.configure(hide=("../.env", "../../branch*"))
    places = branch_out(machine, "web")
    hidden = [*(write(place.parent / ".env") for place in places), write(machine.root / "branches")]
    plain = [write(place / "file") for place in places]
    machine.project = places[1]
    assert await machine.readable(*hidden, *plain) == plain


async def test_a_sandbox_starts_with_twenty_worktrees_of_many_files(machine):
    machine.configure(hide=("default", ".env"))
    places = branch_out(machine, count=20)
    for place in places:
        for number in range(200):
            (place / f"file{number}").touch()
    machine.project, plain = places[1], write(places[-1] / "plain")
    assert await machine.readable(*(write(place / ".env") for place in places), plain) == [plain]


def test_a_pattern_with_too_many_matches_is_an_error_with_its_cure(machine):
    machine.configure(hide=("*.pem",))
    for number in range(MAX_HIDDEN + 1):
        (machine.project / f"{number}.pem").touch()
    with pytest.raises(TooManyHidden, match="list their folders"):
        machine.policy()


async def test_a_store_that_a_variable_moves_is_hidden_in_both_places(machine):
    machine.environ |= {name: str(machine.root / name) for name in (*STORE_VARIABLES, "XDG_CONFIG_HOME")}
    decoys = [machine.root / name for name in (*STORE_VARIABLES, "XDG_CONFIG_HOME/gh/hosts.yml")]
    assert await machine.readable(*map(write, [*decoys, machine.home / ".config/gh/hosts.yml"])) == []


def test_a_store_whose_variable_a_profile_is_given_stays_readable_to_it(machine):
    machine.environ["KUBECONFIG"] = str(store := write(machine.root / "cluster"))
    given = Profile(name="agent", type="acp", command="agent", inherit_env=("KUBECONFIG",))
    assert machine.policy(profile=given).may_read(store) and not machine.policy().may_read(store)


async def test_a_linked_config_and_the_usual_one_are_hidden_but_not_a_folder_of_a_like_name(machine):
    (config := machine.root / "bot").symlink_to(write(machine.root / "dotfiles/real.json"))
    machine.configure(paths=Paths(config))
    plain = write(machine.root / "bot-docs/page")
    decoys = [config, write(machine.root / "dotfiles/real.json.bak"), machine.paths.config]
    assert await machine.readable(*decoys, plain) == [plain]


async def test_the_ssh_agent_is_out_of_reach_even_without_a_level(machine):
    machine.environ["SSH_AUTH_SOCK"] = address = str(machine.root / "agent")
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    with socket.create_server(address, family=socket.AF_UNIX):
        assert (await machine.python(connect, address, level="full")).status == 0
        assert (await machine.python(connect, address, level=ONLY_HIDING)).status == 1


async def test_a_key_that_a_dotfile_manager_has_linked_is_hidden_where_it_really_lies(machine):
    key, other = (write(machine.home / "dotfiles" / name) for name in ("aws/credentials", "vimrc"))
    (machine.home / ".aws").mkdir()
    (machine.home / ".aws/credentials").symlink_to(key)
    assert await machine.readable(key, other) == [other]
