import pytest

from claw.attachments.voice import models
from claw.attachments.voice.install import install_command
from claw.cli.doctor import voice


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def fill(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).touch()


async def test_without_the_extra_only_a_chosen_model_is_warned_about(check, monkeypatch):
    monkeypatch.setattr(voice, "is_installed", lambda: False)
    line = await check("voice")
    assert line.startswith("skip") and line.endswith(install_command())
    assert (await check("voice", transcription={"model": "base"})).startswith("warn")
    line = await check(
        "voice", transcription={"baseUrl": "http://127.0.0.1:9", "model": "m", "apiKey": "hush"}
    )
    assert line.startswith("ok") and "hush" not in line


async def test_it_says_whether_the_model_is_still_to_be_downloaded(check, monkeypatch):
    monkeypatch.setattr(voice, "is_installed", lambda: True)
    line = await check("voice")
    assert line.startswith("ok") and "HF_ENDPOINT" in line
    fill(models.converted_folder("openai/whisper-small"), models.CONVERTED_FILES)
    assert (await check("voice")).endswith("with openai/whisper-small.")


async def test_a_folder_must_hold_a_model(check, monkeypatch, tmp_path):
    monkeypatch.setattr(voice, "is_installed", lambda: True)
    line = await check("voice", transcription={"folder": str(tmp_path)})
    assert line.startswith("FAIL") and "model.safetensors" in line
    fill(tmp_path, models.PUBLISHED_FILES)
    assert (await check("voice", transcription={"folder": str(tmp_path)})).endswith(f"with {tmp_path}.")
