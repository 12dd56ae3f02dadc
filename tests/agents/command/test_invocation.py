from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.agents.command.invocation import MAX_ARGUMENT, PLACEHOLDERS, invocation_for, unknown_placeholders
from claw.config.profiles import Profile
from claw.core.turns import Brief, TurnRequest, Workspace
from claw.store.thread_history import Said

TRICKY = ("-", "--", "--model=x", "@", "{", "}", "{{", "}}", " ", "\n", "\\1", "$HOME", "停")
chat_text = st.lists(
    st.sampled_from((*TRICKY, *(f"{{{name}}}" for name in PLACEHOLDERS)))
    | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)
).map("".join)


def invoke(prompt, *args, brief=None, thread=None, history=(), **fields):
    profile = Profile(**{"name": "tool", "args": args, **fields})
    request = TurnRequest(prompt, Workspace(Path("/ws")), thread, brief=brief)
    return invocation_for(profile, request, folder=Path("/ws/sub"), session="S", history=history)


@given(chat_text, chat_text)
def test_chat_text_never_becomes_an_option(text, extra):
    templates = ("{task}", "{prompt}", "{extra_instructions}{task}", "{context_files}", "-{task}", "--{task}")
    call = invoke(text, *templates, brief=Brief(context_files=(extra,), extra_instructions=extra))
    assert len(call.args) == len(templates)
    assert not any(arg.startswith(("-", "@")) for arg in call.args)
    assert call.args[0] in (text, f" {text}")


@given(chat_text)
def test_chat_text_never_becomes_a_placeholder(text):
    call = invoke(text, "--ask={task}", "{prompt}", env={"TASK": "{task}"}, stdin_template="{task}")
    assert (call.args[0], call.env, call.stdin) == (f"--ask={text}", {"TASK": text}, text.encode())
    assert f"Task:\n{text}\n\n" in call.args[1]


def test_every_placeholder_is_filled():
    brief = Brief(mode="review", context_files=("a", "b"), extra_instructions="gently")
    prompt, *rest = invoke("fix", *(f"{{{name}}}" for name in PLACEHOLDERS), brief=brief).args
    assert rest == ["fix", "/ws/sub", "/ws", "S", "review", "a\nb", "a, b", "gently"]
    assert all(part in prompt for part in ("review", "/ws/sub", "fix", "- a\n- b", "gently"))


def test_json_and_unknown_names_survive():
    args = ('{"a": {"b": "{mode}"}}', '{{"a": "{mode}"}}', "{{task}}", "{tsak}")
    assert invoke("x", *args).args == ['{"a": {"b": "run"}}', '{"a": "run"}', "{task}", "{tsak}"]
    assert unknown_placeholders(Profile(name="tool", args=args)) == ["tsak"]


@pytest.mark.parametrize(
    ("args", "first", "second"),
    [
        (["-p"], ["--session-id", "S", "-p"], ["--resume", "S", "-p"]),
        (["-p", "--session-id={session_id}"], ["-p", "--session-id=S"], ["-p", "--resume=S"]),
    ],
)
def test_a_native_session_is_created_once(args, first, second):
    native = {"command": "/bin/claude", "session_mode": "native"}
    assert [invoke("x", *args, thread=thread, **native).args for thread in (None, "S")] == [first, second]


def test_old_history_gives_way_to_the_limit_of_an_argument():
    history = [Said("user", "x" * MAX_ARGUMENT), Said("assistant", "recent")]
    (task,) = invoke("now", "{task}", history=history).args
    assert "[assistant] recent" in task
    assert "xxx" not in task
