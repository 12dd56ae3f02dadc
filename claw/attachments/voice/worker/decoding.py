"""Decoding an untrusted sound file, with the FFmpeg libraries that PyAV brings, and a SILK decoder.

A sound is the bytes of its 16-bit mono samples, at the rate that Whisper takes.
"""

import io
import wave
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import av

from claw.attachments.voice.formats import SILK, read_format
from claw.attachments.voice.wire import MAX_MINUTES, Problem, WorkerError

SAMPLE_RATE = 16_000
SAMPLE_BYTES = 2

_SILK_HEADER = b"#!SILK_V3"
_SILK_RATE = 24_000
_SILK_PACKETS_PER_SECOND = 50
_MAX_SILK_PACKET = 960  # bytes; the decoder refuses a longer one

_CODECS = (
    *("opus", "libopus", "vorbis", "aac", "amrnb", "amrwb", "libopencore_amrnb", "libopencore_amrwb"),
    *("mp3", "mp3float", "flac", "alac", "pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le"),
    *("pcm_alaw", "pcm_mulaw"),
)
# FFmpeg also reads playlists and scripts, which name other files and URLs. So it gets an open file, may open
# nothing itself, and may use only these readers. A video's pictures are never decoded.
_RESTRICTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "ogg,matroska,mov,aac,amr,wav,mp3,flac",
    "codec_whitelist": ",".join(_CODECS),
}


def decode(path: Path) -> bytes:
    """The first sound track of a file. Raises `WorkerError`."""
    sound = bytearray()
    try:
        # By descriptor, so that FFmpeg sees no name and goes by the content alone.
        with (
            path.open("rb") as named,
            open(named.fileno(), "rb", closefd=False) as file,
            av.open(
                _silk_as_wav(path.read_bytes()) if read_format(path) == SILK else file,
                "r",
                container_options=_RESTRICTIONS,
                metadata_errors="ignore",
            ) as container,
        ):
            for samples in _resampled(_frames(container)):
                sound += samples
                if seconds_of(sound) > MAX_MINUTES * 60:  # counted here, since a header can claim any length
                    raise WorkerError(Problem.TOO_LONG)
    except (av.FFmpegError, OSError, ValueError):
        raise WorkerError(Problem.NOT_SOUND) from None
    if not sound:
        raise WorkerError(Problem.NOT_SOUND)
    return bytes(sound)


def seconds_of(sound: bytes | bytearray) -> float:
    return len(sound) / SAMPLE_BYTES / SAMPLE_RATE


def write_wav(sound: bytes, target: Path) -> None:
    _write_wav(sound, SAMPLE_RATE, str(target))


def _write_wav(samples: bytes, rate: int, target: str | IO[bytes]) -> None:
    with wave.open(target, "wb") as file:
        file.setparams((1, SAMPLE_BYTES, rate, 0, "NONE", ""))
        file.writeframes(samples)


def _silk_as_wav(content: bytes) -> IO[bytes]:
    """All that can be decoded. Each packet follows its length, which the decoder would take on trust."""
    import pysilk  # here, so that an extra that was installed without it still reads the other formats

    start, packets = content.index(_SILK_HEADER), 0
    end = start + len(_SILK_HEADER)
    while 0 < (size := int.from_bytes(content[end : end + 2], "little")) <= _MAX_SILK_PACKET:
        if end + 2 + size > len(content):
            break
        end, packets = end + 2 + size, packets + 1
    if packets > MAX_MINUTES * 60 * _SILK_PACKETS_PER_SECOND:
        raise WorkerError(Problem.TOO_LONG)
    samples, wav = io.BytesIO(), io.BytesIO()
    with suppress(pysilk.SilkError):
        pysilk.decode(io.BytesIO(content[start:end]), samples, _SILK_RATE)
    _write_wav(samples.getvalue(), _SILK_RATE, wav)
    wav.seek(0)
    return wav


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    """All that can be decoded. A recording may be cut short, and FFmpeg refuses AMR's packets of silence."""
    track = next(iter(container.streams.audio), None)
    if track is None or track.codec_context is None or track.codec_context.name not in _CODECS:
        return
    with suppress(av.FFmpegError):
        for packet in container.demux(track):
            with suppress(av.FFmpegError):
                yield from packet.decode()


def _resampled(frames: Iterator[av.AudioFrame]) -> Iterator[bytes]:
    resampler = av.AudioResampler(format="s16", layout="mono", rate=SAMPLE_RATE)
    for frame in frames:
        frame.pts = None  # a browser's timestamps have gaps
        yield from (each.to_ndarray().tobytes() for each in resampler.resample(frame))
    yield from (each.to_ndarray().tobytes() for each in resampler.resample(None))
