"""Getting a model into claw's cache: downloading it if it is on the hub, and converting it."""

import errno
import fcntl
import shutil
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import RepositoryNotFoundError

from claw.attachments.voice import models
from claw.attachments.voice.wire import Problem, WorkerError
from claw.attachments.voice.worker.conversion import convert

# Data alone. A repository's code and pickles are never fetched.
_FILES = [*models.PUBLISHED_FILES, *models.CONVERTED_FILES, "preprocessor_config.json", "vocabulary.*"]
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


def ready_folder(model: str) -> Path:
    """The folder of the model in CTranslate2's form, which is made if need be. Raises `WorkerError`."""
    target = models.converted_folder(model)
    if models.is_converted(target):
        return target
    if models.is_folder(model) and not models.is_published(Path(model)):
        raise WorkerError(Problem.BAD_MODEL)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with (target.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # several claws may share the cache
            if not models.is_converted(target):
                _make(model, target)
    except OSError:
        raise WorkerError(Problem.CANNOT_SAVE) from None
    return target


def _make(model: str, target: Path) -> None:
    """The target appears whole or not at all. What a killed worker leaves, the next one removes."""
    scratch = target.with_name(".unfinished")
    for leftover in (scratch, target):
        shutil.rmtree(leftover, ignore_errors=True)
    (converted := scratch / "converted").mkdir(parents=True)
    try:
        source = Path(model) if models.is_folder(model) else _download(model, scratch / "download")
        if models.is_converted(source):
            source.rename(target)
        else:
            _convert(source, converted)
            converted.rename(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _download(model: str, folder: Path) -> Path:
    try:
        snapshot_download(model, local_dir=folder, allow_patterns=_FILES)
    except RepositoryNotFoundError:
        raise WorkerError(Problem.NO_SUCH_MODEL) from None
    except Exception as error:  # the hub's client lets through those of whichever HTTP library it uses
        on_disk = isinstance(error, OSError) and error.errno in _DISK_ERRORS
        raise WorkerError(Problem.CANNOT_SAVE if on_disk else Problem.NO_DOWNLOAD) from None
    return folder


def _convert(source: Path, target: Path) -> None:
    if not models.is_published(source):
        raise WorkerError(Problem.BAD_MODEL)
    try:
        convert(source, target)
    except (OSError, MemoryError):
        raise
    except Exception:  # another kind of model, or a damaged file, can fail at any step
        raise WorkerError(Problem.BAD_MODEL) from None
