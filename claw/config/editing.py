"""Changing the config file from a command, with the checks that claw makes when it starts."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from claw.config import keys
from claw.config.channels import ChannelFormat
from claw.config.dotted import Document
from claw.config.file import json_bytes, locked, read_config, save_config
from claw.config.load import settings_from
from claw.config.paths import Paths
from claw.config.profiles import Profile
from claw.config.routing import check_at_start, check_named_profiles
from claw.core.errors import ConfigError

Edit = Callable[[Document], Document]


class Edited(Struct, frozen=True):
    """The file's content before and after an edit, and what is still wrong with it."""

    before: Document
    after: Document
    problems: tuple[str, ...]

    @property
    def has_changed(self) -> bool:
        return json_bytes(self.before) != json_bytes(self.after)


class Editor:
    """Edits one config file. It refuses an edit that brings a fault, but lets faults be mended one by one."""

    def __init__(self, paths: Paths, environ: Mapping[str, str], kinds: Sequence[ChannelFormat]) -> None:
        self._paths = paths
        self._environ = environ
        self._kinds = kinds

    def apply(self, edit: Edit, named: Sequence[str] = ()) -> Edited:
        """Edit the file as it is now, and save it unless nothing changes. Raises `ClawError`.

        `named` are the dotted names of the keys that it sets.
        """
        self.preview(edit, named)  # taking the lock makes the folder, which a refusal should not
        with locked(self._paths.config):
            if (edited := self.preview(edit, named)).has_changed:
                save_config(self._paths.config, edited.after)
        return edited

    def preview(
        self, edit: Edit, named: Sequence[str] = (), profiles: Sequence[Profile] | None = None
    ) -> Edited:
        """What `apply` would do. With `profiles`, as if the profiles file held those."""
        before = read_config(self._paths.config)
        after = edit(before)
        old, now = self.problems(before), self.problems(after, profiles)
        new = [problem for problem in now if problem not in old]
        # One fault can hide another, which then looks new once the first is mended.
        mends = any(problem not in now for problem in old)
        labels = tuple(f"{name} (in ".lower() for name in named)
        if new and (not mends or any(problem.lower().startswith(labels) for problem in new)):
            raise ConfigError(*new, "Nothing was saved.")
        return Edited(before, after, now)

    def problems(self, document: Document, profiles: Sequence[Profile] | None = None) -> tuple[str, ...]:
        """Why claw would not start with this content, with the variables that override it, or without."""
        overriding = {key.variable for key in keys.TOP_LEVEL_KEYS} - {"CLAW_PROFILES"}  # it names the file
        bare = {name: value for name, value in self._environ.items() if name not in overriding}
        found: list[str] = []
        for environ in (self._environ, bare):
            try:
                settings = settings_from(self._paths, document, environ, self._kinds)
                if profiles is None:
                    check_at_start(settings)
                else:
                    check_named_profiles(settings, profiles)
            except ConfigError as error:
                found += error.problems
        return tuple(dict.fromkeys(found))
