"""Which agent takes each account's messages."""

from collections.abc import Mapping, Sequence

from claw.config.file import read_config, spelling, update_config
from claw.config.profiles import NoSuchProfile, Profile, ProfileFile, find_profile
from claw.config.sections import MODE_KEY, PROFILE_KEY, place_of, read_routing
from claw.config.settings import CLAWMESSENGER, WEB, Routing, Settings
from claw.core.errors import ConfigError

__all__ = ["Routing", "RoutingError", "Routings", "check_at_start", "check_routing", "parse_routing"]


class RoutingError(ConfigError):
    def __init__(self, account: str, field: str, problem: str) -> None:
        super().__init__(f'Account "{account}", {field}: {problem}')
        self.account = account
        self.field = field


def parse_routing(account: str, document: Mapping[str, object]) -> Routing:
    """From an account's keys, in either spelling. Raises `RoutingError`."""
    problems: dict[str, str] = {}
    routing = read_routing(document, problems)
    for field, problem in problems.items():
        raise RoutingError(account, field, f"It {problem}.")
    return routing


def check_routing(account: str, routing: Routing, profiles: Sequence[Profile]) -> None:
    """Raises `RoutingError` unless the account could run with these profiles."""
    if routing.profile:
        try:
            find_profile(profiles, routing.profile)
        except NoSuchProfile as error:
            raise RoutingError(account, PROFILE_KEY, f"{error} Or give the account another.") from None
    elif routing.mode == "direct":
        raise RoutingError(account, PROFILE_KEY, f"Name a profile, or change {MODE_KEY} from direct to ai.")


class Routings:
    """Each account's saved routing. A chat's own overrides are in the store."""

    def __init__(self, settings: Settings) -> None:
        self._config = settings.paths.config
        self._routings = {CLAWMESSENGER: Routing(), WEB: Routing(), **settings.routings}

    def all(self) -> Mapping[str, Routing]:
        return dict(self._routings)

    def of(self, account: str) -> Routing:
        return self._routings.get(account, Routing())

    def set(self, account: str, routing: Routing) -> None:
        """Save it, and put it in force. Call `check_routing` first. Raises `ClawError`."""
        document = _with_routing(read_config(self._config), place_of(account), routing)
        update_config(self._config, {}, document)
        self._routings[account] = routing

    def check(self, profiles: Sequence[Profile]) -> None:
        """Raises `RoutingError` for the first account that could not run with these profiles."""
        for account, routing in self._routings.items():
            check_routing(account, routing, profiles)


def check_at_start(settings: Settings) -> None:
    """Raises `ConfigError` if an account needs a profile that it cannot have."""
    file = ProfileFile(settings.profiles_file)
    if file.trouble and any(routing.profile for routing in settings.routings.values()):
        raise ConfigError(file.trouble)
    Routings(settings).check(file.all())


def _with_routing(section: object, place: Sequence[str], routing: Routing) -> dict[str, object]:
    kept = dict(section) if isinstance(section, dict) else {}
    if place:
        key = next((key for key in kept if spelling(key) == spelling(place[0])), place[0])
        return kept | {key: _with_routing(kept.get(key), place[1:], routing)}
    changes = {MODE_KEY: routing.mode, PROFILE_KEY: routing.profile}
    respelled = {spelling(key): key for key in changes}
    return {respelled.get(spelling(key), key): value for key, value in kept.items()} | changes
