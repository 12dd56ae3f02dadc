"""`make test-voice`: synthesised speech through the real transcriber, worker process and Whisper model.

VOICE_MODEL names another size than the default. The model is downloaded into claw's own cache, once.
"""

import os
import re
import shutil
import time
import wave
from io import BytesIO

import pytest
import trio

from claw.attachments.voice import models, wire
from claw.config.settings import DEFAULT_WHISPER
from claw.config.values import whisper_model
from claw.core.files import Refusal
from claw.core.log import log
from claw.texts.voice import VoiceCauses
from tests.attachments.voice.rig import NO_HUB, hear, open_transcriber, refusal_of
from tests.fakes.transcription import open_transcription
from tests.processes import agents_of

pytestmark = pytest.mark.speech_model

MODEL = whisper_model(os.environ.get("VOICE_MODEL", DEFAULT_WHISPER))
TINY = "openai/whisper-tiny"
ENGLISH = [
    "Please fix the failing login test and run the whole suite again.",
    "The page loads very slowly when the user has many orders. Find out why.",
    "Do not delete any files. Tell me your plan first.",
    "Add a command that exports the report, and write a short note about it in the manual.",
    "Why does the server return an error when the password is empty?",
    "Rename this function so that its purpose is clear, and update every caller.",
    "Look at the last three commits and tell me which one broke the build.",
    "Yes, go ahead.",
]
CHINESE = [
    "请帮我看一下这个问题，然后告诉我是什么原因。",
    "今天下午我们要发布新的版本，请先运行所有的测试。",
    "这个页面打开的时候非常慢，我想知道为什么。",
    "不要删除任何文件，先把你的计划告诉我。",
    "用户不能登录，请检查一下数据库。",
    "请把这段代码写得简单一点。",
    "如果没有其他问题，我们明天早上再开始工作。",
    "我觉得这个方法不太好，你有没有更好的办法？",
]
MIXED = [
    "请帮我修改这个Python文件，然后提交一个pull request",
    "这个function有问题，请帮我写一个unit test",
    "我们的server今天非常慢，请告诉我是什么原因。",
    "请看一下这个database里面有没有重要的内容。",
]
HAN = r"[\u4e00-\u9fff]"


@pytest.fixture(scope="module")
def speaking():
    """Imported late, since `make test` collects this module without the extra."""
    if missing := [program for program in ("espeak-ng", "sox") if not shutil.which(program)]:
        pytest.fail(f"Install {' and '.join(missing)} first.", pytrace=False)
    from tests.attachments.voice import speaking

    return speaking


@pytest.fixture(autouse=True)
def _no_log():
    """It would be printed among the figures."""
    log.disable("claw")
    yield
    log.enable("claw")


@pytest.fixture
async def transcriber():
    async with open_transcriber({}, model=MODEL) as transcriber:
        yield transcriber


@pytest.fixture
def hello(speaking, tmp_path):
    return speaking.record(speaking.english("Hello, how are you today?"), "Ogg Opus", tmp_path / "hello")


@pytest.fixture
def empty_cache(tmp_path):
    return {"XDG_CACHE_HOME": str(tmp_path / "cache")}


def error_rate(said, heard):
    """Edits for each unit said: an English word or a Chinese character. Case and punctuation do not count."""
    import jiwer

    def units(texts):
        return [" ".join(re.findall(r"[a-z0-9']+|\w", text.lower())) for text in texts]

    return jiwer.wer(units(said), units(heard))


async def timed(transcriber, path, hint="en"):
    began = time.perf_counter()
    return await hear(transcriber, path, hint), time.perf_counter() - began


async def test_the_first_note_starts_the_worker(transcriber, hello):
    async with open_transcriber({}, model=MODEL) as earlier:
        await hear(earlier, hello)  # downloads the model, if need be
    text, seconds = await timed(transcriber, hello)
    [worker] = agents_of()
    print(
        f"\n{MODEL}, first note: {seconds:.1f} s; the worker holds {worker.memory_info().rss / 2**20:.0f} MiB"
    )
    assert error_rate(["Hello, how are you today?"], [text]) == 0


@pytest.mark.parametrize(
    ("name", "sentences", "hint", "bound"),
    [("English", ENGLISH, "zh", 0.08), ("Chinese", CHINESE, "en", 0.25), ("mixed", MIXED, "en", 0.25)],
    ids=["English", "Chinese", "mixed"],
)
async def test_the_error_rate(transcriber, speaking, hello, tmp_path, name, sentences, hint, bound):
    """Each sentence is in another format, and the chat's language is always the wrong one."""
    await hear(transcriber, hello)
    heard, spoken, taken = [], 0, 0
    for sentence, kind in zip(sentences, speaking.FORMATS, strict=False):
        samples = (speaking.english if name == "English" else speaking.chinese)(sentence)
        text, seconds = await timed(transcriber, speaking.record(samples, kind, tmp_path / "note"), hint)
        print(f"\n  {kind:10} {seconds:4.1f} s  {text}", end="")
        heard.append(text)
        spoken, taken = spoken + len(samples) / speaking.RATE, taken + seconds
    rate, unit = error_rate(sentences, heard), "word" if name == "English" else "character"
    count = len(heard)
    print(
        f"\n{name}: {unit} error rate {rate:.1%}; {taken / count:.1f} s for a note of {spoken / count:.1f} s"
    )
    assert rate <= bound
    assert [bool(re.search(HAN, text)) for text in heard] == [name != "English"] * count
    assert not set("請幫這個問題們為麼說試發後頁開時計劃沒辦") & set("".join(heard))  # Traditional script


async def test_a_long_note_is_heard_to_its_end(transcriber, speaking, hello, tmp_path):
    await hear(transcriber, hello)
    samples = speaking.english(said := " ".join(ENGLISH + ENGLISH[::-1]))
    text, seconds = await timed(transcriber, speaking.record(samples, "Ogg Opus", tmp_path / "note"))
    rate, spoken = error_rate([said], [text]), len(samples) / speaking.RATE
    print(f"\nlong English: word error rate {rate:.1%}; {seconds:.1f} s for a note of {spoken:.0f} s")
    assert rate <= 0.08


async def test_a_note_that_changes_language_is_not_translated(transcriber, speaking, tmp_path):
    import numpy

    parts = [speaking.english(" ".join(ENGLISH[:2])), speaking.silence(1.5), speaking.chinese(CHINESE[0])]
    text = await hear(transcriber, speaking.record(numpy.concatenate(parts), "Ogg Opus", tmp_path / "note"))
    assert "login test" in text and "问题" in text


async def test_silence_and_noise_are_nothing_heard(transcriber, speaking, tmp_path):
    import numpy

    hiss = numpy.random.default_rng(0).normal(0, 3000, 5 * speaking.RATE)
    hum = 8000 * numpy.sin(numpy.arange(len(hiss)) * 2 * numpy.pi * 220 / speaking.RATE)
    rumble = numpy.convolve(hiss, numpy.ones(50) / 10, "same")
    clicks = hiss * (numpy.arange(len(hiss)) % 7000 < 150) * 2
    for samples in (hiss * 0, hiss / 50, hiss, hum, rumble, clicks, hiss[:500]):
        for kind in ("Ogg Opus", "AMR"):
            path = speaking.record(samples.astype(numpy.int16), kind, tmp_path / "note")
            assert (await refusal_of(transcriber, path)).refusal is Refusal.NOTHING_HEARD


async def test_a_note_past_the_limit_is_refused(transcriber, speaking, tmp_path):
    path = speaking.record(speaking.silence(wire.MAX_MINUTES * 60 + 5), "AAC", tmp_path / "note")
    assert (await refusal_of(transcriber, path)).refusal is Refusal.VOICE_TOO_LONG


async def test_a_recording_that_was_cut_short_is_heard(transcriber, speaking, tmp_path):
    path = speaking.record(speaking.english(ENGLISH[1]), "WebM Opus", tmp_path / "note")
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert "very slowly" in await hear(transcriber, path)


async def test_wechats_silk_is_heard_however_it_ends(transcriber, speaking, tmp_path):
    path = speaking.record(speaking.english(ENGLISH[1]), "SILK", tmp_path / "note")
    whole = path.read_bytes()
    for content in (whole, whole[1:] + b"\xff\xff", whole[: len(whole) * 3 // 4]):
        path.write_bytes(content)
        assert "very slowly" in await hear(transcriber, path)
    path.write_bytes(b"\x02#!SILK_V3\xff\xff")
    assert "no sound" in (await refusal_of(transcriber, path)).detail


async def test_a_file_that_is_not_sound_opens_no_other(transcriber, speaking, tmp_path):
    decoy = speaking.record(speaking.english("This is private."), "MP3", tmp_path / "decoy.mp3")
    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    url = f"http://127.0.0.1:{listener.socket.getsockname()[1]}/a.mp3"
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n"
    files = [
        ("a.m3u8", playlist.format(decoy)),
        ("a.m3u8", playlist.format(url)),
        ("a.ffconcat", "ffconcat version 1.0\nfile decoy.mp3\n"),
        ("a.ogg", "OggS but no more"),
        ("a.mp3", ""),
    ]
    async with listener:
        for name, content in files:
            (tmp_path / name).write_text(content)
            assert (await refusal_of(transcriber, tmp_path / name)).detail == VoiceCauses.NOT_SOUND.english
        with trio.move_on_after(0.1) as nobody:
            await listener.accept()
    assert nobody.cancelled_caught


async def test_a_service_gets_every_format_in_a_form_that_it_reads(speaking, tmp_path):
    samples = speaking.english(ENGLISH[0])
    async with open_transcription() as fake, open_transcriber(base_url=fake.base_url) as transcriber:
        for kind in speaking.FORMATS:
            assert await hear(transcriber, speaking.record(samples, kind, tmp_path / "note")) == "hello"
    extensions = [call.name.removeprefix("voice.") for call in fake.calls]
    assert extensions == ["ogg", "wav", "wav", "webm", "mp4", "mp4", "wav", "mp3"]
    with wave.open(BytesIO(fake.calls[1].sound)) as file:
        assert file.getnframes() / file.getframerate() == pytest.approx(len(samples) / speaking.RATE, abs=0.3)


async def test_a_model_is_downloaded_once_and_then_needs_no_hub(hello, empty_cache, tmp_path):
    downloads = []
    for environ in (empty_cache, empty_cache | NO_HUB):
        async with open_transcriber(environ, model=TINY) as transcriber:
            assert (
                "how are you" in (await hear(transcriber, hello, "en", lambda: downloads.append(1))).lower()
            )
    assert downloads == [1]
    kept = sorted(path.name for path in (tmp_path / "cache/claw/whisper").iterdir())
    assert kept == [".lock", "openai--whisper-tiny"]


async def test_a_blocked_hub_names_the_ways_round(hello, empty_cache):
    async with open_transcriber(empty_cache | NO_HUB, model=TINY) as transcriber:
        detail = (await refusal_of(transcriber, hello)).detail
    assert "HF_ENDPOINT" in detail and "transcription.folder" in detail


async def test_a_folder_holds_a_model_in_either_form(hello, empty_cache, tmp_path):
    from huggingface_hub import snapshot_download

    async def hear_with(folder, listen=hear):
        async with open_transcriber(empty_cache | NO_HUB, folder=folder) as transcriber:
            return await listen(transcriber, hello)

    snapshot_download(TINY, local_dir=tmp_path / "published", allow_patterns=list(models.PUBLISHED_FILES))
    assert "how are you" in (await hear_with(tmp_path / "published")).lower()
    [converted] = (tmp_path / "cache/claw/whisper").glob("folder-*")
    assert "how are you" in (await hear_with(converted)).lower()
    os.truncate(converted / models.CONVERTED_WEIGHTS, 1000)
    os.truncate(tmp_path / "published" / models.PUBLISHED_WEIGHTS, 1000)
    for broken in (converted, tmp_path / "published", tmp_path):
        assert "damaged or is not Whisper" in (await hear_with(broken, refusal_of)).detail
