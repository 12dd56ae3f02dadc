"""The life of the speech worker, with a real process that stands in for it."""

import json
import subprocess
import sys

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from claw.attachments.voice import process, speech
from claw.attachments.voice.install import install_command
from claw.attachments.voice.wire import Problem
from claw.core.files import Refusal
from claw.texts import Phrase, Say
from claw.texts.voice import VoiceCauses
from tests.attachments.voice.rig import NO_HUB, hear, open_transcriber, refusal_of, until, without_the_extra
from tests.processes import is_alive, kill, with_pid

PID = "done(os.getpid())"


async def worker_at(path):
    await until(path.with_suffix(".pid").exists)
    return with_pid(int(path.with_suffix(".pid").read_text()))


def release(path):
    path.with_suffix(".go").touch()


async def test_one_worker_serves_note_after_note_and_exits_when_idle(note, monkeypatch):
    async with open_transcriber() as transcriber:
        first = await hear(transcriber, note(PID))
        worker = with_pid(int(first))
        monkeypatch.setattr(process, "IDLE_AFTER", 0.01)
        assert await hear(transcriber, note(PID)) == first
        await until(lambda: not is_alive(worker))
        assert await hear(transcriber, note(PID)) != first


async def test_the_worker_gets_the_model_and_the_hint_but_no_secret(note):
    environ = NO_HUB | {"CLAW_TOKEN": "a", "OPENAI_API_KEY": "b", "https_proxy": "http://127.0.0.1:9"}
    async with open_transcriber(environ, model="owner/name") as transcriber:
        text = await hear(transcriber, note("done(json.dumps([request, list(os.environ)]))"), "zh")
    request, variables = json.loads(text)
    assert (request["model"], request["language"]) == ("owner/name", "zh")
    assert environ.keys() & variables == {"HF_ENDPOINT", "https_proxy"}


async def test_cancelling_kills_the_worker_and_the_next_note_gets_another(note):
    async with open_transcriber() as transcriber:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(hear, transcriber, stuck := note("hang()"))
            worker = await worker_at(stuck)
            nursery.cancel_scope.cancel()
        await until(lambda: not is_alive(worker))
        assert await hear(transcriber, note("done('next')")) == "next"


async def test_notes_wait_in_a_bounded_line_which_one_can_leave(note, monkeypatch):
    monkeypatch.setattr(speech, "MAX_NOTES", 3)
    heard, leaving = [], trio.CancelScope()

    async def listen(path, scope):
        with scope:
            heard.append(await hear(transcriber, path))

    async with open_transcriber() as transcriber, trio.open_nursery() as nursery:
        nursery.start_soon(listen, first := note(f"hang(); {PID}"), trio.CancelScope())
        worker = await worker_at(first)
        nursery.start_soon(listen, note("os._exit(1)"), leaving)
        nursery.start_soon(listen, note(PID), trio.CancelScope())
        await wait_all_tasks_blocked()
        assert (await refusal_of(transcriber, note(PID))).detail == VoiceCauses.BUSY.english
        leaving.cancel()
        await wait_all_tasks_blocked()
        assert not heard
        release(first)
    assert heard == [str(worker.pid)] * 2


@pytest.mark.parametrize(
    "code",
    [
        "os.kill(os.getpid(), 9)",
        "raise MemoryError",
        "print('not JSON', flush=True); hang()",
        "report('Done', text=7); hang()",
        "print('x' * 2**21, end='', flush=True); hang()",
    ],
)
async def test_a_worker_that_breaks_fails_only_its_own_note(note, code):
    async with open_transcriber() as transcriber:
        refused = await refusal_of(transcriber, note(code))
        assert (refused.refusal, refused.detail) == (
            Refusal.TRANSCRIPTION_FAILED,
            VoiceCauses.CRASHED.english,
        )
        assert await hear(transcriber, note("print('x' * 2**20, file=sys.stderr); done('next')")) == "next"


async def test_a_worker_that_was_killed_while_idle_fails_no_note(note):
    async with open_transcriber() as transcriber:
        worker = with_pid(int(await hear(transcriber, note(PID))))
        kill([worker])
        await until(lambda: with_pid(worker.pid) is None)
        assert await hear(transcriber, note("done('next')")) == "next"


@pytest.mark.parametrize(
    ("limit", "step", "cause"),
    [
        ("DECODE_TIMEOUT", "pass", VoiceCauses.TOO_SLOW),
        ("DOWNLOAD_TIMEOUT", "report('Loading', downloads=True)", VoiceCauses.NO_DOWNLOAD),
        ("LOAD_TIMEOUT", "report('Loading', downloads=False)", VoiceCauses.TOO_SLOW),
        ("LISTEN_TIMEOUT", "report('Listening', seconds=0.01)", VoiceCauses.TOO_SLOW),
    ],
)
async def test_each_step_has_a_time_limit(note, monkeypatch, limit, step, cause):
    async with open_transcriber() as transcriber:
        worker = with_pid(int(await hear(transcriber, note(PID))))
        monkeypatch.setattr(process, limit, 0.05)
        assert (await refusal_of(transcriber, note(f"{step}; hang()"))).detail == cause.english
        await until(lambda: not is_alive(worker))


async def test_every_note_that_waits_for_a_download_is_told_once(note):
    told = []
    async with open_transcriber() as transcriber:
        async with trio.open_nursery() as nursery:
            first = note("report('Loading', downloads=True); hang(); report('Listening', seconds=1); done(1)")
            nursery.start_soon(hear, transcriber, first, "en", lambda: told.append("first"))
            await until(lambda: told)
            nursery.start_soon(hear, transcriber, note(PID), "en", lambda: told.append("second"))
            await wait_all_tasks_blocked()
            release(first)
        later = note("report('Loading', downloads=False); done(1)")
        await hear(transcriber, later, "en", lambda: told.append("later"))
    assert told == ["first", "second"]


@pytest.mark.parametrize("text", ["", " ", "...", "。♪"])
async def test_a_text_without_words_is_nothing_heard(note, text):
    async with open_transcriber() as transcriber:
        assert (await refusal_of(transcriber, note(f"done({text!a})"))).refusal is Refusal.NOTHING_HEARD


async def test_every_problem_is_explained_in_the_chats_language(note):
    special = {Problem.NOT_INSTALLED: Refusal.NO_TRANSCRIBER, Problem.TOO_LONG: Refusal.VOICE_TOO_LONG}
    async with open_transcriber() as transcriber:
        for problem in Problem:
            refused = await refusal_of(transcriber, note(f"report('Failed', problem='{problem}')"), "zh")
            assert refused.refusal is special.get(problem, Refusal.TRANSCRIPTION_FAILED)
            assert refused.detail.startswith(getattr(VoiceCauses, problem.name).chinese.partition("{")[0])


def test_both_languages_of_a_cause_take_the_same_values():
    for cause in vars(VoiceCauses).values():
        if isinstance(cause, Phrase):
            english, chinese = ({part.partition("}")[0] for part in text.split("{")[1:]} for text in cause)
            assert english == chinese


async def test_the_real_worker_says_how_to_install_the_extra_and_notices_when_it_changes(tmp_path):
    async with open_transcriber(without_the_extra(tmp_path)) as transcriber:
        refused = await refusal_of(transcriber, tmp_path / "note")
        reply = Say[refused.refusal.name].text("en", detail=f" ({refused.detail})")
        assert f"`{install_command()}`" in reply and "`transcription`" in reply
        without_the_extra(tmp_path, "ImportError('a library is for another processor')")
        assert "do not load" in (await refusal_of(transcriber, tmp_path / "note")).detail


async def test_shutting_down_ends_an_idle_worker(note):
    async with open_transcriber() as transcriber:
        worker = with_pid(int(await hear(transcriber, note(PID))))
    assert not is_alive(worker)


HOST = """
import os, sys, trio
from pathlib import Path
from claw.attachments.transcriber import VoiceTranscriber
from claw.config.settings import TranscriptionSettings

async def main():
    transcriber = VoiceTranscriber(TranscriptionSettings(), os.environ)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(transcriber.serve)
        await trio.testing.wait_all_tasks_blocked()
        assert "claw.attachments.voice" not in sys.modules
        from claw.attachments.voice import process
        process.WORKER = sys.argv[3:]
        await transcriber.transcribe(Path(sys.argv[1]), "en", print)
        assert not {"numpy", "av", "httpx", "claw.attachments.voice.worker"} & sys.modules.keys()
        await transcriber.transcribe(Path(sys.argv[2]), "en", print)

import trio.testing
trio.run(main)
"""


async def test_claw_imports_nothing_heavy_and_a_busy_worker_dies_with_it(note):
    stuck = note("hang()")
    command = [sys.executable, "-c", HOST, note(PID), stuck, *process.WORKER]
    host = await trio.lowlevel.open_process(command, stdin=subprocess.DEVNULL)
    try:
        worker = await worker_at(stuck)
    finally:
        host.kill()
        await host.wait()
    await until(lambda: not is_alive(worker))
