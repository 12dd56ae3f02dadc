import ast
import json
import logging
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import claw
from claw.core.errors import ClawError
from claw.core.log import Public, log
from claw.core.turns import Failure
from claw.service import logs
from claw.service.logfile import readable
from claw.service.logs import REDACTED, open_logs

LOG_METHODS = {"trace", "debug", "info", "success", "warning", "error", "critical", "exception", "log"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new {folder}" / "claw.log"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run(path, body, *, terminal):
    """In a process of its own, where pytest's hooks are not in the way."""
    script = (
        "import logging, resource, sys, threading, warnings\nfrom pathlib import Path\n"
        "from claw.core.log import log\nfrom claw.service.logs import open_logs\n"
        f"with open_logs(Path(sys.argv[1]), 'info', terminal={terminal}):\n"
    ) + textwrap.indent(textwrap.dedent(body), "    ")
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)


def test_a_line_goes_to_a_private_file_and_to_the_terminal(path, capsys):
    with open_logs(path, "warn", terminal=True):
        log.info("too quiet")
        log.warning("turn ended", chat="a1b2c3", outcome=Failure.SILENT, ms=84, why=Public("no {answer}"))
    [line] = lines(path)
    assert (line["version"], line["level"], line["event"]) == (1, "warn", "turn ended")
    assert line["fields"] == {"chat": "a1b2c3", "outcome": "silent", "ms": 84, "why": "no {answer}"}
    assert readable(line).endswith(' WARN  turn ended chat=a1b2c3 outcome=silent ms=84 why="no {answer}"')
    assert capsys.readouterr().err == readable(line) + "\n"
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


async def test_a_line_is_in_the_file_when_the_call_returns(path):
    with open_logs(path, "info", terminal=False):
        log.info("routine")
        assert [line["event"] for line in lines(path)] == ["routine"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("token", "abc"),
        ("msg", "some words"),
        ("msg", "你好"),
        ("msg", "a" * 65),
        ("msg", "id\n"),
        ("thread", "https://im.example/x"),
        ("thread", b"abc"),
        ("thread", ["abc"]),
        ("error", ValueError("abc")),
        ("why", Public("cannot reach wss://im.example")),
        ("why", Public("cannot reach im.example/ws?token=abc")),
    ],
)
def test_a_field_that_could_carry_words_is_redacted(path, name, value):
    with open_logs(path, "info", terminal=False):
        log.info("event", **{name: value})
    assert lines(path)[0]["fields"] == {name: REDACTED}


def test_a_message_id_may_be_base64(path):
    with open_logs(path, "info", terminal=False):
        log.info("event", msg="msgR4/k+9vQz1LwA7bXo0c2Tg==")
    assert lines(path)[0]["fields"] == {"msg": "msgR4/k+9vQz1LwA7bXo0c2Tg=="}


def test_an_exception_leaves_its_types_and_places_only(path, capsys):
    def fail():
        raise ValueError("secret") from KeyError("secret")

    with pytest.raises(ClawError, match="bug") as caught, open_logs(path, "info", terminal=True):
        try:
            fail()
        except ValueError as error:
            error.add_note("secret")
            raise ExceptionGroup("secret", [error, OSError("secret")]) from None
    errors = lines(path)[0]["errors"]
    assert [f"{error['role']} {error['type']}" for error in errors] == [
        "raised ExceptionGroup",
        "member ValueError",
        "cause KeyError",
        "member OSError",
    ]
    assert errors[1]["at"][-1] == f"{__name__}:{fail.__code__.co_firstlineno + 1} in fail"
    assert "secret" not in path.read_text() + capsys.readouterr().err + str(caught.value)


def test_libraries_warnings_threads_and_finalizers_leave_no_text(path):
    body = """
        class Broken:
            def __del__(self):
                raise KeyError("secret")
        logging.getLogger("library").error("GET %s", "secret", exc_info=OSError("secret"))
        warnings.warn("secret")
        thread = threading.Thread(target=int, args=["secret"])
        thread.start()
        thread.join()
        Broken()
        sys.excepthook(EOFError, EOFError("secret"), None)
    """
    assert "secret" not in run(path, body, terminal=True).stderr + path.read_text()
    types = [line["errors"][0]["type"] if "errors" in line else line["event"] for line in lines(path)]
    assert types == ["OSError", "python warned", "ValueError", "KeyError", "EOFError"]


def test_the_hooks_are_given_back(path):
    before = sys.excepthook, sys.unraisablehook, list(logging.root.handlers)
    with open_logs(path, "info", terminal=False):
        pass
    assert (sys.excepthook, sys.unraisablehook, logging.root.handlers) == before


def test_a_full_disk_is_silent_and_logging_resumes_after_it(path):
    body = """
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        for _ in range(200):
            log.info("while full")
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        log.info("after")
    """
    assert run(path, body, terminal=False).stderr == ""
    assert len(lines(path)) < 200
    assert lines(path)[-1]["event"] == "after"


def test_rotation_is_bounded_and_spares_other_logs(path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_FILE_BYTES", 1000)
    path.parent.mkdir()
    neighbour = path.with_name("claw.work.log")
    neighbour.touch()
    with open_logs(path, "info", terminal=False):
        for number in range(100):
            log.info("event", number=number)
    files = set(path.parent.iterdir()) - {neighbour}
    assert neighbour.exists()
    assert len(files) == 1 + logs.OLD_FILES_KEPT
    assert all(file.stat().st_size <= 1000 and file.stat().st_mode & 0o777 == 0o600 for file in files)
    numbers = sorted(line["fields"]["number"] for file in files for line in lines(file))
    assert numbers == list(range(numbers[0], 100))


def test_a_log_that_cannot_be_opened_is_a_clear_error(tmp_path):
    with pytest.raises(ClawError, match="Cannot open the log"), open_logs(tmp_path, "info", terminal=False):
        pass


def loose_log_calls(source):
    if not re.search(r"\blog(ger)?\s*\.", source):  # parsing every file would be slow
        return
    for call in ast.walk(ast.parse(source)):
        match call:
            case ast.Call(func=ast.Attribute(attr=method, value=receiver)) if method in LOG_METHODS:
                if ast.unparse(receiver).partition(".")[0] not in ("log", "logger"):
                    continue
                match call.args[method == "log" :]:
                    case [ast.Constant(value=str(phrase))] if not set(phrase) & set("{}"):
                        pass
                    case _:
                        yield call.lineno


def test_the_check_of_phrases_catches_loose_ones():
    source = "log.info(f'{x}')\nlog.error('a {x}', x=x)\nlog.bind(a=1).debug(x)\nlog.log(n, x)\nlog.info('')"
    assert sorted(loose_log_calls(source)) == [1, 2, 3, 4]


def test_every_phrase_in_claw_is_a_literal_without_braces():
    files = Path(claw.__file__).parent.rglob("*.py")
    assert [f"{file}:{number}" for file in files for number in loose_log_calls(file.read_text())] == []
