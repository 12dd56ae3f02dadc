"""Noticing that the config file has changed under a running claw, and reading it with the care that needs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from claw.config.channels import ChannelFormat
from claw.config.file import normalized_key, read_config
from claw.config.keys import ALLOW_PROJECTS, LIMITING_KEYS, PROJECTS, ROUTING_KEYS
from claw.config.load import checked_settings, unknown_keys
from claw.config.routing import check_at_start
from claw.config.settings import CLAWMESSENGER, Settings
from claw.core.errors import ConfigError

Content = Mapping[str, object]


class FileGone(ConfigError):
    """The file is empty or missing, although the settings in force came from it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f'{path} is empty or gone. For the defaults, write {{"version": 1}} in it.')


class UnvouchedChange(ConfigError):
    """The file has a change that an agent could have made, and that no person has vouched for."""


def stamp_of(path: Path) -> str:
    """A value that changes whenever the file does."""
    try:
        status = path.stat()
    except OSError as error:
        return f"error {error.errno}"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def read_changed(
    in_force: Settings, last_good: Content | None, environ: Mapping[str, str], kinds: Sequence[ChannelFormat]
) -> tuple[Content, Settings]:
    """The file's content and its settings. It blocks, and raises `ConfigError`.

    It refuses two things that a start accepts, since each would silently lift a limit with nobody at the
    terminal: a file that is empty or gone, as an editor may leave it, and a limit whose key is misspelt.
    """
    paths = in_force.paths._replace(moved_profiles=None)
    content = read_config(paths.config)
    if last_good and not content:
        raise FileGone(paths.config)
    known = unknown_keys(content if last_good is None else last_good, kinds)
    for key in unknown_keys(content, kinds):
        if key not in known and key.suggestion in (*LIMITING_KEYS, ALLOW_PROJECTS.name):
            raise ConfigError(f"{key.path!r} (in {paths.config}) is not a setting. Write {key.suggestion}.")
    settings = checked_settings(paths, content, environ, kinds)
    check_at_start(settings)
    return content, settings


def set_by_people(content: Content, section: tuple[str, ...] = ()) -> dict[tuple[str, ...], object]:
    """Each value by its path, apart from those that a running claw saves by itself."""
    found: dict[tuple[str, ...], object] = {}
    for key, value in content.items():
        if isinstance(value, dict):
            found |= set_by_people(value, (*section, key))
        elif not _is_saved_by_claw(section, key):
            found[(*section, key)] = value
    return found


def _is_saved_by_claw(section: tuple[str, ...], key: str) -> bool:
    """It renews ClawMessenger's token, saves routings, and follows a profile's rename."""
    if section and normalized_key(section[0]) == PROJECTS:
        return len(section) == 2 and normalized_key(key) == "profile"
    is_routing = any(each.matches(key) for each in ROUTING_KEYS)
    return is_routing or (not section and normalized_key(key) in ("version", "token"))


def connections(settings: Settings) -> dict[str, object]:
    """By account that is not disabled, all that its link is made from. That leaves out who may use it."""
    served = (each for each in settings.channels if not each.disabled)
    found: dict[str, object] = {each.account: replace(each, allow_from=()) for each in served}
    if (node := settings.clawmessenger).is_served:
        found[CLAWMESSENGER] = replace(node, allow_from=())
    return found
