"""Received pictures, through the fetcher and the real decoders."""

import random
import struct
import zlib

import psutil
import pytest
import trio
from PIL import ExifTags, Image

from claw.attachments import pictures
from claw.attachments.picture_worker import MAX_BYTES, MAX_PARTS, MAX_SIDE, OVERLAP
from claw.core.files import Attachment, picture_parts
from tests.agents.codex.rig import until
from tests.attachments.samples import encoded, fetched, quadrants, serving

SMALL = quadrants(64, 48)


@pytest.fixture
def save(tmp_path):
    async def save(name, content):
        file = await fetched(tmp_path / "claw.json", name, content)
        assert file.path.read_bytes() == content
        assert {path.stat().st_mode & 0o777 for path in file.path.parent.iterdir()} == {0o600}
        return file

    return save


def opened(path):
    """A copy, which every model must be able to take."""
    with Image.open(path) as picture:
        assert picture.format == {".png": "PNG", ".jpg": "JPEG"}[path.suffix]
        assert max(picture.size) <= MAX_SIDE and path.stat().st_size <= MAX_BYTES
        assert not picture.getexif()
        return picture.convert("RGB")


def red_corners(picture):
    right, bottom = picture.width - 3, picture.height - 3
    corners = {"top left": (2, 2), "top right": (right, 2), "bottom left": (2, bottom)}
    return [name for name, place in corners.items() if picture.getpixel(place)[1] < 100]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
async def test_an_ordinary_picture_needs_no_copy(save, kind):
    file = await save("", encoded(SMALL, kind))
    assert (file.is_image, file.picture) == (True, None)


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "BMP", "TIFF"])
async def test_another_format_is_converted(save, kind):
    file = await save("", encoded(SMALL, kind))
    copy = opened(file.picture)
    assert (file.is_image, copy.size, red_corners(copy)) == (True, (64, 48), ["top left"])


@pytest.mark.parametrize("kind", ["HEIF", "JPEG", "AVIF", "TIFF"])
async def test_a_photo_taken_sideways_is_turned_upright_once(save, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    copy = opened((await save("", encoded(SMALL, kind, exif=exif.tobytes()))).picture)
    assert (copy.size, red_corners(copy)) == ((48, 64), ["top right"])


async def test_too_many_pixels_or_bytes_make_a_smaller_copy(save):
    assert opened((await save("a.jpg", encoded(quadrants(8200, 4100), "JPEG"))).picture).size == (2000, 1000)
    noise = Image.frombytes("RGB", (1900, 1900), random.Random(1).randbytes(3 * 1900**2))
    assert opened((await save("a.png", encoded(noise, "PNG", compress_level=0))).picture).width > 1000


async def test_unusual_colours_and_animations_become_plain_pictures(save):
    clear = Image.new("RGBA", (2400, 1200), (0, 0, 0, 0))
    deep = Image.new("I;16", (64, 48), 60000)
    deep.paste(Image.new("I;16", (32, 24), 6000))
    clear.paste("red", (0, 0, 99, 99))
    for content in (
        encoded(clear, "PNG"),
        encoded(deep, "TIFF"),
        encoded(SMALL.convert("CMYK"), "JPEG"),
        encoded(SMALL, "GIF", save_all=True, append_images=[SMALL.rotate(180)]),
    ):
        assert red_corners(opened((await save("", content)).picture)) == ["top left"]


@pytest.mark.parametrize("size", [(1080, 9000), (9000, 1080)])
async def test_a_long_screenshot_is_cut_into_parts_at_its_full_size(save, size):
    file = await save("page.png", encoded(quadrants(*size), "PNG"))
    parts = [opened(path) for path in picture_parts(file.picture)]
    assert {min(part.size) for part in parts} == {1080}
    assert sum(max(part.size) for part in parts) - OVERLAP * (len(parts) - 1) == 9000
    assert "top left" in red_corners(parts[0]) and not red_corners(parts[-1])
    assert min(opened(file.picture).size) > 1500  # folded; merely shrunk, it would be 240 pixels across


@pytest.mark.parametrize("size", [(1, 100_000), (200, 90_000), (3001, 1)])
async def test_an_absurd_shape_has_a_bounded_number_of_parts(save, size):
    file = await save("a.png", encoded(Image.new("L", size), "PNG"))
    assert 2 <= len([opened(path) for path in (file.picture, *picture_parts(file.picture))]) <= MAX_PARTS + 1


def claiming(side):
    """A small PNG whose header says that it is huge."""
    content = encoded(SMALL, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


async def test_a_picture_that_cannot_be_decoded_arrives_as_a_file(save):
    cut = [encoded(quadrants(640, 480), kind) for kind in ("PNG", "JPEG", "HEIF")]
    for content in (*(each[: len(each) * 2 // 3] for each in cut), claiming(100_000)):
        file = await save("", content)
        assert (file.is_image, file.picture, list(file.path.parent.iterdir())) == (False, None, [file.path])


async def test_discarding_deletes_the_copies_too(tmp_path):
    async with serving(tmp_path / "claw.json", encoded(quadrants(100, 4000), "PNG")) as fetcher:
        first, second = await fetcher.fetch("im", [Attachment("a.png", handle="h")] * 2)
        kept = {second.path, second.picture, *picture_parts(second.picture)}
        fetcher.discard([first])
        await until(lambda: set(first.path.parent.iterdir()) == kept)
        fetcher.discard([second])
        await until(lambda: not first.path.parent.exists())


@pytest.fixture
def hanging(tmp_path, monkeypatch):
    """A decoder that begins a copy and then hangs. The fixture returns its pid, once it has one."""
    worker, note = tmp_path / "worker.py", tmp_path / "pid"
    worker.write_text(
        "import os, pathlib, signal, sys\n"
        "pathlib.Path(sys.argv[1]).with_name(sys.argv[2] + '.png').touch(0o600)\n"
        f"os.symlink(str(os.getpid()), {str(note)!r})\n"
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "signal.pause()\n"
    )
    monkeypatch.setattr(pictures, "WORKER", worker)
    return lambda: note.is_symlink() and int(note.readlink().name)


async def test_cancelling_ends_the_decoder(tmp_path, hanging):
    async with serving(tmp_path / "claw.json", encoded(SMALL, "PNG")) as fetcher:
        async with trio.open_nursery() as caller:
            caller.start_soon(fetcher.fetch, "im", [Attachment("a.png", handle="h")])
            await until(hanging)
            caller.cancel_scope.cancel()
        await until(lambda: not list(tmp_path.glob("*/in/*")))
        assert not psutil.pid_exists(hanging())


async def test_a_decoder_that_hangs_is_ended_and_the_file_arrives(save, hanging, nursery, mock_clock):
    async def pass_time():
        await until(hanging)
        mock_clock.jump(pictures.DEADLINE)

    mock_clock.rate = 1
    nursery.start_soon(pass_time)
    file = await save("a.png", encoded(SMALL, "PNG"))
    assert (file.is_image, list(file.path.parent.iterdir())) == (False, [file.path])
    assert not psutil.pid_exists(hanging())
