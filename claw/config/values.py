"""Parsers for single values, as a variable's text or as JSON.

Each returns the clean value or raises `Unfit`, which says what is allowed and never repeats a secret.
"""

import ipaddress
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from claw.config.settings import Credential

Parser = Callable[[object], object]

_YES = ("true", "1", "yes", "on")
_NO = ("false", "0", "no", "off")


class Unfit(Exception):
    """The text ends a sentence that starts with the setting's name."""


def is_set(raw: object) -> bool:
    return bool(raw.strip()) if isinstance(raw, str) else raw is not None


def text(raw: object) -> str:
    if isinstance(raw, bool) or not isinstance(raw, str | int):
        raise Unfit("must be text in double quotes")
    value = str(raw).strip()
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in value):
        raise Unfit("must be one line of UTF-8 text, with no control characters")
    return value


def word(raw: object) -> str:
    value = text(raw)
    if not value.isprintable() or " " in value:
        raise Unfit("must be one word, with no spaces or invisible characters in it")
    return value


def bearer_secret(raw: object) -> str:
    if not re.fullmatch(r"[!-~]{16,512}", value := text(raw)):
        raise Unfit("must be 16 to 512 ASCII characters with no spaces; `openssl rand -hex 32` makes one")
    return value


def api_key(raw: object) -> str:
    if not re.fullmatch(r"[!-~]*", value := text(raw)):
        raise Unfit("must be the key alone, in ASCII characters with no spaces")
    return value


def credential(raw: object) -> Credential:
    try:
        return msgspec.convert(raw, Credential)
    except msgspec.ValidationError:
        raise Unfit("is not as `claw setup` wrote it; remove it and run `claw setup` again") from None


def variable_name(raw: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value := text(raw)):
        raise Unfit("must be the bare name of a variable, such as OPENAI_API_KEY")
    return value


def words(raw: object) -> tuple[str, ...]:
    """A JSON list, or text with commas or spaces between the items."""
    try:
        items = [word(item) for entry in _listed(raw) for item in _items(entry)]
    except Unfit:
        raise Unfit("must be a list of names, or names with commas between them") from None
    return tuple(dict.fromkeys(filter(None, items)))


def user_ids(raw: object) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFKC", item) for item in words(raw))


def flag(raw: object) -> bool:
    if (value := _folded(raw)) not in _YES + _NO:
        raise Unfit("must be true or false (or 1/0, yes/no, on/off)")
    return value in _YES


def one_of(*choices: str, **aliases: str) -> Parser:
    def parse(raw: object) -> str:
        value = _folded(raw).replace("_", "-")
        if value not in choices and value not in aliases:
            raise Unfit(f"must be {', '.join(choices[:-1])} or {choices[-1]}")
        return aliases.get(value, value)

    return parse


def whole_number(low: int, high: int) -> Parser:
    def parse(raw: object) -> int:
        with suppress(ValueError):
            if low <= (value := float(_folded(raw))) <= high and value.is_integer():
                return int(value)
        raise Unfit(f"must be a whole number from {low} to {high}")

    return parse


def seconds(raw: object) -> float:
    with suppress(ValueError):
        if 0 < (value := float(_folded(raw))) < float("inf"):
            return value
    raise Unfit("must be a number of seconds above 0")


def folder(raw: object) -> Path:
    path = _path(raw)
    if not path.is_absolute():
        raise Unfit(f"must name a folder from / or ~, and {path} is relative")
    with suppress(OSError):
        if path.is_dir():
            return path.resolve()
    raise Unfit(f"must name a folder that exists, and there is none at {path}")


def folders(raw: object) -> tuple[Path, ...]:
    entries = raw.split(os.pathsep) if isinstance(raw, str) else _listed(raw)
    return tuple(dict.fromkeys(folder(entry) for entry in entries if text(entry)))


def file(raw: object) -> Path:
    if not (path := _path(raw)).is_absolute():
        raise Unfit(f"must name a file from / or ~, and {path} is relative")
    return path


def program(raw: object) -> Path:
    """A bare name stays bare, to be looked up on PATH. Whether it runs is for its user to find out."""
    path = _path(raw)
    return path.absolute() if os.sep in text(raw) else path


def server_url(raw: object) -> str:
    """One spelling for each address, so that two can be compared."""
    allowed = "must be an https:// address, or an http:// one on this machine (localhost, 127.0.0.1, [::1])"
    return _url(word(raw), allowed, _is_loopback)


def service_url(raw: object) -> str:
    """A model service, which people also run on their own network. Its whole endpoint is taken too."""
    return _nearby_or_secure(raw).removesuffix("/chat/completions")


def api_url(raw: object) -> str:
    """An IM's server, or one of the user's own. It is shown, so it must hold no token."""
    if re.search(r"/bot\d+(:|%3A)", address := _nearby_or_secure(raw), re.IGNORECASE):
        raise Unfit("must be the server's address alone, without /bot and the token")
    return address.removesuffix("/open-apis")


def _nearby_or_secure(raw: object) -> str:
    allowed = "must be an https:// address, or an http:// one on this machine or a private network"
    return _url(word(raw), allowed, _is_private)


def _url(address: str, allowed: str, may_be_plain: Callable[[str], bool]) -> str:
    try:
        parts = urlsplit(address)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise Unfit(allowed) from None
    if "@" in parts.netloc or "?" in address or "#" in address:
        raise Unfit("must be an address with no user name, password, ?query or #fragment")
    if not re.fullmatch(r"[\w.:-]+", host) or port == 0:
        raise Unfit(allowed)
    if parts.scheme != "https" and not (parts.scheme == "http" and may_be_plain(host)):
        raise Unfit(allowed)
    authority = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{authority}{parts.path.rstrip('/')}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".lan", ".internal", ".home.arpa"))


def _folded(raw: object) -> str:
    """For keywords and numbers, where letter case and full-width forms mean nothing."""
    return unicodedata.normalize("NFKC", str(raw)).strip().lower()


def _listed(raw: object) -> list[object]:
    return raw if isinstance(raw, list) else [raw]


def _items(entry: object) -> list[str]:
    return re.split(r"[\s,，、;；]+", entry if isinstance(entry, str) else text(entry))


def _path(raw: object) -> Path:
    try:
        return Path(re.sub("^～", "~", text(raw))).expanduser()
    except RuntimeError:
        raise Unfit("names the home of an unknown user; write the whole path") from None
