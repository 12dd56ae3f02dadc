"""What a step shows: its output, its patch, and why it did not run. Mostly on the real programs."""

import subprocess
from random import Random

import pytest

from claw.agents.diffs import patch_of
from claw.agents.reporting import MAX_TOOL_TEXT
from claw.agents.steps import with_output
from claw.core.turns import UNANSWERED, ToolActivity
from tests.agents.acp import tools
from tests.agents.rig import Rig
from tests.agents.test_contract_approvals import Owner
from tests.agents.test_contract_output import REAL, talk
from tests.fakes.model import Call, ModelMock, Say

STEP = ToolActivity("c", "command", "make", "done")


def git_apply(folder, patch, *options):
    environ = {"HOME": str(folder), "PATH": "/usr/local/bin:/usr/bin:/bin"}
    subprocess.run(["git", "apply", *options], input=patch.encode(), cwd=folder, env=environ, check=True)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("\x1b[1;31mFAIL\x1b[0m\tone\r\ntwo\r\n", "FAIL\tone\ntwo\n"),
        ("10%\r50%\r\x1b[K100%\r\x1b[K\ndone", "100%\ndone"),
        ("⠋ wait\x1b[1G\x1b[2K完成", "完成"),
        ("\bbusy |\b/\b-\bok", "busy ok"),
        ("\x1b]8;;http://a\x1b\\link\x1b]8;;\x07\x1b(B\x07", "link"),
        ("0%\r" * 2000 + "100%", "100%"),
    ],
    ids=range(6),
)
def test_output_reads_as_on_a_terminal(printed, shown):
    step = with_output(STEP, printed)
    assert (step.detail, step.cut) == (shown, "")


def test_long_output_keeps_its_end_and_says_so():
    step = with_output(STEP, "".join(f"\x1b[32mline {number}\x1b[0m\n" for number in range(9000)))
    assert step.cut == "start"
    assert step.detail.startswith("line 8") and step.detail.endswith("line 8999\n")
    assert with_output(STEP, "x" * 9000).detail == "x" * MAX_TOOL_TEXT


def test_every_patch_applies(tmp_path):
    random, path = Random(1), tmp_path / "笔记 one.txt"

    def text():
        lines = random.choices(["a\n", "\n", "\tb\r\n", "@@ c\n", "-- d\n"], k=random.choice([0, 1, 2, 9]))
        return "".join(lines) + random.choice(["", "", "end"])

    many = [f"{number}\n" for number in range(3000)]  # which is over the budget
    cases = [(None, "\n"), ("a", None), ("".join(many), "".join(reversed(many)))]
    for _ in range(80):
        before, after = text() + "\n", random.choice(["", text()])
        cases += [(text(), text()), (before + text() + after, before + text() + after)]
    for old, new in ((old, new) for old, new in cases if old != new):
        path.unlink(missing_ok=True)
        if old is not None:
            path.write_bytes(old.encode())
        git_apply(tmp_path, patch_of(tmp_path, str(path), old, new), "--whitespace=nowarn")
        assert (path.read_bytes().decode() if path.exists() else None) == new


def edits(kind, changed, added):
    """The calls with which each agent changes one file and adds another. Codex also renames the first."""
    if kind == "claude":
        return [
            Call("Read", {"file_path": str(changed)}),
            Call("Edit", {"file_path": str(changed), "old_string": "needle", "new_string": "thread"}),
            Call("Write", {"file_path": str(added), "content": "new\n"}),
        ]
    if kind == "acp":
        return [tools.edit(kind, changed, "needle", "thread"), tools.write(kind, added, "new\n")]
    update = f"*** Update File: {changed}\n*** Move to: {changed}.moved\n@@\n-\tneedle\n+\tthread"
    patch = f"*** Begin Patch\n{update}\n*** Add File: {added}\n+new\n*** End Patch"
    return [Call("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"})]


@pytest.mark.parametrize("kind", REAL)
async def test_steps_tell_the_truth(kind, tmp_path):
    def last_steps():
        return list({step.item: step for step in rig.seen(ToolActivity)}.values())

    with ModelMock() as model:
        rig = Rig(kind, tmp_path, model, allow=("edit",))
        changed, added, old = rig.folder / "旧 one.txt", rig.folder / "new.txt", "\ta\n\tneedle\n\tlast"
        changed.write_text(old)
        async with rig.serving():
            for answer in "deny", UNANSWERED:
                await rig.ask(f"[[escalate:rm -r {tmp_path}/made]]", access="edit", approve=Owner(answer))
                assert [(step.status, step.reason) for step in last_steps()] == [("failed", "denied")]

            command = r"seq 1500; printf '1%%\r\033[31mall done\033[0m\n'; exit 3"
            await rig.ask(f"[[shell:{command}]]", access="edit", approve=Owner("once"))
            [step] = last_steps()
            assert (step.reason, step.cut) == ("", "start")
            assert "\n1500\nall done" in step.detail
            assert not any("\x1b" in each.detail for each in rig.seen(ToolActivity))

            talk(rig, *edits(kind, changed, added), Say("Edited."))
            await rig.ask("Edit it", access="develop")
    edited = {path: path.read_text() for path in rig.folder.glob("*.txt*")}
    for path in edited:
        path.unlink()
    changed.write_text(old)
    for step in last_steps():
        if step.kind == "file":
            git_apply(rig.folder, step.detail)
    assert added in edited
    assert {path: path.read_text() for path in rig.folder.glob("*.txt*")} == edited
