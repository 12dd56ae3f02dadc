"""Pictures made on the spot, and a short way to put any content through a real fetcher."""

import io
from contextlib import asynccontextmanager

import pillow_heif
import trio
from PIL import Image

from claw.attachments.fetcher import Fetcher
from claw.config.paths import Paths
from claw.core.errors import ungrouped
from claw.core.files import Attachment


def quadrants(width, height):
    """A white picture whose top left quarter is red, which shows which way up it is."""
    picture = Image.new("RGB", (width, height), "white")
    picture.paste("red", (0, 0, width // 2, height // 2))
    return picture


def encoded(picture, kind, **options):
    pillow_heif.register_heif_opener()
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


@asynccontextmanager
async def serving(config, content, setting="any"):
    """A fetcher whose account "im" downloads that content for any handle."""

    @asynccontextmanager
    async def download(_):
        async def chunks():
            yield content

        yield chunks()

    fetcher = Fetcher(Paths(config), {"im": download}, lambda _: setting)
    with ungrouped(Exception):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fetcher.serve)
            yield fetcher
            nursery.cancel_scope.cancel()


async def fetched(config, name, content, setting="any", **fields):
    async with serving(config, content, setting) as fetcher:
        [file] = await fetcher.fetch("im", [Attachment(name, handle="h", **fields)])
    return file
