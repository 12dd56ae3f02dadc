"""Whose a command is, and what it is called, from scans that are made up."""

import time

import pytest
import trio
from msgspec.structs import replace

from claw.agents.ownership import CALL_LAG, MAX_LABEL, Ownership, label_of
from claw.system.process_tree import Branch


def branch(line, *members, session=None, **environ):
    """The members stand for processes, and only have to be told apart."""
    sessions = frozenset({session or members[0]})
    return Branch(members, sessions, sessions, True, True, tuple(line.split()), environ, time.time())


def shared_by(**calls):
    """A process in which these threads are in a turn, each with its last tool call or None."""
    ownership = Ownership(lambda environ: environ.get("THREAD"))
    for thread, call in calls.items():
        ownership.begin_turn(thread, None)
        if call:
            ownership.note_tool_call(thread, call)
    return ownership


def owners(ownership):
    return {command.label: "".join(sorted(command.owners)) for command in ownership.commands}


async def test_a_name_in_the_environment_outranks_what_was_typed():
    ownership = shared_by(a="npm start", b="./run")
    ownership.update([branch("npm start", 1, THREAD="b")])
    assert owners(ownership) == {"npm start": "b"}


async def test_what_a_command_leaves_behind_keeps_its_owner_without_the_name():
    ownership = shared_by(a="./run", b="redis-server x.conf; vite --open")
    ownership.update([branch("./run", 1, 2, THREAD="a")])
    ownership.update([branch("redis-server x.conf", 2), branch("vite --open", 3, session=1)])
    assert owners(ownership) == {"redis-server x.conf": "a", "vite --open": "a"}


async def test_a_nameless_command_goes_to_the_thread_that_typed_it_even_if_word_of_that_comes_late():
    ownership = shared_by(a="sh serve.sh 17", b=None)
    ownership.update([branch("sleep 1", 1)])
    assert owners(ownership) == {"sleep": "ab"}  # neither chat sees arguments that may be the other's
    ownership.note_tool_call("b", "env -i setsid sh serve.sh 1 &")
    ownership.update([branch("sleep 1", 1)])
    assert owners(ownership) == {"sleep 1": "b"}


@pytest.mark.parametrize(("call", "expected"), [(None, {"/opt/daemon -d": "a"}), ("make", {"daemon": "ab"})])
async def test_or_else_to_all_that_used_a_tool(autojump_clock, call, expected):
    ownership = shared_by(a="./run", b=call)
    ownership.update([branch("/opt/daemon -d", 1)])
    await trio.sleep(CALL_LAG)
    ownership.note_tool_call("b", "too late to have started it")
    ownership.update([branch("/opt/daemon -d", 1)])
    assert owners(ownership) == expected


async def test_a_nameless_child_is_the_agents_own_until_a_tool_has_been_used():
    ownership = shared_by(a=None)
    child = replace(branch("bash", 1), is_orphan=False)
    ownership.update([child])
    assert not ownership.commands
    ownership.note_tool_call("a", "env -i bash")
    ownership.update([child])
    assert owners(ownership) == {"bash": "a"}


async def test_codexs_reading_of_the_login_shell_is_no_command_though_a_tool_is_in_use():
    ownership = shared_by(a="make", b=None)
    ownership.update([replace(branch("bash -lc __codex_snapshot_command()", 1), is_orphan=False)])
    assert not ownership.commands


async def test_a_command_is_in_the_background_once_its_turn_is_over_and_scanned():
    ownership = shared_by(a="make")
    ownership.update([branch("make", 1)], ownership.unscanned())
    (command,) = ownership.commands
    assert not command.is_background
    ownership.in_turn.clear()
    assert ownership.unscanned() == {"a"}
    assert ownership.update([branch("make", 1)], ownership.unscanned()) == []
    assert command.is_background and not ownership.unscanned()
    assert ownership.update([]) == [command]


CLAUDE = "source /h/snapshot.sh && {{ eval 'x'; }} && eval {} < /dev/null && pwd -P >| /tmp/cwd"
CODEX = "__CODEX_SNAPSHOT_OVERRIDE_0=1\n" + "unset A\n" * 5000 + "\nexec '/bin/bash' -c {}"


@pytest.mark.parametrize("wrapper", [CLAUDE, CODEX], ids=["claude", "codex"])
def test_a_label_is_what_the_model_wrote(wrapper):
    def label(quoted):
        return label_of(["sandbox", "--", "/bin/bash", "-c", wrapper.format(quoted)])

    assert label("""'echo '"'"'a #b'"'"' |\n  cat'""") == "echo 'a #b' | cat"
    assert label(f"'{'x' * 50_000}'").endswith("xx…")


GEMINI = """shopt -u dotglob; _bgpids_file=/tmp/a\n(\n  trap 'jobs -p > "$_bgpids_file"' EXIT\n{}\n)\n"""


@pytest.mark.parametrize(
    "wrapper", [GEMINI + "__code=$?\nexit $__code", "cd '/a b' && {}"], ids=["gemini", "kimi"]
)
def test_a_label_leaves_out_the_script_of_an_acp_agent(wrapper):
    assert label_of(["bash", "-c", wrapper.format("npm run\n(dev)")]) == "npm run (dev)"


def test_a_label_leaves_out_the_watchdog_of_copilot():
    argv = ["sh", "-c", "watch", "copilot-detached-supervisor", "a.pid", "bash", "--norc", "-c", "npm start"]
    assert label_of(argv) == "npm start"


def test_a_label_leaves_out_a_shell_with_other_options_and_one_that_the_model_started():
    assert label_of(["/bin/zsh", "-l", "-ic", "npm run 'a b'"]) == "npm run 'a b'"
    assert label_of(["bash", "-c", CLAUDE.format("\"bash -lc 'npm start'\"")]) == "npm start"
    assert label_of(["bash", "run me.sh"]) == "bash run me.sh"


def test_a_label_is_one_short_line_of_valid_text():
    assert label_of(["vite", "--name", "a\nb\udcff"]) == "vite --name a b?"
    assert len(label_of(["x" * 1000])) == MAX_LABEL
    assert label_of([""]) == "?"
