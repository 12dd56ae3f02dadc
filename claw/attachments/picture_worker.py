"""The program that decodes one picture, and writes a copy if a model could not take the file itself.

Its arguments are the file, the stem of the copy's name, and the seconds that it may take. It prints "fine",
or the copy's extension. Any other outcome means that the picture cannot be used. claw never imports it.
"""

import io
import math
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pillow_heif
from PIL import ExifTags, Image, ImageOps

# Anthropic's limit in a thread of over 20 pictures. Claude Code, OpenCode, Kimi and Copilot shrink a picture
# to this too, and Codex to 2,048.
MAX_SIDE = 2000
MAX_BYTES = 900_000  # so that a prompt's 16 pictures, in Base64, fit into Gemini's 20 MB for a request
MAX_PIXELS = 150_000_000  # that are decoded; a larger JPEG is decoded at a smaller scale
MAX_MEMORY = 2 * 2**30  # bytes; macOS does not enforce it, so there `MAX_PIXELS` is the bound
# A picture that is longer and narrower than this would be illegible at `MAX_SIDE`, so it is cut into parts.
LONG_SIDE, LONG_RATIO = 3000, 2.5
PART_WIDTH, PART_LENGTH = 1500, 1600  # few enough pixels that Codex does not shrink a part
OVERLAP = 80  # pixels, so that each line of text is whole in one part
MAX_PARTS = 32  # past it the picture is shrunk first
FEW_COLOURS = 20_000  # a picture with no more is text or a drawing, which a palette does not spoil
GUTTER = 16  # pixels between the columns of an overview

VIEWABLE = ("PNG", "JPEG", "GIF", "WEBP")
FORMATS = (*VIEWABLE, "BMP", "TIFF", "AVIF", "HEIF")  # no other decoder is tried


def convert(path: Path, stem: str) -> str:
    """Write the copy and any parts beside the file, and return what to print."""
    with Image.open(path, formats=FORMATS) as source:
        is_fine = _is_fine(source) and path.stat().st_size <= MAX_BYTES
        is_photo = source.format in ("JPEG", "MPO", "AVIF", "HEIF")
        if not _is_long(source):
            source.draft(None, _fitted(source.size, MAX_SIDE / max(source.size)))
        if source.width * source.height > MAX_PIXELS:
            raise ValueError("too many pixels")
        source.load()
        if is_fine:
            return "fine"
        ImageOps.exif_transpose(source, in_place=True)
        picture = _in_plain_colours(source)
    parts = _cut(picture) if _is_long(picture) else []
    extension, content = _encode(_folded(picture) if parts else picture, is_photo=is_photo)
    path.with_name(f"{stem}.{extension}").write_bytes(content)
    for number, part in enumerate(parts, 1):  # named as `picture_parts` expects
        suffix, content = _encode(part, is_photo=is_photo)
        path.with_name(f"{stem}.{extension}.part{number:02}.{suffix}").write_bytes(content)
    return extension


def _is_fine(source: Image.Image) -> bool:
    """Whether every model takes it, and sees it upright. OpenAI takes no animation."""
    return (
        source.format in VIEWABLE
        and max(source.size) <= MAX_SIDE
        and source.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
        and not getattr(source, "is_animated", False)
        and source.getexif().get(ExifTags.Base.Orientation, 1) == 1
    )


def _is_long(picture: Image.Image) -> bool:
    return max(picture.size) > max(LONG_SIDE, LONG_RATIO * min(picture.size))


def _in_plain_colours(picture: Image.Image) -> Image.Image:
    """As 8-bit RGB on white, without metadata, such as where a photo was taken."""
    if picture.mode.startswith(("I", "F")):  # which `convert` would clip, and not scale
        picture = picture.convert("F")
        brightest = picture.getextrema()[1]
        assert isinstance(brightest, float)
        picture = picture.point(lambda value: value * (255 / (brightest or 1)))
    if picture.has_transparency_data:
        layer, picture = picture.convert("RGBA"), Image.new("RGB", picture.size, "white")
        picture.paste(layer, mask=layer)
    elif picture.mode != "RGB":
        picture = picture.convert("RGB")
    picture.info = {}
    return picture


def _cut(picture: Image.Image) -> list[Image.Image]:
    """Overlapping parts of equal length, from the top or from the left."""
    longest = MAX_PARTS * (PART_LENGTH - OVERLAP)
    picture = _shrunk(picture, min(PART_WIDTH / min(picture.size), longest / max(picture.size)))
    return _slices(picture, math.ceil((max(picture.size) - OVERLAP) / (PART_LENGTH - OVERLAP)), OVERLAP)


def _folded(picture: Image.Image) -> Image.Image:
    """An overview of a long picture: its pieces side by side, which wastes none of a model's square."""
    is_tall = picture.height > picture.width
    count = min(round(math.sqrt(max(picture.size) / min(picture.size))), MAX_PARTS)
    breadth = (MAX_SIDE - GUTTER * (count - 1)) // count
    picture = _shrunk(picture, min(breadth / min(picture.size), count * MAX_SIDE / max(picture.size)))
    pieces, step = _slices(picture, count, 0), min(picture.size) + GUTTER
    size = (count * step - GUTTER, pieces[0].height) if is_tall else (pieces[0].width, count * step - GUTTER)
    sheet = Image.new("RGB", size, "grey")
    for number, piece in enumerate(pieces):
        sheet.paste(piece, (number * step, 0) if is_tall else (0, number * step))
    return sheet


def _slices(picture: Image.Image, count: int, overlap: int) -> list[Image.Image]:
    (width, height), length = picture.size, max(picture.size)
    step = math.ceil((length - overlap) / count)
    spans = [(start, min(start + step + overlap, length)) for start in range(0, length - overlap, step)]
    return [picture.crop((0, a, width, b) if height > width else (a, 0, b, height)) for a, b in spans]


def _encode(picture: Image.Image, *, is_photo: bool) -> tuple[str, bytes]:
    """The extension and content of the best version that is small enough. PNG keeps text sharp."""
    picture = _shrunk(picture, MAX_SIDE / max(picture.size))
    if not is_photo and len(content := _saved(picture, "PNG")) <= MAX_BYTES:
        return "png", content
    is_flat = not is_photo and picture.getcolors(FEW_COLOURS) is not None
    if is_flat and len(content := _saved(picture.quantize(), "PNG")) <= MAX_BYTES:
        return "png", content
    while True:
        for quality in (88, 75, 60):
            if len(content := _saved(picture, "JPEG", quality=quality)) <= MAX_BYTES:
                return "jpg", content
        picture = _shrunk(picture, 0.8)


def _saved(picture: Image.Image, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def _shrunk(picture: Image.Image, scale: float) -> Image.Image:
    if scale >= 1:
        return picture
    return picture.resize(_fitted(picture.size, scale), Image.Resampling.LANCZOS, reducing_gap=3)


def _fitted(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def main() -> None:
    path, stem, seconds = sys.argv[1:]
    signal.alarm(int(seconds))  # in case claw is killed, and so cannot end it
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # it may be lower already
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    os.umask(0o077)
    os.nice(10)
    Image.MAX_IMAGE_PIXELS = None  # `convert` checks, once it knows at which scale it will decode
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    print(convert(Path(path), stem))


if __name__ == "__main__":
    main()
