"""Transcribing one voice note, by whichever means the settings choose."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import trio

from claw.attachments.voice import service, wire
from claw.attachments.voice.failures import VoiceError
from claw.attachments.voice.formats import WAV, read_format
from claw.attachments.voice.process import WorkerProcess
from claw.config.settings import TranscriptionSettings
from claw.core.files import FileRefused, Refusal
from claw.core.log import Public, log
from claw.texts import Language
from claw.texts.voice import VoiceCauses

MAX_NOTES = 16  # that wait or run, in all chats


class SpeechToText:
    """A `Transcriber`. Its `worker` must be served."""

    def __init__(self, settings: TranscriptionSettings, environ: Mapping[str, str]) -> None:
        self.worker = WorkerProcess(environ, MAX_NOTES)
        self.settings = settings
        self._notes = 0

    async def transcribe(self, path: Path, language: Language, on_download: Callable[[], None]) -> str:
        began = trio.current_time()
        self._notes += 1
        try:
            if self._notes > MAX_NOTES:
                raise VoiceError(VoiceCauses.BUSY)
            if self.settings.base_url:
                text = await self._ask_service(path)
            else:
                request = wire.Transcribe(str(path), language, self.settings.local_model)
                text = await self.worker.ask(request, on_download)
        except VoiceError as error:
            log.warning("voice note not transcribed", cause=Public(error.cause.english))  # without its values
            raise error.refused(language) from None
        finally:
            self._notes -= 1
        log.info("voice note transcribed", ms=round((trio.current_time() - began) * 1000))
        if not any(map(str.isalnum, text)):
            raise FileRefused(Refusal.NOTHING_HEARD)
        return text.strip()

    async def _ask_service(self, path: Path) -> str:
        """A format that few services read goes as WAV, or else as it is if the `voice` extra is missing."""
        sound_format = await trio.to_thread.run_sync(read_format, path)
        if sound_format is None:
            raise VoiceError(VoiceCauses.NOT_SOUND)
        if not sound_format.is_common:
            # Beside the note, because agents may write in /tmp.
            with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as folder:
                if await self._convert(path, converted := Path(folder, "voice.wav")):
                    return await service.transcribe(self.settings, converted, WAV)
        return await service.transcribe(self.settings, path, sound_format)

    async def _convert(self, path: Path, target: Path) -> bool:
        try:
            await self.worker.ask(wire.Convert(str(path), str(target)), lambda: None)
        except VoiceError as error:
            if error.refusal is not Refusal.NO_TRANSCRIBER:
                raise
            return False
        return True
