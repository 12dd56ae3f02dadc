"""Parsers for single values, whether they come from JSON or from an environment variable.

Each returns the clean value or raises `InvalidValue`, which says what is allowed and never repeats a secret.
"""

import ipaddress
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from claw.config.file import folded
from claw.texts import Phrase

Parser = Callable[[object], object]

MAX_PATTERNS = 500  # in a list of paths, hosts or tools

_YES = ("true", "1", "yes", "on")
_NO = ("false", "0", "no", "off")


class InvalidValue(Exception):
    """A value that a parser refuses. The text is the rest of a sentence that starts with the key's name.

    `chinese` says the same, for the web page. A value that no form there sets may go without.
    """

    def __init__(self, text: str, chinese: str = "") -> None:
        super().__init__(text)
        self.chinese = chinese


def is_set(raw: object) -> bool:
    """False for null and for blank text, which count as leaving a key out."""
    return bool(raw.strip()) if isinstance(raw, str) else raw is not None


def parses_as(parse: Parser, raw: object, expected: object) -> bool:
    """Whether `raw` is valid, and means `expected`."""
    try:
        return parse(raw) == expected
    except InvalidValue:
        return False


def text(raw: object) -> str:
    if isinstance(raw, bool) or not isinstance(raw, str | int):
        raise InvalidValue("must be text in double quotes", "必须是文本")
    value = str(raw).strip()
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in value):
        raise InvalidValue(
            "must be one line of UTF-8 text, with no control characters", "只能有一行，且不能含控制字符"
        )
    return value


def word(raw: object) -> str:
    value = text(raw)
    if not value.isprintable() or " " in value:
        raise InvalidValue(
            "must be one word, with no spaces or invisible characters in it", "不能含空格或不可见字符"
        )
    return value


def bearer_secret(raw: object) -> str:
    if not re.fullmatch(r"[!-~]{16,512}", value := text(raw)):
        raise InvalidValue(
            "must be 16 to 512 ASCII characters with no spaces; `openssl rand -hex 32` makes one"
        )
    return value


def api_key(raw: object) -> str:
    if not re.fullmatch(r"[!-~]*", value := text(raw)):
        raise InvalidValue("must be the key alone, in ASCII characters with no spaces")
    return value


def json_object(raw: object) -> dict[str, object]:
    if not isinstance(raw, dict):
        raise InvalidValue("must be an object, in {braces}", "必须是用 {花括号} 括起来的对象")
    return raw


def variable_name(raw: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value := text(raw)):
        raise InvalidValue(
            "must be the bare name of a variable, such as OPENAI_API_KEY",
            "必须是单独的变量名，例如 OPENAI_API_KEY",
        )
    return value


def words(raw: object) -> tuple[str, ...]:
    """A JSON list, or text with commas or spaces between the items."""
    try:
        items = [word(item) for entry in _as_list(raw) for item in _split_words(entry)]
    except InvalidValue:
        raise InvalidValue(
            "must be a list of names, or names with commas between them", "必须是名称列表，或用逗号分隔的名称"
        ) from None
    return tuple(dict.fromkeys(filter(None, items)))


def user_ids(raw: object) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFKC", item) for item in words(raw))


def host_patterns(raw: object) -> tuple[str, ...]:
    """Host names or addresses, in lower case and in ASCII. A name may start with `*.`."""
    return tuple(dict.fromkeys(map(_host_pattern, _at_most(words(raw)))))


def host_names(raw: object) -> tuple[str, ...]:
    """Like `host_patterns`, but each stands for one host."""
    with suppress(InvalidValue):
        if not any("*" in host for host in host_patterns(raw)):
            return host_patterns(raw)
    raise InvalidValue(
        "must list whole names such as claw.example.com, with no *, port or path",
        "必须是完整的主机名，例如 claw.example.com，不能带 *、端口或路径",
    )


def hook_host_names(raw: object) -> tuple[str, ...]:
    if own := next(filter(_is_loopback, names := host_names(raw)), None):
        raise InvalidValue(
            f"cannot hold {own}, which would lock you out of the web chat. Webhooks are served under this "
            "machine's own names anyway, so list only a tunnel's"
        )
    return names


def time_zone(raw: object) -> str:
    """A name from the IANA database, as that spells it."""
    from zoneinfo import available_timezones  # reads the disk, so only if the key is set

    typed = folded(text(raw)).replace(" ", "_")
    if found := next((name for name in available_timezones() if name.lower() == typed), None):
        return found
    raise InvalidValue("must name a time zone such as Asia/Shanghai, Europe/London or UTC")


def _host_pattern(typed: str) -> str:
    """People paste addresses, so a scheme and a final slash are dropped. A port or a path would mislead."""
    host = re.sub(r"^https?://|\.?/?$", "", folded(typed))
    with suppress(ValueError):
        return str(ipaddress.ip_address(host.strip("[]")))
    wildcard, name = ("*.", host[2:]) if host.startswith("*.") else ("", host)
    with suppress(UnicodeError):
        if re.fullmatch(r"[\w-]+(\.[\w-]+)*", name := name.encode("idna").decode()):
            return wildcard + name
    raise InvalidValue("must list hosts such as pypi.org or *.npmjs.org, with no port, path or password")


def tool_patterns(raw: object) -> tuple[str, ...]:
    """MCP tools as `SERVER/TOOL`. A server alone means all its tools. Claude Code's spelling works too."""
    patterns = []
    for typed in map(folded, _at_most(words(raw))):
        if typed.startswith("mcp__"):
            typed = typed.removeprefix("mcp__").replace("__", "/", 1)
        if not re.fullmatch(r"[\w*.:@-]+(/[\w*./-]+)?", typed):
            raise InvalidValue("must list MCP tools as SERVER/TOOL, such as docs/search or docs/*")
        patterns.append(typed if "/" in typed else f"{typed}/*")
    return tuple(dict.fromkeys(patterns))


def path_patterns(raw: object) -> tuple[str, ...]:
    """Paths that need not exist, and may hold wildcards. The word "default" is kept in lower case.

    A single text is cut at its commas, but not at its spaces, which a path may have.
    """
    typed = re.split("[,，、]", raw) if isinstance(raw, str) else _as_list(raw)
    try:
        entries = [re.sub("^～", "~", entry) for entry in map(text, typed) if entry]
    except InvalidValue:
        raise InvalidValue('must be a list of paths, such as ["default", ".env"], or [] for none') from None
    if typed and not entries:  # a slip must not turn the default list off
        raise InvalidValue("has only blank entries; list some paths, or write [] for none")
    patterns = []
    for entry in _at_most(entries):
        if folded(entry) == "default":
            entry = "default"
        elif "$" in entry or re.match("~[^/]", entry):
            raise InvalidValue("must list paths from /, from ~/ or from the project, with no $variable")
        elif os.path.normpath(entry).rstrip("/") in ("", ".", "~"):
            raise InvalidValue(f"cannot hold {entry}, since no agent could work; list what is inside it")
        elif re.search(r"[^/]\*\*|\*\*[^/]", entry):
            raise InvalidValue("may have ** only as a whole part of a path, as in **/*.pem")
        patterns.append(entry)
    return tuple(dict.fromkeys(patterns))


def project_paths(raw: object) -> tuple[str, ...]:
    """Paths inside a project, which need not exist and may hold wildcards."""
    typed = re.split("[,，、]", raw) if isinstance(raw, str) else _as_list(raw)
    try:
        entries = [os.path.normpath(entry) for entry in map(text, typed) if entry]
    except InvalidValue:
        raise InvalidValue('must be a list of paths, such as [".env", "config/*.local"]') from None
    for entry in _at_most(entries):
        if entry[0] in "/~～" or entry.split("/")[0] in (".", "..", ".git"):
            raise InvalidValue(f"must list paths inside the project, such as .env, and {entry} is none")
    return tuple(dict.fromkeys(entries))


def shell_line(raw: object) -> str:
    if not isinstance(raw, str):
        raise InvalidValue(
            'must be one line of shell in double quotes, such as "make lint && make test"',
            '必须是带双引号的一行命令，例如 "make test"',
        )
    return text(raw)


def _at_most(items: Sequence[str]) -> Sequence[str]:
    if len(items) > MAX_PATTERNS:
        raise InvalidValue(f"lists more than the {MAX_PATTERNS} entries allowed; use * to join some")
    return items


def flag(raw: object) -> bool:
    if (value := folded(str(raw))) not in _YES + _NO:
        raise InvalidValue("must be true or false (or 1/0, yes/no, on/off)", "必须是 true 或 false")
    return value in _YES


def one_of(*choices: str, **aliases: str) -> Parser:
    """A parser for a keyword. Each alias is another word for one of the choices."""

    def parse(raw: object) -> str:
        value = folded(str(raw)).replace("_", "-")
        if value not in choices and value not in aliases:
            *others, last = choices
            raise InvalidValue(
                f"must be {', '.join(others)} or {last}", f"必须是 {'、'.join(others)} 或 {last}"
            )
        return aliases.get(value, value)

    return parse


def whole_number(low: int, high: int) -> Parser:
    def parse(raw: object) -> int:
        with suppress(ValueError):
            if low <= (value := float(folded(str(raw)))) <= high and value.is_integer():
                return int(value)
        raise InvalidValue(
            f"must be a whole number from {low} to {high}", f"必须是 {low} 到 {high} 之间的整数"
        )

    return parse


def seconds(raw: object) -> float:
    with suppress(ValueError):
        if 0 < (value := float(folded(str(raw)))) < float("inf"):
            return value
    raise InvalidValue("must be a number of seconds above 0", "必须是大于 0 的秒数")


def hours(raw: object) -> float:
    with suppress(ValueError):
        if 0.01 <= (value := float(folded(str(raw)))) <= 720:
            return int(value) if value.is_integer() else value
    raise InvalidValue("must be a number of hours from 0.01 to 720", "必须是 0.01 到 720 之间的小时数")


def version_number(raw: object) -> str:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){2}", typed := folded(str(raw)).removeprefix("v")):
        raise InvalidValue("must be a version such as 2.4.9", "必须是 2.4.9 这样的版本号")
    return typed


def folder(raw: object) -> Path:
    path = _path(raw)
    if not path.is_absolute():
        raise InvalidValue(
            f"must name a folder from / or ~, and {path} is relative",
            f"必须以 / 或 ~ 开头，而 {path} 是相对路径",
        )
    with suppress(OSError):
        if path.is_dir():
            return path.resolve()
    raise InvalidValue(
        f"must name a folder that exists, and there is none at {path}",
        f"必须是已存在的文件夹，但找不到 {path}",
    )


def folders(raw: object) -> tuple[Path, ...]:
    entries = raw.split(os.pathsep) if isinstance(raw, str) else _as_list(raw)
    return tuple(dict.fromkeys(folder(entry) for entry in entries if text(entry)))


def file(raw: object) -> Path:
    if not (path := _path(raw)).is_absolute():
        raise InvalidValue(f"must name a file from / or ~, and {path} is relative")
    return path


def program(raw: object) -> Path:
    """A path, or a bare name to look up on PATH. The program does not have to exist yet."""
    path = _path(raw)
    return path.absolute() if os.sep in text(raw) else path


def server_url(raw: object) -> str:
    """A ClawMessenger server's address, normalized so that two spellings of it compare equal."""
    allowed = Phrase(
        "must be an https:// address, or an http:// one on this machine (localhost, 127.0.0.1, [::1])",
        "必须是 https:// 地址，或本机（localhost、127.0.0.1、[::1]）的 http:// 地址",
    )
    return _url(word(raw), allowed, _is_loopback)


def service_url(raw: object) -> str:
    """A model service's base address. People often paste the whole endpoint, so that is accepted too."""
    return _https_or_private(raw).removesuffix("/chat/completions")


def transcription_url(raw: object) -> str:
    """The same, for a transcription service."""
    return service_url(raw).removesuffix("/audio/transcriptions")


def whisper_model(raw: object) -> str:
    """A model's id on the Hugging Face Hub. A bare size is one of OpenAI's."""
    name = text(raw)
    size = name.lower().removeprefix("whisper-")
    if re.fullmatch(r"(tiny|base|small|medium)(\.en)?|large-v[23]|large-v3-turbo", size):
        return f"openai/whisper-{size}"
    if not re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", name, re.ASCII):
        raise InvalidValue(
            "must be tiny, base, small, medium, large-v3, large-v3-turbo or a Hugging Face id such as "
            "openai/whisper-small. For a model on disk use folder, and for a service add baseUrl"
        )
    return name


def api_url(raw: object) -> str:
    """A chat service's address. `claw channel list` prints it, so it must hold no token."""
    if re.search(r"/bot\d+(:|%3A)", address := _https_or_private(raw), re.IGNORECASE):
        raise InvalidValue(
            "must be the server's address alone, without /bot and the token",
            "只能填服务器地址，不要带 /bot 和令牌",
        )
    return address.removesuffix("/open-apis")


def _https_or_private(raw: object) -> str:
    allowed = Phrase(
        "must be an https:// address, or an http:// one on this machine or a private network",
        "必须是 https:// 地址，或本机、内网的 http:// 地址",
    )
    return _url(word(raw), allowed, _is_private)


def _url(address: str, allowed: Phrase, allows_http: Callable[[str], bool]) -> str:
    try:
        parts = urlsplit(address)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise InvalidValue(*allowed) from None
    if "@" in parts.netloc or "?" in address or "#" in address:
        raise InvalidValue(
            "must be an address with no user name, password, ?query or #fragment",
            "不能含用户名、密码、?参数或 #片段",
        )
    if not re.fullmatch(r"[\w.:-]+", host) or port == 0:
        raise InvalidValue(*allowed)
    if parts.scheme != "https" and not (parts.scheme == "http" and allows_http(host)):
        raise InvalidValue(*allowed)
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


def _as_list(raw: object) -> list[object]:
    return raw if isinstance(raw, list) else [raw]


def _split_words(entry: object) -> list[str]:
    return re.split(r"[\s,，、;；]+", entry if isinstance(entry, str) else text(entry))


def _path(raw: object) -> Path:
    try:
        return Path(re.sub("^～", "~", text(raw))).expanduser()
    except RuntimeError:
        raise InvalidValue(
            "names the home of an unknown user; write the whole path",
            "指向了未知用户的主目录，请填写完整路径",
        ) from None
