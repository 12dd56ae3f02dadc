"""One call to an OpenAI-compatible transcription service.

What a service says about an error is never passed on, since it may quote the key.
"""

from http import HTTPStatus
from importlib import import_module
from pathlib import Path

import msgspec
import trio

from claw.attachments.voice.failures import VoiceError
from claw.attachments.voice.formats import SoundFormat
from claw.attachments.voice.install import install_command
from claw.config.settings import TranscriptionSettings
from claw.core.files import Refusal
from claw.net.errors import NetError
from claw.texts.voice import VoiceCauses

TIMEOUT = 300.0  # seconds, for the upload and the reply together
MAX_REPLY = 2**20  # bytes

_CAUSES = {
    401: VoiceCauses.KEY_REFUSED,
    403: VoiceCauses.KEY_REFUSED,
    404: VoiceCauses.NOT_FOUND,
    405: VoiceCauses.NOT_FOUND,
    429: VoiceCauses.RATE_LIMITED,
}


class _Transcript(msgspec.Struct):
    """The service's reply."""

    text: str


async def transcribe(settings: TranscriptionSettings, path: Path, sound_format: SoundFormat) -> str:
    """The service's text, which may be empty. Raises `VoiceError`."""
    try:
        with trio.fail_after(TIMEOUT):
            status, body = await _post(settings, await trio.Path(path).read_bytes(), sound_format)
    except trio.TooSlowError:
        raise VoiceError(VoiceCauses.SERVICE_TOO_SLOW, seconds=round(TIMEOUT)) from None
    except NetError as error:
        raise VoiceError(VoiceCauses.UNREACHABLE, reason=error) from None
    if status != HTTPStatus.OK:
        raise await _failure(status, sound_format)
    try:
        return msgspec.json.decode(body, type=_Transcript).text
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise VoiceError(VoiceCauses.NOT_A_TRANSCRIPT) from None


async def _post(settings: TranscriptionSettings, sound: bytes, kind: SoundFormat) -> tuple[int, bytes]:
    """No language is named, since a service would translate a note in any other."""
    await trio.to_thread.run_sync(import_module, "claw.net.http")  # a claw with only a web chat has none yet
    from claw.net.http import request

    response = await request(
        "POST",
        f"{settings.base_url}/audio/transcriptions",
        headers={"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {},
        form={"model": settings.model, "response_format": "json"},
        files={"file": (f"voice.{kind.extension}", sound, kind.media_type)},
        timeout=float("inf"),
        max_bytes=MAX_REPLY,
    )
    return response.status, response.body


async def _failure(status: int, sound_format: SoundFormat) -> VoiceError:
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return VoiceError(VoiceCauses.TOO_LARGE, Refusal.VOICE_TOO_LONG)
    if status not in (400, 415, 422):
        return VoiceError(_CAUSES.get(status, VoiceCauses.SERVICE_FAILED), status=status)
    if sound_format.is_common:
        return VoiceError(VoiceCauses.REQUEST_REFUSED, status=status)
    command = await trio.to_thread.run_sync(install_command)
    return VoiceError(VoiceCauses.FORMAT_REFUSED, format=sound_format.extension.upper(), command=command)
