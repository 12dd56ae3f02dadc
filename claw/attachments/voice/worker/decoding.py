"""Decoding an untrusted sound file, with the FFmpeg libraries that PyAV brings.

A sound is the bytes of its 16-bit mono samples, at the rate that Whisper takes.
"""

import wave
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av

from claw.attachments.voice.wire import MAX_MINUTES, Problem, WorkerError

SAMPLE_RATE = 16_000
SAMPLE_BYTES = 2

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
            av.open(file, "r", container_options=_RESTRICTIONS, metadata_errors="ignore") as container,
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
    with wave.open(str(target), "wb") as file:
        file.setparams((1, SAMPLE_BYTES, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(sound)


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
