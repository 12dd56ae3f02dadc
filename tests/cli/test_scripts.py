import json
import os
import time
from io import BytesIO
from pathlib import Path
from unittest.mock import Mock

import pytest

from claw.attachments.outgoing import SCRIPT_GRACE, StagedCopies
from claw.cli import scripts
from claw.config.paths import Paths
from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.service.lifecycle import own
from claw.service.status import write_status
from claw.store.script_requests import ListedUsers
from claw.store.store import open_store
from tests.cli.rig import claw

BOT = {"token": "1:" + "a" * 35, "apiUrl": "http://127.0.0.1:9", "allowFrom": ["42"]}


@pytest.fixture
def paths(bare_environ, tmp_path, monkeypatch):
    """A claw with one bot, which is not running."""
    monkeypatch.chdir(tmp_path)
    paths = Paths.beside()
    paths.config.parent.mkdir(parents=True)
    paths.config.write_text(json.dumps({"channels": {"telegram": {"work": BOT}}}))
    return paths


def oldest(paths):
    with open_store(paths.store) as store:
        return store.script_requests.oldest_waiting(["telegram:work"])


def test_chats_are_listed_for_people_and_for_programs(paths):
    assert claw("chats").stdout.splitlines() == [
        "telegram:work/42  the owner's private chat (default)",
        "web/scripts       Scripts",
    ]
    assert json.loads(claw("chats", "--json").stdout)["chats"][0]["default"]


@pytest.mark.parametrize(
    ("words", "piped", "text"),
    [
        (["It", "is done"], "ignored", "It is done"),
        ([], b"\xef\xbb\xbf\x1b[31mred\x1b[0m\r\nbad \xff\r\n", "red\nbad \ufffd"),
        ([], "你好\r\n".encode("utf-16"), "你好"),
        (["Why?", "-"], "the log\n", "Why?\n\nthe log"),
        (["half \udcff"], None, "half ?"),
    ],
)
def test_the_text_comes_from_arguments_or_input(paths, words, piped, text):
    sent = claw("send", *words, typed=piped)
    assert (sent.exit_code, sent.stdout) == (0, "") and "not running" in sent.stderr
    assert oldest(paths).request.text == text


async def test_a_file_is_copied_at_once_and_only_once_and_outlives_the_sweep(paths):
    Path("a b.txt").write_text("first")
    for _ in range(2):
        assert claw("send", "--file", "a b.txt", "--id", "7").exit_code == 0
    Path("a b.txt").write_text("other")
    assert claw("send", "--file", "a b.txt", "--id", "7").exit_code == 2
    [copy] = paths.attachments.glob("out*/*/*")
    assert str(copy) == oldest(paths).request.files[0].path

    await StagedCopies(paths).delete_all_but([])  # claw starts before the request is in the store
    os.utime(copy.parent, (0, time.time() - 2 * SCRIPT_GRACE))
    with open_store(paths.store) as store:
        await StagedCopies(paths).delete_all_but(store.script_requests.files())
    assert copy.read_text() == "first"
    await StagedCopies(paths).delete_all_but([])
    assert not copy.exists()


@pytest.mark.parametrize(
    ("words", "status", "why"),
    [
        (["send"], 2, "nothing to send"),
        (["ask", " "], 2, "no prompt"),
        (["send", "--to", "work/43", "hi"], 2, "no such chat"),
        (["send", "--to", "", "hi"], 2, "begins with an account"),
        (["send", "--id", "", "hi"], 2, "An id must"),
        (["send", "--file", "good", "--file", "none"], 2, "No such file"),
        (["send", "--file", "."], 2, "not a plain file"),
        (["send", "--file", "empty"], 1, "is empty"),
        (["send", "--file", "~/.config/codex/clawmessenger-state.db"], 2, "own store"),
        (["send", "--config", "misspelt.json", "hi"], 1, "not been set up"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(paths, words, status, why):
    Path("good").write_text("words")
    Path("empty").touch()
    refused = claw(*words)
    assert refused.exit_code == status and why in refused.stderr
    assert not oldest(paths) and not list(paths.attachments.glob("*/*"))


def test_waiting_ends_when_claw_is_down_or_time_is_up_and_the_prompt_stays(paths, monkeypatch):
    assert claw("ask", "--timeout", "0", "--id", "7", "hi").exit_code == 7
    monkeypatch.setattr(scripts, "GIVE_UP_AFTER", 0)
    asked = claw("ask", "--wait", "--id", "7", "hi")
    assert (asked.exit_code, asked.stdout) == (3, "") and "still waits" in asked.stderr
    assert oldest(paths).request.text == "hi"


@pytest.mark.parametrize(
    ("ending", "status"),
    [("answered", 0), ("failed", 1), ("stopped", 4), ("refused", 5), ("expired", 5), ("unknown", 6)],
)
def test_waiting_exits_by_the_outcome_and_prints_only_an_answer(paths, ending, status):
    claw("ask", "--id", "7", "hi")
    asked = oldest(paths)
    with open_store(paths.store) as store:
        store.messages.record(message := Message(chat=asked.chat, ref=MessageRef(asked.id, "42", 0), text=""))
        store.messages.mark(asked.chat, message.ref, ending)
        store.script_requests.keep_answer(asked.id, "最后的话")
    waited = claw("ask", "--wait", "--id", "7", "hi")
    assert (waited.exit_code, waited.stdout) == (status, "" if status else "最后的话\n")
    assert ("最后的话" in waited.stderr) == bool(status)


def test_a_fault_outside_the_accounts_hinders_no_script(paths):
    content = json.loads(paths.config.read_text())
    paths.config.write_text(json.dumps(content | {"projects": {"a": "~/gone"}, "maxMessageAge": 86400}))
    assert "within 24 hours" in claw("ask", "hi").stderr and oldest(paths).request.text == "hi"
    assert "has not begun" in claw("ask", "--timeout", "0", "hi").stderr


@pytest.mark.parametrize("content", ["{", "", '{"channels": {"telegram": {"work": {"token": "x"}}}}'])
def test_accounts_that_cannot_be_read_are_those_that_claw_last_had(paths, content):
    with open_store(paths.store) as store:
        served = {"telegram:work": ListedUsers(("42",)), "feishu:a": ListedUsers(("7",), place=1)}
        store.script_requests.note_served(served)
    paths.config.write_text(content)
    assert "last had" in claw("send", "hi").stderr and oldest(paths).chat.peer == "42"


def test_nothing_is_left_in_silence_for_an_account_that_is_not_served(paths):
    with own(paths) as instance:
        write_status(paths, instance, {"state": "running"})
        assert "does not serve telegram:work" in claw("send", "first").stderr
    paths.config.write_text(paths.config.read_text().replace("1:aaa", "2:aaa"))
    for command in "send", "ask":
        refused = claw(command, "second")
        assert refused.exit_code == 1 and "earlier bot" in refused.stderr


@pytest.mark.parametrize("command", ["send", "ask"])
@pytest.mark.parametrize(("state", "owner"), [("running", "7"), ("starting", "42")])
def test_a_request_goes_by_the_users_in_force_while_the_file_waits(paths, command, state, owner):
    with open_store(paths.store) as store:
        store.script_requests.note_served({"telegram:work": ListedUsers(("7",))})
    with own(paths) as instance:
        write_status(paths, instance, {"state": state})
        done = claw(command, "backup failed")
    assert oldest(paths).chat.peer == owner
    assert ("claw reload" in done.stderr) == (state == "running")


def test_a_dash_between_words_is_text_unless_something_is_piped_in(monkeypatch):
    words = ["Build", "-", "done"]
    for is_terminal, piped, text in (
        (True, b"never read", "Build - done"),
        (False, b"", "Build - done"),
        (False, b"log", "Build\n\nlog\n\ndone"),
    ):
        monkeypatch.setattr("sys.stdin", Mock(isatty=Mock(return_value=is_terminal), buffer=BytesIO(piped)))
        assert scripts.read_text(words) == text
