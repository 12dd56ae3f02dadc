import pytest

from claw.texts import Say
from tests.chat.workflow.rig import chatting
from tests.workspace.rig import sh


def listed(said):
    return [line.split("`")[-2] for line in said.splitlines() if line.startswith("- `")]


async def test_an_argument_narrows_or_widens_the_list(shop):
    sh(shop, "git checkout -qb fix; echo x >committed; git add -A; git commit -qm c")
    sh(shop, "git checkout -q main; echo x >later; git add -A; git commit -qm c; git checkout -q fix")
    async with chatting(shop) as chat:
        await chat.say("mkdir 源码; echo x >'源码/a b.py'")
        await chat.say("echo x >>a.txt")
        assert (await chat.say("/diff")).startswith("2 files changed, +2 −0\n\n- `a.txt` +1 −0\n")
        for typed, names in {
            "源码/": ["源码/a b.py"],
            "“源码/a b.py”": ["源码/a b.py"],
            "ａ．ｔｘｔ": ["a.txt"],
            f"{shop}/a.txt": ["a.txt"],
            "Last": ["a.txt"],
            "Main": ["a.txt", "committed", "源码/a b.py"],
            "main committed": ["committed"],
        }.items():
            assert listed(await chat.say(f"/diff {typed}")) == names, typed
        assert (
            await chat.say("/diff b.txt") == await chat.say("/diff last 源码") == Say.NO_CHANGES_THERE.english
        )
        assert "no file or branch called `--output=x`" in await chat.say("/diff --output=x")
        assert "is outside" in await chat.say("/diff ../.gitconfig")


@pytest.mark.parametrize("view", ["", "last"])
@pytest.mark.parametrize("folder", [".", "app"])
async def test_a_long_diff_comes_as_a_page_and_as_a_patch_that_applies(shop, home, view, folder):
    sh(shop, f"mkdir -p app; seq 99 >{folder}/old; git add -A; git commit -qm c; git clone -q . ~/copy")
    async with chatting((shop / folder).resolve()) as chat:
        await chat.say(
            r"seq 2000 >长.txt; printf '\0\1' >bin; mv old moved; printf 'a\r\nb' >run; chmod +x run"
        )
        assert "- `长.txt` (new) +2000 −0" in await chat.say(f"/diff {view}")
        (home / "patch").write_bytes(chat.link.files["changes.diff"])
        assert "长.txt" in chat.link.files["changes.html"].decode()
        assert listed(await chat.press("run")) == ["run"]
        assert chat.link.files["changes.diff"].endswith(b"+a\r\n+b\n\\ No newline at end of file\n")
    sh(home / "copy", "git apply ~/patch")
    assert len({sh(each, "git add -A; git write-tree") for each in (shop, home / "copy")}) == 1


@pytest.mark.parametrize("view", ["", "last", "main"])
async def test_every_view_withholds_secrets_from_all_but_the_owner(shop, view):
    async with chatting(shop, settings={"hide": ("hidden",)}) as chat:
        await chat.say("echo decoy | tee .env hidden; echo x >>a.txt", sender="bob")
        said = await chat.say(f"/diff {view}", sender="bob")
        assert listed(said) == ["a.txt"] and "decoy" not in said and Say.DIFF_LEFT_OWNER_ONLY.english in said
        assert listed(await chat.say("/diff")) == [".env", "a.txt"]


async def test_outside_a_repository_it_shows_the_last_task(home):
    (folder := home / "notes").mkdir()
    async with chatting(folder) as chat:
        assert await chat.say("/diff") == Say.NO_REPOSITORY.english
        await chat.say("echo x >a")
        assert listed(await chat.say("/diff")) == ["a"]


async def test_status_shows_the_branch_and_whether_it_has_changes(shop):
    async with chatting(shop) as chat:
        assert "- Branch: `main`, no uncommitted changes" in await chat.say("/status")
        await chat.say("/branch fix")
        await chat.say("touch x")
        said = await chat.say("/status")
        assert "- Branch: `fix`, uncommitted files: 1" in said and "- Access: `edit` (default)" in said
