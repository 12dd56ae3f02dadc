"""Synthesised speech, and the files that each chat app would make of it. It needs `make test-voice`."""

import io
import re
import subprocess
import wave
from functools import cache

import av
import numpy
import pysilk
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

RATE = 22_050  # of both synthesisers
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}

# The container, the codec, its sample rate and bit rate, and the container's options
FORMATS = {
    "Ogg Opus": ("ogg", "libopus", 48_000, 32_000, {}),  # Telegram and Feishu
    "AAC": ("adts", "aac", 16_000, 32_000, {}),  # RongCloud
    "AMR": None,  # RongCloud's older apps; PyAV has no encoder for it
    "WebM Opus": ("webm", "libopus", 48_000, 64_000, {"live": "1"}),  # Chrome and Firefox
    "MP4 AAC": ("mp4", "aac", 48_000, 96_000, FRAGMENTED),  # Safari
    "video note": ("mp4", "aac", 44_100, 64_000, {}),  # Telegram
    "WAV": ("wav", "pcm_s16le", 44_100, 0, {}),
    "MP3": ("mp3", "libmp3lame", 44_100, 64_000, {}),
}


def english(text):
    """Piper's speech, without its randomness, so that every run hears the same."""
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    sentences = [chunk.audio_int16_array for chunk in _piper().synthesize(text, steady)]
    return numpy.concatenate([part for sentence in sentences for part in (sentence, silence(0.3))])


def chinese(text):
    """eSpeak's speech. Its Mandarin voice cannot read English terms, so its English one says those."""
    parts = re.findall(r"[A-Za-z][A-Za-z ]*|[^A-Za-z]+", text)
    return numpy.concatenate(
        [_espeak(part, "en-us" if part.isascii() else "cmn-latn-pinyin") for part in parts]
    )


def silence(seconds):
    return numpy.zeros(int(seconds * RATE), numpy.int16)


def record(samples, kind, path):
    """Write the samples as SILK or in one of `FORMATS`, and return the path."""
    if kind == "SILK":  # WeChat
        moments = numpy.arange(0, len(samples), RATE / 24_000)
        resampled = numpy.interp(moments, numpy.arange(len(samples)), samples).astype(numpy.int16)
        with path.open("wb") as file:
            pysilk.encode(io.BytesIO(resampled.tobytes()), file, 24_000, 24_000)
        return path
    if kind == "AMR":
        raw = ["-t", "s16", "-r", str(RATE), "-c", "1", "-"]
        subprocess.run(
            ["sox", "-R", "-V1", *raw, "-r8000", "-C7", "-tamr-nb", path], input=samples.tobytes(), check=True
        )
        return path
    container, codec, rate, bit_rate, options = FORMATS[kind]
    with av.open(str(path), "w", format=container, options=options) as file:
        video = file.add_stream("h264", 5, width=64, height=64) if kind == "video note" else None
        track = file.add_stream(codec, rate, layout="stereo" if kind == "WAV" else "mono", bit_rate=bit_rate)
        if video:
            for _ in range(len(samples) * 5 // RATE):
                file.mux(video.encode(av.VideoFrame.from_ndarray(numpy.zeros((64, 64, 3), numpy.uint8))))
            file.mux(video.encode(None))
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    return path


@cache
def _piper():
    hf_hub_download("rhasspy/piper-voices", f"{PIPER_VOICE}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", PIPER_VOICE))


def _espeak(text, voice):
    command = ["espeak-ng", "-z", "-v", voice, "-s", "150", "--stdout", text]
    with wave.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)) as file:
        return numpy.frombuffer(file.readframes(file.getnframes()), numpy.int16)
