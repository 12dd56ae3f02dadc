"""Telling a sound file's format from its first bytes.

A transcription service goes by the extension of the name that it is given, and a voice note may have none.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_HEAD_BYTES = 12
_ID3_HEADER_BYTES = 10


class SoundFormat(NamedTuple):
    """How a file of one format is labelled in an upload."""

    extension: str
    media_type: str
    is_common: bool = True  # OpenAI's own service reads it


WAV = SoundFormat("wav", "audio/wav")
SILK = SoundFormat("silk", "audio/silk", is_common=False)  # WeChat's
_MP3 = SoundFormat("mp3", "audio/mpeg")
_SIGNATURES = {
    rb"OggS": SoundFormat("ogg", "audio/ogg"),
    rb"\x1a\x45\xdf\xa3": SoundFormat("webm", "audio/webm"),
    rb"....ftyp3g": SoundFormat("3gp", "audio/3gpp", is_common=False),
    rb"....ftypM4A": SoundFormat("m4a", "audio/mp4"),
    rb"....ftyp": SoundFormat("mp4", "audio/mp4"),
    rb"RIFF....WAVE": WAV,
    rb"fLaC": SoundFormat("flac", "audio/flac"),
    rb"#!AMR": SoundFormat("amr", "audio/amr", is_common=False),
    rb"\x02?#!SILK_V3": SILK,
    rb"\xff[\xf0\xf1\xf8\xf9]": SoundFormat("aac", "audio/aac", is_common=False),
    rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": _MP3,
}


def read_format(path: Path) -> SoundFormat | None:
    """None if the file is no sound that claw knows, or cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        if not (head := file.read(_HEAD_BYTES)).startswith(b"ID3"):
            return _format_of(head)
        # A tag can precede AAC as well as MP3. Its size has seven bits in each of four bytes.
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:_ID3_HEADER_BYTES])))
        file.seek(_ID3_HEADER_BYTES + size)
        return _format_of(file.read(_HEAD_BYTES)) or _MP3
    return None


def _format_of(head: bytes) -> SoundFormat | None:
    return next((each for start, each in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
