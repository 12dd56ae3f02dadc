"""What a received file is called, whether it is a picture, and which files the `safe` setting refuses.

`safe` goes by a file's name and by how it starts. This is no virus scan, and it looks into no archive.
"""

import codecs
import mimetypes
import re
from typing import Literal, NamedTuple

from claw.core.files import FileRefused, Refusal

Setting = Literal["any", "safe"]  # an account's `attachments`

SAMPLE_BYTES = 64 * 1024  # how much of a file's start is judged
MAX_NAME_BYTES = 200  # leaves room for a number and a copy's suffixes under the file system's 255

_VIEWABLE = {"png": "image/png", "jpg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}
_IMAGES = {*_VIEWABLE, "bmp", "tiff", "heic", "avif"}
_ALIASES = {"jpeg": "jpg", "jfif": "jpg", "tif": "tiff", "heif": "heic"}
# The HEIF family by its brands, of which phones use more than puremagic knows.
_BRANDS = {"avif": re.compile(rb"avi[fs]"), "heic": re.compile(rb"he[iv][cxms]")}
# Claude Code and OpenCode refuse these by their names, though many a program saves text under them.
_TAKEN_FOR_BINARY = re.compile(r"xlsx?|docx?|pptx?|od[tsp]|data?|bin|db|idx|obj|lib|app|eps|fig")
_CODE_EXTENSION = re.compile(
    r"(ba|z|k|c|tc|fi)?sh|command|bat|cmd|ps[dm]?1|vb[se]|ws[fh]|jse|scpt|applescript|ahk|awk|tcl"
    r"|pyw?|rb|pl|php[0-9]?|phtml|lua|[mc]?[jt]sx?|vue|svgz?|[xsm]?html?|mht|xht|hta"
)
_PROGRAM_EXTENSION = re.compile(
    r"exe|dll|scr|pif|cpl|msi|msix|appx|lnk|reg|so|dylib|elf|appimage|desktop|deb|rpm|dmg|pkg|apk|ipa"
    r"|jar|class|dex|py[cz]|wasm"
)
# ELF, Windows, Mach-O in its five forms (the last is also Java's), WebAssembly and Android.
_PROGRAM_START = re.compile(
    rb"\x7fELF|MZ|\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|dex\n0"
)
_CODE_START = re.compile(
    r"#!|\s*+(?><\?xml.*?\?>\s*|<!--.*?-->\s*)*+<(!doctype\s+(html|svg)|html|head|body|script|svg|\?php)\b",
    re.IGNORECASE | re.DOTALL,
)
# Control characters, line breaks, lone surrogates, and the marks that make a name read backwards.
_HIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SEPARATOR = re.compile(r"[/\\]")
_BINARY = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f]")  # logs do hold bells, backspaces and escapes
_HOLE = re.compile(r"\x00{16,}")  # as a crash or a rotation leaves in a log
_EXTENSION = re.compile(r"\.([^.\s]+?)(\.[0-9][0-9_-]*)?$")  # a rotated log, app.log.1, is a log


class Verdict(NamedTuple):
    """What is known of a file that was accepted."""

    name: str  # to save it under
    is_picture: bool  # by how it starts; only decoding it tells whether a model can look at it


def checked_name(name: str, setting: Setting) -> str:
    """The name to save under, which is empty if the content must decide. `safe` may raise `FileRefused`."""
    name = name.replace("\ufeff", "").strip()
    if setting == "safe" and (_HIDDEN.search(name) or _SEPARATOR.search(name) or set(name) == {"."}):
        raise FileRefused(Refusal.BAD_NAME)
    name = _HIDDEN.sub("_", _SEPARATOR.split(name)[-1]).rstrip(". ").strip()
    stem, suffix = split_name(name)
    if len(suffix.encode()) > MAX_NAME_BYTES // 2:
        stem, suffix = name, ""
    name = stem.encode()[: MAX_NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix
    if setting == "safe":
        _refuse_unsafe_extension(name)
    return name if name.strip(".") else ""


def split_name(name: str) -> tuple[str, str]:
    """The stem, and the suffix with its dot."""
    found = _EXTENSION.search(name, max(0, len(name) - MAX_NAME_BYTES))
    return (name[: found.start()], found[0]) if found else (name, "")


def shown_name(name: str) -> str:
    """Any name, made fit to quote in a refusal."""
    return _HIDDEN.sub("\ufffd", name.strip()[:MAX_NAME_BYTES])


def numbered(name: str, number: int) -> str:
    """The name for a second or later file of one name, such as `app (2).log`."""
    stem, suffix = split_name(name)
    return f"{stem} ({number}){suffix}" if stem else f"{name} ({number})"


def judge(name: str, head: bytes, setting: Setting) -> Verdict:
    """Judge a file by its `checked_name` and its start. `safe` may raise `FileRefused`."""
    stem, suffix = split_name(name)
    extension, text = _extension(suffix), _as_text(head)
    if setting == "safe" and text is not None and _CODE_START.match(text):
        raise FileRefused(Refusal.IS_CODE)
    if setting == "safe" and text is None and _PROGRAM_START.match(head):  # words may start with "MZ"
        raise FileRefused(Refusal.BAD_TYPE)
    if (not extension or extension in _IMAGES) and (image := _image_extension(head)):
        # Phones convert pictures and keep the old name, while agents go by the extension.
        renamed = f"{(stem if extension else name) or 'image'}.{image}"
        is_apt = image == extension and suffix.lower() in (f".{image}", ".jpeg", ".tif", ".heif")
        return Verdict(name if is_apt else renamed, True)
    if not extension and head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"%PDF-"):
        return Verdict(f"{name or 'file'}.pdf", False)
    if text and "\0" not in text and _TAKEN_FOR_BINARY.fullmatch(extension):
        return Verdict(f"{name}.txt", False)
    return Verdict(name or ("file" if text is None else "file.txt"), False)


def media_type(name: str, head: bytes) -> str:
    """The type to send a file as. It is `image/...` only for content that is a PNG, JPEG, GIF or WebP."""
    if picture := picture_type(head):
        return picture
    named = mimetypes.guess_type(f"file{split_name(name)[1].lower()}")[0]
    if named and not named.startswith("image/"):
        return named
    return "application/octet-stream" if named or _as_text(head) is None else "text/plain"


def picture_type(head: bytes) -> str:
    """The media type of a PNG, JPEG, GIF or WebP. Empty for any other content."""
    return _VIEWABLE.get(_image_extension(head), "")


def _extension(suffix: str) -> str:
    extension = suffix[1:].partition(".")[0].lower()
    return "" if extension.isdigit() else _ALIASES.get(extension, extension)


def _refuse_unsafe_extension(name: str) -> None:
    extension = _extension(split_name(name)[1])
    if _CODE_EXTENSION.fullmatch(extension):
        raise FileRefused(Refusal.IS_CODE)
    if _PROGRAM_EXTENSION.fullmatch(extension):
        raise FileRefused(Refusal.BAD_TYPE)


def _image_extension(head: bytes) -> str:
    """Empty if it is no image."""
    if b"\0" not in head[:512]:  # words may start with "BM", and a picture's metadata may be all words
        return ""
    if head[4:8] == b"ftyp":
        brands = head[8 : int.from_bytes(head[:4])]
        return next((extension for extension, brand in _BRANDS.items() if brand.search(brands)), "")
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):  # which puremagic may take for a raw photo
        return "tiff"
    import puremagic  # here, since its tables take a megabyte that an idle claw does not need

    try:
        matches = puremagic.magic_string(head)
    except (puremagic.PureError, ValueError):
        return ""
    # Only the best count: a sound file is also a weak match for WebP.
    best = (_extension(match.extension) for match in matches if match.confidence == matches[0].confidence)
    return next((extension for extension in best if extension in _IMAGES), "")


def _as_text(head: bytes) -> str | None:
    """A reading that is good enough to judge by, or None for binary data. GBK passes as damaged UTF-8."""
    marked = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not marked and _is_prose(text := head.decode("utf-8-sig", "replace")):
        return text
    for encoding in ("utf-16",) if marked else ("utf-16-le", "utf-16-be"):
        text = head.decode(encoding, "replace")
        # Nearly any bytes decode as UTF-16, so unmarked ones must also give a space or a line break.
        if _is_prose(text) and (marked or ("\ufffd" not in text[:-1] and re.search(r"[ \n]", text))):
            return text
    return None


def _is_prose(text: str) -> bool:
    text = _HOLE.sub("\0", text)
    return len(_BINARY.findall(text)) <= len(text) // 100
