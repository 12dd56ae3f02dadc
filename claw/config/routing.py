"""Which agent takes each account's messages, and the checks that the profiles they name can be used."""

from collections.abc import Mapping, Sequence

from claw.config.accounts import has_channel, path_of
from claw.config.file import edit_config, with_keys_at
from claw.config.keys import MODE_KEY, PROFILE_KEY, ROUTING_KEYS
from claw.config.profiles import NoSuchProfile, Profile, ProfileFile, enabled_profile, find_profile
from claw.config.reader import Section
from claw.config.settings import CLAWMESSENGER, WEB, Routing, Settings
from claw.core.errors import ConfigError


class RoutingError(ConfigError):
    """An account's routing is wrong. `field` is the key to correct."""

    def __init__(self, account: str, field: str, problem: str) -> None:
        super().__init__(f'Account "{account}", {field}: {problem}')
        self.field = field


def parse_routing(account: str, document: Mapping[str, object]) -> Routing:
    """The routing that an object's keys describe, in camelCase or snake_case. Raises `RoutingError`."""
    section = Section(document)
    routing = Routing(**section.read(ROUTING_KEYS))
    for problem in section.problems:
        raise RoutingError(account, problem.key, f"It {problem.text}.")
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
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        self._channels = [channel.account for channel in settings.channels]
        node = [CLAWMESSENGER] if settings.lists_clawmessenger else []
        self._routings = dict.fromkeys([*node, *self._channels, WEB], Routing()) | settings.routings

    def all(self) -> Mapping[str, Routing]:
        return dict(self._routings)

    def of(self, account: str) -> Routing:
        return self._routings.get(account, Routing())

    def set(self, account: str, routing: Routing) -> None:
        """Save an account's routing and apply it. Call `check_routing` first. Raises `ClawError`."""

        def with_routing(document: dict[str, object]) -> dict[str, object]:
            if account in self._channels and not has_channel(document, account):
                raise ConfigError(f"{account} has been removed from {self._config}.")
            changes = {MODE_KEY: routing.mode, PROFILE_KEY: routing.profile}
            return with_keys_at(document, path_of(account), changes)

        edit_config(self._config, with_routing)
        self._routings[account] = routing


def check_named_profiles(settings: Settings, profiles: Sequence[Profile]) -> None:
    """Raises `ConfigError` for the first account or project that could not run with these profiles."""
    for account, routing in Routings(settings).all().items():
        check_routing(account, routing, profiles)
    for project in settings.projects:
        try:
            if project.profile:
                find_profile(profiles, project.profile)
        except NoSuchProfile as error:
            raise ConfigError(
                f"projects.{project.name}.profile (in {settings.paths.config}): {error} "
                "Or give the project another."
            ) from None


def check_projects_keep_profiles(
    settings: Settings, before: Sequence[Profile], after: Sequence[Profile]
) -> None:
    """Raises `ConfigError` if a change takes a project's profile away, which would stop the next start."""
    for project in settings.projects:
        if enabled_profile(before, project.profile) and not enabled_profile(after, project.profile):
            raise ConfigError(
                f'The project "{project.name}" depends on "{project.profile}". '
                f"First change projects.{project.name}.profile in {settings.paths.config}."
            )


def check_at_start(settings: Settings) -> None:
    """Raises `ConfigError` if an account or a project needs a profile that it cannot have."""
    file = ProfileFile(settings.profiles_file)
    named = [routing.profile for routing in settings.routings.values()]
    named += [project.profile for project in settings.projects]
    if file.trouble and any(named):
        raise ConfigError(file.trouble)
    check_named_profiles(settings, file.all())
