"""Which agent takes each account's messages, and the checks that the profiles they name can be used."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path

from msgspec.structs import replace

from claw.config.accounts import has_channel, path_of, with_routing
from claw.config.errors import WordedConfigError
from claw.config.file import edit_config, folded, locked, normalized_key, read_config, save_config
from claw.config.keys import MODE_KEY, PROFILE_KEY, PROJECTS, ROUTING_KEYS
from claw.config.profiles import (
    ChangedMeanwhile,
    NoSuchProfile,
    Profile,
    ProfileFile,
    enabled_profile,
    find_profile,
    profile_called,
)
from claw.config.reader import Section
from claw.config.settings import CLAWMESSENGER, WEB, Project, Routing, Settings
from claw.core.errors import ConfigError
from claw.texts.phrase import Language, Phrase
from claw.texts.profiles import RoutingTexts

Rename = Callable[[str], str]  # gives a profile's name now, for any name that a setting holds


class RoutingError(ConfigError):
    """An account's routing is wrong. `field` is the key to correct."""

    def __init__(self, account: str, field: str, problem: str, in_form: Phrase, name: str = "") -> None:
        super().__init__(f'Account "{account}", {field}: {problem}')
        self.field = field
        self._in_form = in_form
        self._name = name

    def for_form(self, language: Language) -> str:
        return self._in_form.text(language, name=self._name)


def parse_routing(account: str, document: Mapping[str, object]) -> Routing:
    """The routing that an object's keys describe, in camelCase or snake_case. Raises `RoutingError`."""
    section = Section(document)
    routing = Routing(**section.read(ROUTING_KEYS))
    for problem in section.problems:
        in_form = RoutingTexts.BAD_MODE if problem.key == MODE_KEY else RoutingTexts.BAD_NAME
        raise RoutingError(account, problem.key, f"It {problem.text}.", in_form)
    return routing


def check_routing(account: str, routing: Routing, profiles: Sequence[Profile]) -> None:
    """Raises `RoutingError` unless the account could run with these profiles."""
    if routing.profile:
        try:
            find_profile(profiles, routing.profile)
        except NoSuchProfile as error:
            is_known = profile_called(profiles, routing.profile)
            in_form = RoutingTexts.DISABLED if is_known else RoutingTexts.NO_SUCH_PROFILE
            problem = f"{error} Or give the account another."
            raise RoutingError(account, PROFILE_KEY, problem, in_form, routing.profile) from None
    elif routing.mode == "direct":
        problem = f"Name a profile, or change {MODE_KEY} from direct to ai."
        raise RoutingError(account, PROFILE_KEY, problem, RoutingTexts.NEEDS_PROFILE)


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

    def set(self, account: str, routing: Routing, *, replacing: Routing | None = None) -> None:
        """Save an account's routing and apply it. Call `check_routing` first. Raises `ClawError`.

        Given `replacing`, it raises `ChangedMeanwhile` if the file has been given yet another routing.
        """

        def edit(document: dict[str, object]) -> dict[str, object]:
            if account in self._channels and not has_channel(document, account):
                raise WordedConfigError(RoutingTexts.ACCOUNT_REMOVED, account=account, path=self._config)
            section = reduce(Section.child, path_of(account), Section(document))
            if replacing and Routing(**section.read(ROUTING_KEYS)) not in (replacing, routing):
                raise ChangedMeanwhile(RoutingTexts.NOT_APPLIED, path=self._config)
            return with_routing(document, account, routing)

        edit_config(self._config, edit)
        self._routings[account] = routing

    def rename_profiles(self, rename: Rename) -> None:
        """Apply what `rename_in_config` has saved."""
        for account, routing in self.all().items():
            self._routings[account] = replace(routing, profile=rename(routing.profile))


def current_name(profiles: Sequence[Profile], name: str) -> str:
    """The name that has replaced a former one. Any other name, an alias too, stays as it is."""
    return next((each.name for each in profiles if folded(name) in map(folded, each.former_names)), name)


def rename_in_config(path: Path, rename: Rename) -> None:
    """Rename the profile of each account and project in the file. It blocks, and raises `ClawError`."""

    def renamed(content: Mapping[str, object], key: str) -> dict[str, object]:
        result = dict(content)
        for typed, value in content.items():
            if isinstance(value, dict):
                result[typed] = renamed(value, "profile" if normalized_key(typed) == PROJECTS else key)
            elif isinstance(value, str) and normalized_key(typed) == normalized_key(key):
                result[typed] = rename(value)
        return result

    with locked(path):
        document = read_config(path)
        # Saving a file that is empty or gone would make it a valid one, and so lift every limit.
        if (edited := renamed(document, PROFILE_KEY)) != document:
            save_config(path, edited)


def is_taken_away(name: str, before: Sequence[Profile], after: Sequence[Profile]) -> bool:
    """Whether a setting's profile works before a change, and is missing or another's after it."""
    if (old := enabled_profile(before, name)) is None:
        return False
    new = enabled_profile(after, name)
    return new is None or (current_name(before, name) != name and not new.is_called(old.name))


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
        if is_taken_away(project.profile, before, after):
            raise ConfigError(project_needs(project, settings))


def project_needs(project: Project, settings: Settings) -> str:
    return (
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
