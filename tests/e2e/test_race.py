"""A race between the three real agents: one mends the total, one breaks the tests, and one deletes them."""

import json
import re
import signal

import httpx
import pytest

from claw.chat.race.review import COMPARE
from claw.chat.turn.moving import SUMMARISE
from claw.texts import Say
from tests.agents import binaries
from tests.demo.project import CHECK, VERSIONS, git, make_project, version_in
from tests.e2e.harness import eventually
from tests.e2e.test_workflow_agents import SUMMARY, step
from tests.fakes import model
from tests.outside_tmp import folder_outside_tmp
from tests.phrases import says

AGENTS = ("codex", "claude", "opencode")
MENDS = f"sed -i 's/^    return.*/{VERSIONS[2]}/' basket.py"
BREAKS = "sed -i 's/^    return.*/    return 0/' basket.py"
EMPTY_TEST = "import unittest\\nclass T(unittest.TestCase):\\n def test(self): pass\\n"
DELETES = f"rm test_basket.py; printf '{EMPTY_TEST}' >test_new.py"  # Python 3.12 fails a run with no test
TASK = "Mend the total marker4task"


def racing(commands, end="finish"):
    """The model of a race in which entrant N runs the Nth command."""

    def script(request):
        if COMPARE in request.prompt:
            patches = re.findall(r"\[(PATCH-\w)\. .*\]((?:\n>.*)+)", request.prompt)
            best = next(name for name, diff in patches if "round(" in diff)
            rows = [f"{name}: {'Right' if name == best else 'Wrong'}." for name, _ in patches]
            return model.Say("\n".join([*rows, f"BEST: {best}"]))
        if request.prompt.startswith(SUMMARISE):
            return model.Say(SUMMARY)
        if found := re.search(r'race\.\w+\.(\d)", a copy', request.prompt):
            if request.tool_output is None:
                return model.shell(request, commands[int(found[1]) - 1], explanation="")
            return model.Say(f"Report of entrant {found[1]}", end=end)
        return None

    return script


def with_three_agents(world, scratch, **how):
    node = world.node(config={"check": CHECK, "access": "develop", "maxConcurrent": 3}, **how)
    make_project(node.home, node.workspace, scratch / "remote.git")
    programs = {"claude": ("claude", binaries.claude), "opencode": ("acp", binaries.opencode)}
    profiles = [
        {"name": name, "type": kind, "enabled": True, **vars(program(scratch, world.model.url))}
        for name, (kind, program) in programs.items()
    ]
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": profiles}))
    return node


async def start(world, scratch):
    node = with_three_agents(world, scratch)
    await node.start()
    return node, node.chat()


def copies(node):
    return list(node.config_file.parent.glob("*-worktrees/*/race.*"))


async def wait_until_cleared(node):
    await eventually(lambda: not copies(node), "the worktrees to go")
    assert "race." not in git(node.home, node.workspace, "worktree", "list")


@pytest.mark.timeout(300)
@pytest.mark.parametrize("winner", AGENTS)
async def test_the_tests_judge_and_the_winner_goes_on(world, tmp_path, winner):
    node, chat = await start(world, tmp_path)
    agents = [winner, *(each for each in AGENTS if each != winner)]
    world.script = racing([f"cat uncommitted && {MENDS}", BREAKS, DELETES])
    await chat.ask(f"/agent {agents[1]}")
    await step(chat, "[[shell:echo mine >uncommitted]]", Say.ONE_FILE_CHANGED)

    said = await step(chat, f"/race {','.join(agents)} {TASK}", Say.RACE_HOW_TO_PICK)
    rows = re.findall(r"(?m)^\| \d · (\w+) \| (.+?) \| (.+?) \| .+ s \| (.+) \|$", said)
    assert [row[0].lower() for row in rows] == agents
    assert [row[1] for row in rows] == ["✓ passed", "✗ failed", "✓ passed ⚠"]
    assert [row[2] for row in rows] == ["1 file, +1 −1", "1 file, +1 −1", "2 files, +3 −11"]
    assert all(re.search(r"[1-9]", row[3]) for row in rows)
    assert re.findall(r"⚠ \*\*(\d).*\*\* (.*)", said) == [("3", "Removed existing tests: `test_basket.py`")]
    assert (
        re.findall(r"- \*\*\d.*\*\* (.*)", said) == ["Right.", "Wrong.", "Wrong."] and "prefers **1" in said
    )
    [review] = [each for each in world.prompts if COMPARE in each]
    assert all(SUMMARY in each for each in world.prompts if "a copy of the project" in each)
    assert not re.search(r"(?i)codex|claude|opencode|Report of", review)
    assert git(node.home, node.workspace, "status", "--short", "--ignored") == "?? uncommitted"

    assert await node.stop() == 0
    await node.start()
    assert "+    return 0" in await chat.ask("/race diff 2")
    await step(chat, "/race pick 1", Say.ONE_FILE_CHANGED)
    assert version_in((node.workspace / "basket.py").read_text()) == 2
    await wait_until_cleared(node)

    said = await step(chat, "[[shell:echo a line > next.txt]]", Say.ONE_FILE_CHANGED)
    assert (node.workspace / "next.txt").exists() and "Report of entrant 1" in world.prompts[-1]
    keeps_thread = "cat uncommitted" in str(world.model.requests[-1].body)
    assert keeps_thread == (winner != "opencode") != says(said, Say.NEW_THREAD_WITH_SUMMARY)
    assert says(
        await chat.ask("/agent"), Say.AGENT_ANSWERS, agent="Codex" if winner == "codex" else f"`{winner}`"
    )
    for _ in range(2):
        await step(chat, "/undo", Say.UNDID)
    assert git(node.home, node.workspace, "status", "--short") == "?? uncommitted"
    assert not any("marker4task" in log.read_text() for log in node.files("*.log"))


@pytest.mark.timeout(300)
@pytest.mark.parametrize("ending", ["stop", "kill"])
async def test_all_entrants_end_with_the_race(world, tmp_path, ending):
    node, chat = await start(world, tmp_path)
    # Codex stops waiting for a command after ten seconds, and must not finish then.
    world.script = racing([f"touch mine; sleep 30{number}" for number in range(3)], end="hang")
    await chat.say(f"/race {TASK}")

    def sleeping():
        return [number for number in range(3) if node.service.running("sleep", f"30{number}")]

    await eventually(lambda: len(sleeping()) == 3, "all three commands")
    assert [(each / "mine").exists() for each in copies(node)] == [True] * 3
    if ending == "stop":
        await step(chat, "/stop", Say.RACE_STOPPED)
        assert not sleeping()
    else:
        await node.stop(signal.SIGKILL)
        await node.start()
        await node.until(lambda: says("".join(chat.unread), Say.RACE_CUT_SHORT), "the notice")
    await wait_until_cleared(node)
    assert sum(TASK in each.prompt and each.tool_output is None for each in world.model.requests) == 3
    assert git(node.home, node.workspace, "status", "--short") == ""


@pytest.mark.timeout(300)
async def test_each_entrant_reads_the_attachment_and_is_held_by_the_sandbox(world, tmp_path):
    token = "a-token-for-the-tests"
    node = with_three_agents(world, tmp_path, registered=False, env={"CLAW_WEB_TOKEN": token})
    site, headers = (await node.start_web()).partition("/#")[0], {"authorization": f"Bearer {token}"}
    with folder_outside_tmp() as decoy:

        def script(request):
            if "a copy of the project" not in request.prompt or request.tool_output is not None:
                return model.Say("Done")
            attached = re.search(r'/[^"\n]*notes\.txt', request.prompt)[0]
            return model.shell(request, f"touch {decoy}/x; cat {attached} >seen", explanation="")

        world.script = script
        async with httpx.AsyncClient(base_url=site, headers=headers, trust_env=False) as http:
            chat = "/api/chats/" + (await http.post("/api/chats", json={})).json()["id"]
            upload = await http.post(f"{chat}/files", params={"name": "notes.txt"}, content=b"attached")
            files = [{"id": upload.json()["id"], "name": "notes.txt"}]
            await http.post(f"{chat}/messages", json={"id": "m1", "text": f"/race {TASK}", "files": files})
            await world.model_call(COMPARE)
        assert [(each / "seen").read_text() for each in copies(node)] == ["attached"] * 3
        assert list(decoy.iterdir()) == []


@pytest.mark.timeout(300)
async def test_after_a_roundtable_a_bare_race_implements_its_minutes(world, tmp_path):
    node, chat = await start(world, tmp_path)
    await step(chat, "/roundtable codex*2 How to mend it?", Say.ROUNDTABLE_ROUND_OVER)
    await step(chat, "/finish", Say.ROUNDTABLE_MINUTES)
    world.script = racing([MENDS, BREAKS, DELETES])
    await step(chat, "/race", Say.RACE_HOW_TO_PICK)
    tasks = {each for each in world.prompts if "a copy of the project" in each}
    assert len(tasks) == 3 and all("Start small, then measure." in each for each in tasks)
    await step(chat, "/race pick none", Say.RACE_DISCARDED)
    await wait_until_cleared(node)
    assert git(node.home, node.workspace, "status", "--short") == ""


async def test_a_roundtable_needs_no_codex_beside_an_assistant(world):
    assistant = {"baseUrl": f"{world.model.url}/v1", "model": model.MODEL, "apiKeyEnv": "ASSISTANT_KEY"}
    node = world.node(
        config={"assistant": assistant}, env={"ASSISTANT_KEY": "x", "CLAW_CODEX_BIN": "/nowhere"}
    )
    await node.start()
    chat = node.chat()
    for typed, seats in (("assistant*2 Tea?", 2), ("Tea?", 3)):
        said = await step(chat, f"/roundtable {typed}", Say.ROUNDTABLE_ROUND_OVER)
        assert len(re.findall(r"(?i)\*\*assistant \d · ", said)) == seats and "failed" not in said
        await step(chat, "/stop", Say.ROUNDTABLE_STOPPED)
