"""What claw and its speech worker say to each other, as one line of JSON for each message.

claw sends one request at a time. The worker reports its progress, and ends with `Done` or `Failed`.
"""

from enum import StrEnum, auto

from msgspec import Struct

MAX_MINUTES = 10  # of sound in one note


class Transcribe(Struct, frozen=True, tag=True):
    """A request for the words in a sound file."""

    path: str
    language: str  # the chat's, and only a hint
    model: str  # as `claw.attachments.voice.models` takes it


class Convert(Struct, frozen=True, tag=True):
    """A request to write a sound file again as WAV, for a service that cannot read the original."""

    path: str
    target: str


class Loading(Struct, frozen=True, tag=True):
    """The sound is decoded, and the model is being made ready."""

    downloads: bool


class Listening(Struct, frozen=True, tag=True):
    """The model has started on the sound."""

    seconds: float  # the sound's length


class Done(Struct, frozen=True, tag=True):
    """The request has succeeded."""

    text: str = ""  # empty if nobody spoke


class Problem(StrEnum):
    """Why the worker failed. None carries a library's own text, which may quote a URL or the file."""

    NOT_INSTALLED = auto()
    BROKEN_INSTALL = auto()
    NOT_SOUND = auto()
    TOO_LONG = auto()
    NO_DOWNLOAD = auto()
    NO_SUCH_MODEL = auto()
    BAD_MODEL = auto()
    CANNOT_SAVE = auto()


class Failed(Struct, frozen=True, tag=True):
    """The request has failed."""

    problem: Problem


class WorkerError(Exception):
    """Raised inside the worker, which reports it as `Failed`."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


Request = Transcribe | Convert
Report = Loading | Listening | Done | Failed
