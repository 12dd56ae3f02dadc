"""Turning voice notes into text."""

from collections.abc import Callable
from pathlib import Path

from claw.core.files import FileRefused, Refusal


class VoiceTranscriber:
    """The `Transcriber` of a running claw."""

    async def transcribe(self, path: Path, language: str, on_download: Callable[[], None]) -> str:
        raise FileRefused(Refusal.NO_TRANSCRIBER)
