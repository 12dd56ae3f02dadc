"""Transcription by an OpenAI-compatible service, against a fake one."""

import pytest
import trio

from claw.attachments.voice import service
from claw.attachments.voice.install import install_command
from claw.core.files import Refusal
from claw.core.log import log
from tests.attachments.voice.rig import hear, open_transcriber, refusal_of, until, without_the_extra
from tests.fakes.transcription import open_transcription

KEY = "sk-hush"
ID3 = b"ID3\4\0\0\0\0\1\2" + bytes(130)


@pytest.fixture
async def fake():
    async with open_transcription() as fake:
        yield fake


@pytest.fixture
async def transcriber(fake, tmp_path):
    settings = {"base_url": fake.base_url, "model": "whisper-1", "api_key": KEY}
    async with open_transcriber(without_the_extra(tmp_path), **settings) as transcriber:
        yield transcriber


@pytest.fixture
def sound(tmp_path):
    def write(content=b"OggS and so on"):
        (path := tmp_path / "voice").write_bytes(content)
        return path

    return write


@pytest.fixture
def logged():
    lines = []
    sink = log.add(lambda line: lines.append(f"{line.record['message']} {line.record['extra']}"))
    yield lines
    log.remove(sink)


async def test_the_note_goes_with_the_model_and_the_key_but_no_language(fake, transcriber, sound, logged):
    fake.text = " 修复登录测试 "
    assert await hear(transcriber, sound(), "en") == "修复登录测试"
    [call] = fake.calls
    assert (call.authorization, call.sound) == (b"Bearer sk-hush", b"OggS and so on")
    assert call.form == {"model": "whisper-1", "response_format": "json"}
    assert logged and "登录" not in str(logged)


async def test_a_service_may_need_no_key(fake, sound):
    async with open_transcriber(base_url=fake.base_url, model="m") as transcriber:
        assert await hear(transcriber, sound()) == "hello"
    assert fake.calls[0].authorization is None


@pytest.mark.parametrize(
    ("head", "extension"),
    [
        (b"OggS\0\2", "ogg"),
        (b"\x1a\x45\xdf\xa3\x9f", "webm"),
        (b"\0\0\0\nftypisom", "mp4"),
        (b"\0\0\0\x1cftypM4A ", "m4a"),
        (b"RIFF\n\0\0\0WAVE", "wav"),
        (b"fLaC", "flac"),
        (b"\xff\xfb\x90", "mp3"),
        (ID3 + b"\xff\xf3", "mp3"),
    ],
)
async def test_the_extension_comes_from_the_content(fake, transcriber, sound, head, extension):
    assert await hear(transcriber, sound(head + bytes(50))) == "hello"
    assert fake.calls[0].name == f"voice.{extension}"


@pytest.mark.parametrize("content", [b"", b"#EXTM3U\n", b"my diary"])
async def test_what_is_not_sound_is_not_uploaded(fake, transcriber, sound, content):
    assert "no sound" in (await refusal_of(transcriber, sound(content))).detail
    assert not fake.calls


@pytest.mark.parametrize(
    ("head", "name"),
    [(b"#!AMR\n", "AMR"), (b"\xff\xf1", "AAC"), (ID3 + b"\xff\xf9", "AAC"), (b"\x02#!SILK_V3", "SILK")],
)
async def test_without_the_extra_a_rare_format_is_tried_as_it_is(fake, transcriber, sound, head, name):
    detail = (await refusal_of(transcriber, sound(head))).detail
    assert f"refused {name}" in detail and install_command() in detail
    fake.reply = (200, b'{"text": "some services read it"}')
    assert await hear(transcriber, sound(head)) == "some services read it"


async def test_with_the_extra_a_rare_format_goes_as_wav(fake, transcriber, note):
    path = note("#!AMR\nPath(request['target']).write_bytes(b'RIFF'); done('')")
    before = set(path.parent.iterdir())
    assert await hear(transcriber, path) == "hello"
    assert (fake.calls[0].name, fake.calls[0].sound) == ("voice.wav", b"RIFF")
    assert set(path.parent.iterdir()) == before


@pytest.mark.parametrize(
    ("status", "body", "says"),
    [
        (401, b'{"error": {"message": "Incorrect API key: sk-hush"}}', "refused the key"),
        (404, b"", "check `baseUrl` and `model`"),
        (400, b"sk-hush", "refused the sound or the model"),
        (413, b"", "refused its size"),
        (429, b"", "quota"),
        (302, b"", "HTTP 302"),
        (503, b"", "HTTP 503"),
        (200, b"<html>", "not a transcript"),
        (200, b'{"text": null}', "not a transcript"),
        (200, b'{"text": "\xff"}', "not a transcript"),
        (200, b"[]", "not a transcript"),
        pytest.param(200, bytes(2**21), "larger than", id="huge"),
    ],
)
async def test_a_failure_names_its_cause_and_no_secret(fake, transcriber, sound, logged, status, body, says):
    fake.reply = (status, body)
    refused = await refusal_of(transcriber, sound())
    assert refused.refusal is (Refusal.VOICE_TOO_LONG if status == 413 else Refusal.TRANSCRIPTION_FAILED)
    assert says in refused.detail
    assert logged
    assert not any(secret in f"{logged} {refused.detail}" for secret in (KEY, "127.0.0.1"))


async def test_an_empty_transcript_is_nothing_heard(fake, transcriber, sound):
    fake.text = ""
    assert (await refusal_of(transcriber, sound())).refusal is Refusal.NOTHING_HEARD


async def test_a_silent_service_times_out(fake, transcriber, sound, monkeypatch):
    monkeypatch.setattr(service, "TIMEOUT", 0.05)
    fake.hangs = True
    assert "没有响应" in (await refusal_of(transcriber, sound(), "zh")).detail


async def test_a_slow_call_holds_up_no_other_and_can_be_cancelled(fake, transcriber, sound):
    fake.hangs = True
    async with trio.open_nursery() as nursery:
        nursery.start_soon(hear, transcriber, path := sound())
        await until(lambda: fake.calls)
        fake.hangs = False
        assert await hear(transcriber, path) == "hello"
        nursery.cancel_scope.cancel()


async def test_a_service_that_is_down_is_reported(sound):
    async with open_transcriber(base_url="http://127.0.0.1:9/v1", model="m") as transcriber:
        assert "the connection was refused" in (await refusal_of(transcriber, sound())).detail
