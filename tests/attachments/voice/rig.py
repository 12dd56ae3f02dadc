"""A running transcriber, and ways to see what it does."""

import os
from contextlib import asynccontextmanager

import pytest
import trio

from claw.attachments.transcriber import VoiceTranscriber
from claw.config.settings import TranscriptionSettings
from claw.core.files import FileRefused

# So that no test reaches the real hub unless it says so.
NO_HUB = {"HF_ENDPOINT": "http://127.0.0.1:9"}


@asynccontextmanager
async def open_transcriber(environ=NO_HUB, **settings):
    transcriber = VoiceTranscriber(TranscriptionSettings(**settings), {**os.environ, **environ})
    async with trio.open_nursery() as nursery:
        nursery.start_soon(transcriber.serve)
        yield transcriber
        nursery.cancel_scope.cancel()


async def hear(transcriber, path, language="en", on_download=lambda: None):
    return await transcriber.transcribe(path, language, on_download)


async def refusal_of(transcriber, path, language="en"):
    with pytest.raises(FileRefused) as caught:
        await hear(transcriber, path, language)
    return caught.value


async def until(condition):
    """For what only another process can bring about."""
    with trio.fail_after(30):
        while not condition():  # noqa: ASYNC110
            await trio.sleep(0.01)


def without_the_extra(folder, error="ModuleNotFoundError"):
    """An environment in which the real worker cannot import the extra, even where it is installed."""
    (folder / "av.py").write_text(f"raise {error}")
    return NO_HUB | {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
