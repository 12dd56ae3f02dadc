"""Turning voice notes into text, on this machine or at the service that the settings name."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from claw.config.settings import TranscriptionSettings

if TYPE_CHECKING:
    from claw.attachments.voice.speech import SpeechToText


class VoiceTranscriber:
    """The `Transcriber` of a running claw, while `serve` runs. It imports the real one at the first note."""

    def __init__(self, settings: TranscriptionSettings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ
        self._speech: SpeechToText | None = None
        self._needed = trio.Event()

    def reconfigure(self, settings: TranscriptionSettings) -> None:
        self._settings = settings
        if self._speech:
            self._speech.settings = settings

    async def transcribe(self, path: Path, language: str, on_download: Callable[[], None]) -> str:
        if self._speech is None:
            await trio.to_thread.run_sync(import_module, "claw.attachments.voice.speech")  # it takes a while
        return await self._loaded().transcribe(path, "zh" if language == "zh" else "en", on_download)

    async def serve(self) -> None:
        await self._needed.wait()
        await self._loaded().worker.serve()

    def _loaded(self) -> "SpeechToText":
        from claw.attachments.voice.speech import SpeechToText

        if self._speech is None:
            self._speech = SpeechToText(self._settings, self._environ)
            self._needed.set()
        return self._speech
