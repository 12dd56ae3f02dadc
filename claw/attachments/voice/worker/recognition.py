"""Recognising speech with Whisper, which faster-whisper runs on the processor."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy
from faster_whisper import WhisperModel
from faster_whisper.vad import VadOptions, get_speech_timestamps
from opencc import OpenCC

from claw.attachments.voice import languages
from claw.attachments.voice.wire import Problem, WorkerError
from claw.attachments.voice.worker.decoding import SAMPLE_RATE
from claw.attachments.voice.worker.download import ready_folder

# Whisper hears 30 s at a time, but writes at most 224 tokens for them, which fast Chinese can exceed.
MAX_PASSAGE = 24 * SAMPLE_RATE
# A pause ends a passage, since the language may change there. But Whisper guesses badly at a short one.
MIN_PASSAGE = 3 * SAMPLE_RATE
_SPEECH = VadOptions(
    min_speech_duration_ms=150,  # less than a "no", and more than a click
    min_silence_duration_ms=1000,
    max_speech_duration_s=MAX_PASSAGE / SAMPLE_RATE,
)
# Where the first try is garbled, Whisper tries again with more randomness. Its default is six tries.
_TEMPERATURES = (0.0, 0.4)


def find_speech(sound: bytes) -> list[numpy.ndarray]:
    """The parts in which someone speaks, in passages that end at pauses. Whisper invents words elsewhere."""
    samples = numpy.frombuffer(sound, numpy.int16).astype(numpy.float32) / 2**15
    passages: list[numpy.ndarray] = []
    for span in get_speech_timestamps(samples, _SPEECH):
        speech = samples[span["start"] : span["end"]]
        lengths = (len(passages[-1]), len(speech)) if passages else ()
        if lengths and min(lengths) < MIN_PASSAGE and sum(lengths) <= MAX_PASSAGE:
            speech = numpy.concatenate([passages.pop(), speech])
        passages.append(speech)
    return passages


class _Reading(NamedTuple):
    """What Whisper makes of a passage in one language."""

    text: str
    score: float  # the mean log probability of its tokens


class Recognizer:
    """A Whisper model in memory."""

    def __init__(self, whisper: WhisperModel) -> None:
        self._whisper = whisper
        # Finding the language and finding the words both encode the passage, which is most of the work.
        whisper.encode = _remembering_last(whisper.encode)
        self._simplified = OpenCC("t2s")

    def transcribe(self, passages: Sequence[numpy.ndarray], hint: str) -> str:
        """Each passage has a language of its own, since Whisper translates speech in any other."""
        texts = []
        for passage in passages:
            tries = {language: self._read(passage, language) for language in self._languages(passage, hint)}
            hint = languages.best_language({language: each.score for language, each in tries.items()}, hint)
            texts.append(tries[hint].text)
        return languages.joined(texts)

    def _languages(self, passage: numpy.ndarray, hint: str) -> tuple[str, ...]:
        if not self._whisper.model.is_multilingual:
            return ("en",)
        features = self._whisper.feature_extractor(passage)[:, :-1]  # exactly those that `transcribe` encodes
        _, _, chances = self._whisper.detect_language(features=features)
        return languages.languages_to_try(dict(chances), hint)

    def _read(self, passage: numpy.ndarray, language: str) -> _Reading:
        prompt = languages.PROMPTS.get(language)
        reading = self._decode(passage, language, prompt)
        if prompt and languages.echoes(reading.text, prompt):
            return self._decode(passage, language, None)
        return reading

    def _decode(self, passage: numpy.ndarray, language: str, prompt: str | None) -> _Reading:
        found, _ = self._whisper.transcribe(
            passage,
            language=language,
            initial_prompt=prompt,
            temperature=_TEMPERATURES,
            without_timestamps=True,
        )
        segments = list(found)
        text = languages.joined(segment.text for segment in segments)
        if language == "zh":
            text = languages.with_chinese_punctuation(self._simplified.convert(text))
        return _Reading(text, min((segment.avg_logprob for segment in segments), default=-math.inf))


@lru_cache(maxsize=1)
def load(model: str) -> Recognizer:
    """Raises `WorkerError`."""
    folder = ready_folder(model)
    try:
        whisper = WhisperModel(str(folder), device="cpu", compute_type="int8")
    except Exception:  # CTranslate2 and the tokenizer raise plain ones
        raise WorkerError(Problem.BAD_MODEL) from None
    return Recognizer(whisper)


def _remembering_last(encode: Callable[[numpy.ndarray], Any]) -> Callable[[numpy.ndarray], Any]:
    last_features = last_result = None

    def encode_once(features: numpy.ndarray) -> Any:
        nonlocal last_features, last_result
        if not numpy.array_equal(features, last_features):
            last_features, last_result = features, encode(features)
        return last_result

    return encode_once
