"""Which files are accepted, judged by name and by content. This is no virus scan."""

import codecs
import mimetypes
import re
from typing import Literal, NamedTuple

import puremagic

from claw.core.files import FileRefused, Refusal

Setting = Literal["any", "safe"]  # an account's `attachments`

SAMPLE_BYTES = 64 * 1024  # how much of each end of a file is judged
MAX_NAME_BYTES = 200  # leaves room for a number under the file system's 255

_VIEWABLE = {"png": "image/png", "jpg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}
_IMAGES = {*_VIEWABLE, "bmp", "tiff", "heic", "avif"}
_ALIASES = {"jpeg": "jpg", "jfif": "jpg", "tif": "tiff", "heif": "heic"}
_TEXTS = {"txt", "text", "log", "out", "md", "markdown", "csv", "tsv", "json", "jsonl", "diff", "patch"}
_ZIP = b"PK\x03\x04"
# For each document: how it starts, and what it holds near one of its ends.
_DOCUMENTS = {
    "pdf": (b"%PDF-", b""),
    "rtf": (b"{\\rtf", b""),
    **dict.fromkeys(("docx", "xlsx", "pptx"), (_ZIP, b"[Content_Types].xml")),
    **dict.fromkeys(("odt", "ods", "odp"), (_ZIP, b"application/vnd.oasis.opendocument")),
    **dict.fromkeys(("doc", "xls", "ppt", "wps", "et", "dps"), (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"")),
}
_CODE_EXTENSION = re.compile(
    r"(ba|z|k|c|fi)?sh|command|bat|cmd|psm?1|vb[se]|pyw?|rb|pl|php|lua|[mc]?[jt]sx?|vue|css|sql"
    r"|[ch](pp)?|cc|cs|go|rs|java|kt|swift|svgz?|[xsm]?html?|hta|xml|ya?ml|toml|ini"
)
_CODE_START = re.compile(
    r"#!|\s*+(?><\?xml.*?\?>\s*|<!--.*?-->\s*)*+<(!doctype\s+(html|svg)|html|head|body|script|svg|\?php)\b",
    re.IGNORECASE | re.DOTALL,
)
# Control characters, line breaks, lone surrogates, and the marks that make a name read backwards.
_HIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BINARY = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f]")  # logs do hold bells, backspaces and escapes
_HOLE = re.compile(r"\x00{16,}")  # as a crash or a rotation leaves in a log
_EXTENSION = re.compile(r"\.([^.\s]+?)(\.[0-9][0-9_-]*)?$")  # a rotated log, app.log.1, is a log


class Verdict(NamedTuple):
    """What is known of a file that was accepted."""

    name: str  # to save it under
    is_image: bool  # one that an agent can look at


def checked_name(name: str) -> str:
    """The name to save under, which is empty if the content must decide. Raises `FileRefused`."""
    name = name.replace("\ufeff", "").strip()
    if _HIDDEN.search(name) or "/" in name or "\\" in name or (name and not name.strip(".")):
        raise FileRefused(Refusal.BAD_NAME)
    stem, suffix = split_name(name.rstrip(". "))
    extension = _extension(suffix)
    if _CODE_EXTENSION.fullmatch(extension):
        raise FileRefused(Refusal.IS_CODE)
    if extension and not any(extension in kinds for kinds in (_IMAGES, _TEXTS, _DOCUMENTS)):
        raise FileRefused(Refusal.BAD_TYPE)
    room = MAX_NAME_BYTES - len(suffix.encode())
    if room <= 0:
        raise FileRefused(Refusal.BAD_NAME)
    return stem.encode()[:room].decode(errors="ignore") + suffix


def split_name(name: str) -> tuple[str, str]:
    """The stem, and the suffix with its dot."""
    found = _EXTENSION.search(name, max(0, len(name) - MAX_NAME_BYTES))
    return (name[: found.start()], found[0]) if found else (name, "")


def shown_name(name: str) -> str:
    """Any name, made fit to quote in a refusal."""
    return _HIDDEN.sub("\ufffd", name.strip()[:MAX_NAME_BYTES])


def judge(name: str, head: bytes, tail: bytes = b"") -> Verdict:
    """Judge a file by its `checked_name` and its two ends. Raises `FileRefused`."""
    if not head:
        raise FileRefused(Refusal.EMPTY_FILE)
    stem, suffix = split_name(name)
    extension = _extension(suffix)
    text = _as_text(head)
    if text is not None and _CODE_START.match(text):
        raise FileRefused(Refusal.IS_CODE)
    if (not extension or extension in _IMAGES) and (image := _image_extension(head)):
        # Phones convert pictures and keep the old name, while agents go by the extension.
        renamed = f"{(stem if extension else name) or 'image'}.{image}"
        return Verdict(name if image == extension else renamed, image in _VIEWABLE)
    if not extension and _is_document("pdf", head, tail):
        return Verdict(f"{name or 'file'}.pdf", False)
    if text is not None and (not extension or extension in _TEXTS):
        return Verdict(name or "file.txt", False)
    if extension in _DOCUMENTS and _is_document(extension, head, tail):
        return Verdict(name, False)
    raise FileRefused(Refusal.WRONG_CONTENT if extension else Refusal.BAD_TYPE)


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


def _is_document(extension: str, head: bytes, tail: bytes) -> bool:
    start, mark = _DOCUMENTS[extension]
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(start) and (mark in head or mark in tail)


def _image_extension(head: bytes) -> str:
    """Empty if it is no image."""
    if b"\0" not in head[:512]:  # words may start with "BM", and a picture's metadata may be all words
        return ""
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
