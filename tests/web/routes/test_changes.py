"""The Changes panel's routes, on real repositories and checkpoints."""

import shutil
from contextlib import asynccontextmanager

import trio

from claw.config.settings import Workflow
from claw.core.turns import Workspace
from claw.web import changes, diff_lines, shown_patches
from claw.web.entries import key_of
from tests.chat.workflow.rig import PROPOSAL, ShellAgent
from tests.web.rig import open_rig
from tests.workspace.rig import home, sh, shop

__all__ = ["home", "shop"]


class Panel:
    def __init__(self, rig, chat):
        self.rig, self.chat, self.path = rig, chat, f"/api/chats/{chat}/changes"

    async def said_since(self, count, words):
        with trio.fail_after(30):
            while True:
                entries = (await self.rig.entries(self.chat))[count:]
                said = "\n".join(each["text"] for each in entries if each["role"] == "bot")
                if words in said:
                    return said
                await trio.sleep(0.02)

    async def say(self, text, until="changed, +"):
        count = len(await self.rig.entries(self.chat))
        await self.rig.say(self.chat, f"m{count}", text)
        return await self.said_since(count, until)

    async def act(self, until, **body):
        count = len(await self.rig.entries(self.chat))
        assert (await self.rig.http.post(self.path, json=body)).status_code == 200
        return await self.said_since(count, until)

    async def get(self, *parts, scope="", language="en", **params):
        headers = {"claw-language": language}
        path = "/".join((self.path, *parts))
        return await self.rig.http.get(path, params={"scope": scope, **params}, headers=headers, timeout=60)

    async def list(self, scope="", **options):
        return (await self.get(scope=scope, **options)).json()

    async def names(self, scope=""):
        return [file["name"] for file in (await self.list(scope))["files"]]

    async def page(self, listing, name, start=0):
        [file] = [each for each in listing["files"] if each["name"] == name]
        return (await self.get(listing["patch"], file["id"], **{"from": start})).json()


@asynccontextmanager
async def open_panel(store, home, folder, **settings):
    (home / "claw").mkdir()
    async with open_rig(store, home / "claw", ShellAgent()) as rig:
        rig.change(workspace=Workspace(folder), **settings)
        yield Panel(rig, await rig.new_chat())


def rows(page):
    return [(line["sign"], line.get("new") or line.get("old"), line["text"]) for line in page["lines"]]


async def test_odd_files_are_listed_and_shown_and_their_patch_applies(store, home, shop):
    sh(shop, r"printf 'a\r\nb\r\n' | tee dos >mixed; seq 99 >old; git add -A; git commit -qm c")
    sh(shop, "git clone -q . ~/copy")
    script = (
        r"mkdir 源码; printf 's = \42😀<b>\342\200\256\42  # x\n\n\014\n' >'源码/a b.py'; "
        r"printf '\0\1' >bin; "
        r"mv old moved; rm b.txt; printf 'a\r\nc' >dos; printf 'a\nb\r\n' >mixed; chmod +x a.txt; "
        r"""printf '\377\n' >"$(printf 'x\377')"; echo decoy >hidden"""
    )
    async with open_panel(store, home, shop, hide=("hidden",)) as panel:
        await panel.say(script)
        for scope in ("chat", "turn", "branch:HEAD"):
            listing = await panel.list(scope)
            files = {file["name"]: file for file in listing["files"]}
            assert {name: file["status"] for name, file in files.items()} == {
                **dict.fromkeys(("源码/a b.py", "bin", "x\ufffd"), "added"),
                **dict.fromkeys(("a.txt", "dos", "mixed"), "modified"),
                "moved": "renamed",
                "b.txt": "deleted",
            }
            assert files["moved"]["old_name"] == "old" and files["bin"]["binary"]
            assert files["a.txt"]["modes"] == ["100644", "100755"] and not listing["copyable"]
            patch = (await panel.get(listing["patch"], scope=scope)).content
            assert b"decoy" not in patch
            (home / "patch").write_bytes(patch)
            sh(home / "copy", "git reset -q --hard; git apply --index ~/patch")
            tree = "export GIT_INDEX_FILE=~/index; rm -f ~/index; git add -A . ':!hidden'; git write-tree"
            assert sh(shop, tree) == sh(home / "copy", tree)
        assert "hide" in listing["note"] and "hidden" not in listing["uncommitted"]["own"]

        [_, code, *rest] = (await panel.page(listing, "源码/a b.py"))["lines"]
        assert code["text"] == 's = "😀<b>⟨U+202E⟩"  # x' and [each["text"] for each in rest] == [
            "",
            "⟨U+000C⟩",
        ]
        assert code["colours"] == [[4, ""], [14, "s2"], [2, ""], [3, "c1"]]
        assert rows(await panel.page(listing, "dos"))[1:4] == [(" ", 1, "a"), ("-", 2, "b"), ("+", 2, "c")]
        assert rows(await panel.page(listing, "mixed"))[1:3] == [("-", 1, "a␍"), ("+", 1, "a")]
        assert (await panel.page(listing, "bin"))["lines"] == []


async def test_a_huge_diff_comes_in_bounded_parts_that_match_its_list(store, home, shop, monkeypatch):
    monkeypatch.setattr(diff_lines, "MAX_PAGE_LINES", 800)
    monkeypatch.setattr(changes, "MAX_FILES", 3)
    monkeypatch.setattr(shown_patches, "MAX_KEPT", 1)
    sh(shop, "seq 2000 >1; for _ in $(seq 40); do seq -s '' 3000; done >2; echo x >3; echo x >4")
    async with open_panel(store, home, shop) as panel:
        listing = await panel.list()
        assert (len(listing["files"]), listing["count"], listing["added"]) == (3, 4, 2042)
        first, second = [await panel.page(listing, "1", start) for start in (0, 500)]
        assert (first["more"], first["left"], second["more"], second["left"]) == (True, 1501, False, 1201)
        assert [number for _, number, _ in rows(first)[1:] + rows(second)] == list(range(1, 800))
        wide = await panel.page(listing, "2")
        assert wide["more"] and wide["lines"][1]["text"].endswith("…") and len(str(wide)) < 30_000

        sh(shop, "echo y >3")
        assert rows(await panel.page(listing, "3"))[1] == ("+", 1, "x")
        await panel.list()  # which takes the place of the first patch
        assert await panel.page(listing, "1") == first
        assert "have changed since" in (await panel.page(listing, "3"))["detail"]
        assert (await panel.get(listing["patch"])).status_code == 409
        for wrong in ({"scope": "all"}, {"scope": "branch:\0"}, {"from": "-1"}):
            assert (await panel.get("0", "0", **wrong)).status_code == 400


async def test_each_scope_follows_the_chats_branch_and_says_why_it_shows_nothing(store, home, shop):
    async with open_panel(store, home, shop) as panel:
        listing = await panel.list("branch")
        assert [listing[key] for key in ("project", "branch", "chosen")] == ["shop", "main", "origin/main"]
        assert "no task left" in (await panel.list("turn"))["note"]
        await panel.say("/branch fix", "fix")
        await panel.say("echo 1 >one")
        await panel.say("/commit One", "Committed")
        await panel.say("echo 2 >two")
        sh(shop, "echo x >elsewhere")
        listing = await panel.list("branch")
        assert (listing["branch"], listing["bases"]) == ("fix", ["main", "origin/main"])
        assert [turn["quote"] for turn in listing["turns"]] == ["echo 2 >two", "echo 1 >one"]
        scopes = ("chat", "turn", f"turn:{listing['turns'][1]['id']}", "branch")
        assert [await panel.names(scope) for scope in scopes] == [["two"], ["two"], ["one"], ["one", "two"]]

        for scope, words in {
            "turn:0123abcd": "没有该任务的检查点",
            "branch:--output=<x>": "&lt;x&gt;",
        }.items():
            listing = await panel.list(scope, language="zh")
            assert listing["failed"] and words in listing["note"] and listing["turns"]
        other = Panel(panel.rig, await panel.rig.new_chat())
        assert (await other.list(scopes[2]))["failed"]
        panel.rig.change(workflow=Workflow(undo=False))
        assert "Checkpoints are off" in (await panel.list("turn"))["note"] and await panel.names() == ["two"]
        shutil.rmtree(store.chat_folders.branch(key_of(panel.chat), "").folder)
        assert "is gone" in (await panel.list())["note"]


async def test_outside_a_repository_it_shows_what_the_chats_tasks_changed(store, home):
    (folder := home / "notes").mkdir()
    async with open_panel(store, home, folder) as panel:
        listing = await panel.list()
        assert (listing["count"], listing["failed"], listing["uncommitted"]) == (0, False, None)
        await panel.say("echo 1 >one")
        sh(folder, "echo x >mine")
        await panel.say("echo 2 >>one; echo 2 >two")
        listing = await panel.list()
        assert [(file["name"], file["added"]) for file in listing["files"]] == [("one", 2), ("two", 1)]
        await panel.act("Undid", action="undo", turn=listing["last_turn"])
        listing = await panel.list()
        assert [(file["name"], file["added"]) for file in listing["files"]] == [("one", 1)]
        assert [turn["undone"] for turn in listing["turns"]] == [True, False]
        assert "not a git repository" in (await panel.list("branch"))["note"]


async def test_commit_takes_only_what_was_shown_and_the_message_stays_text(store, home, shop):
    def last_commit():
        return sh(shop, "git show --format=%s --name-only").split("\n\n")

    async with open_panel(store, home, shop) as panel:
        await panel.say("echo 1 >one")
        sh(shop, "echo x >mine")
        shown = (await panel.list())["uncommitted"]
        assert (shown["own"], shown["others"]) == (["one"], ["mine"])
        sh(shop, "echo unseen >>one")
        assert "have changed since" in await panel.act("Commit", action="commit", state=shown["state"])
        assert last_commit()[0] == "Start"

        state = (await panel.list())["uncommitted"]["state"]
        await panel.act("Committed", action="commit", state=state, message="all --no-verify 修复")
        assert last_commit() == ["all --no-verify 修复", "one"]
        assert "`mine`" in await panel.act(PROPOSAL, action="commit", all=True)
        assert last_commit()[1] == "one"  # it has only asked
        for wrong in ({"action": "undo"}, {"action": "commit"}, {"action": "undo", "turn": "x\n/stop"}):
            assert (await panel.rig.http.post(panel.path, json=wrong)).status_code == 400

        await panel.say("/access read", "read")
        assert not (await panel.list())["writable"] and await panel.names() == ["mine"]
        assert "so I change nothing" in await panel.act("`read`", action="push")


async def test_a_patch_that_nobody_reads_is_forgotten(autojump_clock, nursery):
    patches, patch = shown_patches.ShownPatches(), shown_patches.ShownPatch(changes.Changes(b""))
    nursery.start_soon(patches.forget_when_idle)
    patches.keep("chat", patch)
    for _ in range(3):
        await trio.sleep(shown_patches.KEEP_FOR - 1)
        assert patches.find("chat", patch.id) is patch and not patches.find("other", patch.id)
    await trio.sleep(shown_patches.KEEP_FOR + 1)
    assert not patches.find("chat", patch.id)
