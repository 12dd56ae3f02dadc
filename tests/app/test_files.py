"""What `/get`, `send_file` and `/diff` give to whom, with real files. Alice is the owner."""

import os
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio

from claw.app import Account, App
from claw.attachments import outgoing
from claw.chat.access import Policy
from claw.config.paths import Paths
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import Settings
from claw.core.outbound import File, Text
from claw.core.turns import Workspace
from claw.system.sandbox import hidden
from claw.texts import Say
from claw.workspace import diffs
from tests.chat.rig import FakeFiles
from tests.fakes.world import FakeAgent, FakeAgents, FakeLink, World, memory_store
from tests.workspace.test_diffs import COMMIT, sh

HIDDEN, OWNER_ONLY = "The `hide` setting covers", "Only the bot's owner can get"
LEFT_HIDDEN, LEFT_OWNER_ONLY = Say.DIFF_LEFT_HIDDEN.english, Say.DIFF_LEFT_OWNER_ONLY.english
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----"


class Link(FakeLink):
    """Shows a file as its content."""

    async def send(self, chat, item):
        if isinstance(item, File):
            item = Text(f"file: {await trio.Path(item.path).read_text()}".strip())
        await super().send(chat, item)


class Agent(FakeAgent):
    """Sends the file that the prompt names."""

    async def _act(self, prompt, emit):
        return (await self.requests[-1].tools[0].call({"path": prompt})).text


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("XDG_") or name.endswith("_HOME")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    sh(tmp_path, "mkdir .ssh claw extra; echo decoy >.ssh/key; git init -q work; echo plain >work/a")
    return tmp_path / "work"


@asynccontextmanager
async def chatting(folder, hide=("default",), level="edit", files=None):
    """Gives a function that sends a message, and returns all that came back."""
    home, link, agent, store, done = Path.home(), Link(), Agent(), memory_store(), trio.Event()
    workspace = Workspace(folder, extra_folders=(home / "extra",)).at(level)
    paths, approvers = Paths(home / "claw/claw.json"), {"im": ("bob",)}
    settings = Settings(paths=paths, workspace=workspace, hide=hide, approvers=approvers)
    app = App(
        settings, store, FakeAgents(agent), {"im": Account(link, Policy(("alice", "bob"), "system"))}, files
    )
    world = World(app, link, agent, store, "im", iter(range(1000)))

    async def ask(text, **fields):
        before, message = len(link.texts()), await world.tell(text, **fields)
        while world.states()[message.ref.id] in ("queued", "running"):  # noqa: ASYNC110
            await trio.sleep(0.005)
        await app.outboxes["im"].wait_until_flushed()
        return "\n".join(link.texts()[before:])

    async with trio.open_nursery() as nursery:
        nursery.start_soon(app.serve, done.wait)
        yield ask
        done.set()


@pytest.mark.parametrize("level", ["read", "full"])
async def test_a_hidden_file_is_sent_by_no_name_at_any_level(project, level):
    sh(project, "mkdir -p vault/deep ~/extra/keys; echo decoy | tee vault/deep/b c.secret ~/extra/keys/d")
    sh(
        project,
        "ln -s vault/deep door; ln -s c.secret soft; ln c.secret hard; ln ~/.ssh/key e; ln vault/deep/b f",
    )
    names = ["vault/deep/b", "c.secret", "../extra/keys/d", "door/b", "soft", "hard", "e", "f", "~/.ssh/key"]
    async with chatting(project, ("default", "vault", "**/*.secret", "~/extra/keys"), level) as ask:
        for name in [*names, "~/work/vault/../c.secret", "vault/absent"]:
            assert (await ask(f"/get {name}")).startswith(HIDDEN), name
            assert (await ask(name)).startswith(HIDDEN), name
        assert await ask("/get a") == "file: plain"
    async with chatting(project, (), level) as ask:
        assert {await ask(f"/get {name}") for name in names[:-1]} == {"file: decoy"}


async def test_a_project_inside_a_hidden_folder_is_sent_but_not_what_is_hidden_in_it(project):
    sh(project, "echo decoy >b; ln a twin")
    async with chatting(project, ("~/", "b")) as ask:
        assert await ask("/get a") == "file: plain"
        assert (await ask("/get b")).startswith(HIDDEN)
        shown = await ask("/diff")
        assert "+plain" in shown and "decoy" not in shown


async def test_a_profiles_sign_in_is_hidden_wherever_it_is_kept(project):
    sh(project, "mkdir state; echo decoy >state/.credentials.json")
    env = {"CLAUDE_CONFIG_DIR": str(project / "state")}
    profile = Profile(name="claude", type="claude", command="claude", env=env, enabled=True)
    ProfileFile(Paths(project.parent / "claw/claw.json").profiles).save([profile])
    async with chatting(project) as ask:
        assert (await ask("/get state/.credentials.json")).startswith(HIDDEN)


async def test_claws_own_files_stay_back_even_if_nothing_is_hidden(project):
    sh(project, "echo '{\"decoy\": 1}' >~/claw/claw.json; ln ~/claw/claw.json copy")
    async with chatting(project, ()) as ask:
        assert "one of claw's own files" in await ask("/get copy")
        assert "decoy" not in (shown := await ask("/diff")) and shown.endswith(LEFT_HIDDEN)


async def test_a_hidden_file_that_is_swapped_in_before_the_opening_is_caught(project, monkeypatch):
    def swap_and_open(path, flags):
        sh(project, "echo decoy >vault/b; ln -sf vault/b a")
        return os.open(path, flags)

    sh(project, "mkdir vault")
    monkeypatch.setattr(outgoing, "_open_without_waiting", swap_and_open)
    async with chatting(project, ("vault",)) as ask:
        assert (await ask("/get a")).startswith(HIDDEN)


async def test_nothing_is_sent_while_hide_matches_too_much(project, monkeypatch):
    monkeypatch.setattr(hidden, "MAX_HIDDEN", 1)
    sh(project, "touch 1.log 2.log")
    async with chatting(project, ("*.log",)) as ask:
        for text in ("/get a", "a", "/diff"):
            assert "`hide` setting matches too many paths" in await ask(text)


async def test_only_the_owner_gets_files_that_often_hold_secrets(project):
    named = ".env .ENV.Local prod.env .npmrc sub/id_ed25519 sub/tls.KEY .git/notes sub/.GIT/config real.txt"
    shared = ".env.example id_ed25519.pub .gitignore environment.py venv/.env/lib.py"
    sh(project, f"mkdir -p sub/.GIT venv/.env; echo decoy | tee {named} {shared}; git init -q --bare store")
    sh(project, "ln -s .env soft; ln .npmrc hard; ln -s .git door; ln -s ../real.txt sub/.env")
    sh(project, f"printf '%s\\nAAAA\\n' '{KEY}' >deploy")
    async with chatting(project) as ask:
        for name in [*named.split(), "soft", "hard", "door/config", "sub/.env", "store/config", "deploy"]:
            assert (await ask(f"/get {name}", sender="bob")).startswith(OWNER_ONLY), name
            assert (await ask(name, sender="bob")).startswith(OWNER_ONLY), name
            assert (await ask(f"/get {name}")).startswith("file: "), name
        assert {await ask(f"/get {name}", sender="bob") for name in shared.split()} == {"file: decoy"}
        assert "file: decoy" in await ask(".env")
        assert (await ask(".env", relayed_by="system")).startswith(OWNER_ONLY)


async def test_a_programs_own_files_are_not_asked_for_what_is_withheld(project, tmp_path):
    async with chatting(project, ("a b.txt",), files=FakeFiles(tmp_path)) as ask:
        assert (await ask("/get a b.txt")).startswith(HIDDEN)
        assert (await ask("/get .env", sender="bob")).startswith(OWNER_ONLY)
        assert await ask("/get 图（1）.png", sender="bob") == "file:"


@pytest.mark.parametrize(
    "change",
    [
        "echo decoy2 >vault/b",
        "echo decoy2 >vault/new",
        "echo decoy2 >c.secret; git add -A",
        "rm c.secret",
        "git rm -qr vault",
        "ln -sf elsewhere c.secret",
        "ln ~/.ssh/key notes",
    ],
)
async def test_a_diff_says_that_it_leaves_hidden_files_out(project, change):
    sh(project, f"mkdir vault; echo decoy | tee vault/b c.secret; {COMMIT}; touch -d 2001-01-01 c.secret")
    async with chatting(project, ("default", "vault", "**/*.secret")) as ask:
        assert await ask("/diff") == Say.NO_CHANGES.english
        sh(project, change)
        assert await ask("/diff") == LEFT_HIDDEN
        for lines in (1, 2000):  # inline, and as a file
            sh(project, f"seq {lines} >a")
            assert "decoy" not in (shown := await ask("/diff"))
            assert f"+{lines}" in shown and LEFT_HIDDEN in shown
    async with chatting(project, ()) as ask:
        assert "decoy" in await ask("/diff")


@pytest.mark.parametrize(
    "change", ["echo decoy2 >.env", "git rm -q .env", "echo decoy >.npmrc", f"printf '%s\\ndecoy' '{KEY}' >k"]
)
async def test_a_diff_shows_files_that_often_hold_secrets_to_the_owner_alone(project, change):
    sh(project, f"echo decoy >.env; {COMMIT}; echo new >a; {change}")
    async with chatting(project) as ask:
        assert "decoy" in (shown := await ask("/diff")) and LEFT_OWNER_ONLY not in shown
        assert "decoy" not in (shown := await ask("/diff", sender="bob"))
        assert "+new" in shown and shown.endswith(LEFT_OWNER_ONLY)


TAKE_HEAD = "git -C vault rev-parse HEAD >.git/HEAD"


@pytest.mark.parametrize(
    "trap",
    [
        f"echo ../vault/.git >.git/commondir; {TAKE_HEAD}",
        "rm -rf .git; echo gitdir: vault/.git >.git",
        "rm -rf .git; ln -s vault/.git .git",
        f"rmdir .git/objects/pack; ln -s ~/work/vault/.git/objects/pack .git/objects; {TAKE_HEAD}",
        f"ln -s ~/work/vault/.git/objects/pack/* .git/objects/pack; {TAKE_HEAD}",
        f"echo ~/work/vault/.git/objects >.git/objects/info/alternates; {TAKE_HEAD}",
        # A made-up linked work tree, in a folder that the agent can write to, of a repository elsewhere.
        f"{TAKE_HEAD}; mv .git ~/extra/g; mv vault ~/other; echo gitdir: ~/extra/g >.git;"
        "echo ~/work/.git >~/extra/g/gitdir; echo ~/other/.git >~/extra/g/commondir",
    ],
)
async def test_a_diff_is_not_led_into_another_repository_though_plain_git_is(project, trap):
    sh(project, f"git init -q vault; cd vault; echo decoy >b; {COMMIT}; git repack -qad; cd ..; {trap}")
    sh(project, "git diff HEAD | grep decoy")
    async with chatting(project, ("vault",)) as ask:
        assert (await ask("/diff")).startswith((HIDDEN, "git could not list"))


async def test_a_line_break_in_the_repositorys_path_names_no_second_one(project):
    odd = f"{project}/x\n{project}/vault/.git"
    sh(project, f"git init -q vault; cd vault; echo decoy >b; {COMMIT}; cd ..; {TAKE_HEAD}")
    sh(project, f"mkdir -p '{odd}'; mv .git/* '{odd}'; rmdir .git; ln -s '{odd}' .git")
    async with chatting(project, ("vault",)) as ask:
        assert "borrows objects" in await ask("/diff")


async def test_a_diff_follows_no_link_to_a_hidden_file(project):
    sh(project, f"mkdir d; touch d/key; {COMMIT}; rm -r d; ln -s ~/.ssh d; ln -sf ~/.ssh/key a; touch decoy")
    sh(project, "ln -sf ~/.ssh/key .git/info/exclude; git config core.excludesFile ~/.ssh/key")
    async with chatting(project) as ask:
        shown = await ask("/diff")
    assert "+decoy" not in shown
    assert "diff --git a/decoy" in shown  # which the hidden file would ignore, if it were read as a list


@pytest.mark.parametrize("swaps", [1, diffs.TRIES])
async def test_a_diff_is_not_trusted_if_a_file_was_swapped_after_it_was_judged(project, monkeypatch, swaps):
    sh(project, f"{COMMIT}; echo new >a")
    run, left = diffs.Git.__call__, [swaps]

    async def swap_and_run(git, *arguments, **options):
        if "--patch" not in arguments or not left[0]:
            return await run(git, *arguments, **options)
        left[0] -= 1
        sh(project, "mv a ../kept; ln ~/.ssh/key a")
        patch = await run(git, *arguments, **options)
        assert b"decoy" in patch
        sh(project, "mv ../kept a")
        return patch

    monkeypatch.setattr(diffs.Git, "__call__", swap_and_run)
    async with chatting(project) as ask:
        assert "decoy" not in (shown := await ask("/diff"))
    assert ("+new" if swaps == 1 else "try again in a moment") in shown
