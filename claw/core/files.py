"""The seam between chats and the files that come in and go out."""

import glob
import json
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from claw.core.outbound import File
from claw.core.turns import Workspace

if TYPE_CHECKING:
    from claw.core.inbound import Event  # which imports this module

MAX_FILE_BYTES = 25 * 2**20
MAX_FILES = 16  # for one prompt
PICTURE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})  # what every app can show


class Attachment(Struct, frozen=True):
    """A file that a message names. Nothing in it is trusted."""

    name: str  # empty if it has none, as photos often do
    url: str = ""  # fetched through the address guard
    handle: str = ""  # instead of a URL: what the link's own `Download` takes
    size: int = 0  # as claimed; 0 if unknown
    is_voice: bool = False  # a voice note: it is transcribed, and the agent never gets the file
    transcript: str = ""  # the service's own, of a voice note; then nothing is downloaded
    # It begins the name of the file's folder, so that the link can delete that. No sender may choose it.
    group: str = ""


class SavedFile(Struct, frozen=True):
    """An attachment that has been fetched, and lies on this machine."""

    name: str
    path: Path  # absolute
    is_image: bool  # the model can look at it, or at its `picture`
    picture: Path | None = None  # a converted or smaller copy, where the model cannot take the file itself


def picture_parts(picture: Path) -> list[Path]:
    """The parts of a very long `SavedFile.picture`, in order. Most have none. It reads the disk."""
    return sorted(picture.parent.glob(f"{glob.escape(picture.name)}.part[0-9][0-9].*"))


def quoted(name: str | Path) -> str:
    """A name or a path for a prompt, quoted so that it cannot pass for more of the prompt."""
    return json.dumps(str(name), ensure_ascii=False)


def listing(label: str, names: Iterable[str | Path]) -> str:
    """A paragraph of a prompt that lists files. Empty if there are none."""
    rows = "".join(f"\n- {quoted(name)}" for name in names)
    return f"\n\n[{label}]{rows}" if rows else ""


class Refusal(StrEnum):
    """Why a file was refused. Each has a phrase of the same name in `claw.texts`."""

    BAD_NAME = auto()
    BAD_TYPE = auto()
    IS_CODE = auto()  # a script, SVG or HTML, which can be pasted as text instead
    WRONG_CONTENT = auto()  # not what its name says
    EMPTY_FILE = auto()
    TOO_LARGE = auto()
    TOO_SLOW = auto()
    BAD_URL = auto()
    NOT_PUBLIC = auto()
    FAKE_IP = auto()
    DOWNLOAD_FAILED = auto()
    NO_ROOM = auto()
    NO_SUCH_FILE = auto()
    NOT_A_FILE = auto()
    OUTSIDE = auto()  # of the workspace and the extra folders
    OWN_FILE = auto()
    HIDDEN_FILE = auto()
    OWNER_ONLY_FILE = auto()
    HIDE_TOO_BROAD = auto()
    NO_REPOSITORY = auto()
    GIT_FAILED = auto()
    NO_TRANSCRIBER = auto()
    NOTHING_HEARD = auto()
    VOICE_TOO_LONG = auto()
    TRANSCRIPTION_FAILED = auto()


class FileRefused(Exception):
    """A file cannot be fetched or sent. `name` and `detail` are fit for the chat, but not for a log."""

    def __init__(self, refusal: Refusal, name: str = "", detail: str = "") -> None:
        super().__init__(refusal)
        self.refusal = refusal
        self.name = name
        self.detail = detail


# Streams the bytes behind an `Attachment.handle`, or raises `ClawError` or `FileRefused`.
Download = Callable[[str], AbstractAsyncContextManager[AsyncIterator[bytes]]]


class Files(Protocol):
    """The attachment fetcher, as conversations see it. Cancelling a call leaves no partial file."""

    async def fetch(self, account: str, attachments: Sequence[Attachment]) -> tuple[SavedFile, ...]:
        """Save one message's files in a folder of their own, in order. All, or `FileRefused` and none."""

    def discard(self, files: Sequence[SavedFile]) -> None:
        """Delete files that no prompt will use."""

    async def stage(self, path: str, workspace: Workspace) -> File:
        """Copy a file out of the agent's reach, to be sent. Raises `FileRefused`."""

    async def stage_bytes(self, name: str, content: bytes) -> File:
        """The same, for something that claw made."""

    async def diff(self, workspace: Workspace) -> bytes:
        """The uncommitted changes, new files included. Raises `FileRefused`."""


class DiffScope(Struct, frozen=True):
    """What a diff covers."""

    base: str = ""  # the commit that the files are compared with; the last one by default
    only: str = ""  # a file or a folder in the workspace; all of it by default


class Changes(Struct, frozen=True):
    """A workspace's changes, as far as someone may see them."""

    patch: bytes
    left_out: frozenset[Refusal] = frozenset()  # why the others are missing
    prefix: str = ""  # what the patch puts before each name: the way from the repository's top


class ChatFiles(Files, Protocol):
    """`Files` that also know what may go to whom. Chats send a workspace's files only by these methods."""

    async def stage_for(self, asker: "Event", path: str, workspace: Workspace) -> File:
        """As `stage`, but it also refuses a hidden file, and an owner-only one unless the owner asks."""

    async def changes_for(
        self, asker: "Event", workspace: Workspace, scope: DiffScope | None = None
    ) -> Changes:
        """As `diff`, without the files that `stage_for` would refuse. With a scope, `git apply` takes it."""


class Transcriber(Protocol):
    """Turns voice notes into text, for all chats."""

    async def transcribe(self, path: Path, language: str, on_download: Callable[[], None]) -> str:
        """What is said in a sound file, which is never empty. Raises `FileRefused`, in bounded time.

        `language` is the chat's, "en" or "zh", and only a hint. `on_download` is called if a model has to be
        downloaded first, which takes a while. Cancelling the call ends the work.
        """
