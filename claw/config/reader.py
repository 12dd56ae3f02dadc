"""The one reader of the JSON objects in the config file and the profiles file.

Declare each `Key` once, wrap an object in a `Section`, and read the keys from it:

    section = Section({"MaxConcurrent": "4", "colour": "red"})
    section.read([Key("maxConcurrent", "max_concurrent", values.whole_number(1, 256))])

That returns `{"max_concurrent": 4}`. Reading never raises. Afterwards `section.problems` holds every wrong
value, and `section.unknown_keys` every key that nothing read (here, "colour").
"""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from msgspec import Struct

from claw.config import values
from claw.config.file import folded, normalized_key


class Key(Struct, frozen=True):
    """The declaration of one key. Its default is that of the field that it fills."""

    name: str  # as the manual spells it; letter case and stray spaces never matter
    field: str  # where its value goes; "web.token" is the field `token` inside `web`
    parse: values.Parser  # may return None, which leaves the default
    variable: str | None = None  # the environment variable that overrides the file
    aliases: tuple[str, ...] = ()  # other names that are accepted
    misnomers: tuple[str, ...] = ()  # names that are not accepted, but get a hint that points here
    if_missing: str = ""  # for a required key, the problem to report when it has no value
    snake_case: bool = True  # whether `_` in the name is ignored, so that api_url means apiUrl
    blank_is_unset: bool = True  # otherwise null and "" go to the parser

    def matches(self, typed: str) -> bool:
        """Whether a name in a file means this key."""
        normalize = normalized_key if self.snake_case else folded
        return normalize(typed) in map(normalize, (self.name, *self.aliases))

    def entries_in(self, content: Mapping[str, object]) -> list[tuple[str, object]]:
        """The name and raw value of each entry that sets this key. There may be one for each spelling."""
        return [
            (typed.strip(), raw)
            for typed, raw in content.items()
            if self.matches(typed) and (values.is_set(raw) or not self.blank_is_unset)
        ]


class Problem(Struct, frozen=True):
    """Something wrong with one key. It never holds a secret."""

    key: str  # as declared, without the path of its section
    label: str  # what the user must look for: a variable, or a dotted path in the file
    text: str  # the rest of a sentence that starts with the label
    in_environment: bool = False
    chinese: str = ""  # `text` in Chinese, if there is a translation

    def sentence(self, file: Path) -> str:
        return f"{self.label} (in {'the environment' if self.in_environment else file}) {self.text}."


class UnknownKey(Struct, frozen=True):
    """A key that nothing reads: a typing mistake, or another program's."""

    prefix: str  # the path of its section, such as "channels.web."; empty at the top level
    name: str
    suggestion: str | None  # the key of that section that it resembles

    @property
    def path(self) -> str:
        return self.prefix + self.name


class Section:
    """One JSON object that is being read. It collects its problems and those of the objects inside it."""

    def __init__(self, content: Mapping[str, object], prefix: str = "") -> None:
        self._content = content
        self._prefix = prefix
        self._known: list[Key] = []
        self._takes_any_name = False
        self._typed_names: dict[str, str] = {}  # by key, its spelling in the file
        self._variables: dict[str, str] = {}  # by key, the variable that overrode the file
        self._problems: dict[str, Problem] = {}
        self._children: list[Section] = []

    @property
    def is_empty(self) -> bool:
        return not self._content

    @property
    def problems(self) -> list[Problem]:
        """All that were found so far, at most one for each key."""
        return [*self._problems.values(), *(each for child in self._children for each in child.problems)]

    @property
    def unknown_keys(self) -> list[UnknownKey]:
        """The keys that have been neither read, expected nor rejected so far."""
        own = [
            UnknownKey(self._prefix, name, self._suggestion_for(name))
            for name in ({} if self._takes_any_name else self._content)
            if name not in self._problems and not any(key.matches(name) for key in self._known)
        ]
        return own + [each for child in self._children for each in child.unknown_keys]

    def read(self, keys: Iterable[Key], environ: Mapping[str, str] | None = None) -> dict[str, Any]:
        """The parsed values by field, ready to pass to a struct. Unset and wrong keys are left out."""
        found: dict[str, Any] = {}
        for key in keys:
            self._known.append(key)
            try:
                value = self._value_of(key, environ or {})
            except values.InvalidValue as error:
                self.reject(key.name, str(error), error.chinese)
                continue
            if value is not None:
                outer, _, field = key.field.rpartition(".")
                (found.setdefault(outer, {}) if outer else found)[field] = value
            elif key.if_missing:
                self.reject(key.name, key.if_missing, "没有填写，但这一项是必需的")
        return found

    def expect(self, keys: Iterable[Key]) -> None:
        """Count keys as known, although they are read elsewhere or later."""
        self._known += keys

    def has(self, name: str) -> bool:
        return normalized_key(name) in map(normalized_key, self._content)

    def reject(self, key: str, text: str, chinese: str = "") -> None:
        """Record a problem that no parser can see, such as a conflict between two keys."""
        if variable := self._variables.get(key):
            self._problems[key] = Problem(key, variable, text, in_environment=True, chinese=chinese)
        else:
            label = self._prefix + self._typed_names.get(key, key)
            self._problems[key] = Problem(key, label, text, chinese=chinese)

    def child(self, name: str, misnomers: tuple[str, ...] = ()) -> "Section":
        """The object under a key. It is empty if the key is unset or does not hold an object."""
        found = self.read([Key(name, "content", values.json_object, misnomers=misnomers)])
        return self.add_child(name, found.get("content", {}))

    def named_entries(self) -> Mapping[str, object]:
        """The content of an object whose keys are names that the user chose, so none is unknown."""
        self._takes_any_name = True
        return self._content

    def add_child(self, name: str, content: Mapping[str, object]) -> "Section":
        """A section for one of the `named_entries`."""
        self._children.append(child := Section(content, f"{self._prefix}{name}."))
        return child

    def _value_of(self, key: Key, environ: Mapping[str, str]) -> object:
        if key.variable and values.is_set(environ.get(key.variable)):
            self._variables[key.name] = key.variable
            return key.parse(environ[key.variable])
        if not (entries := key.entries_in(self._content)):
            return None
        (self._typed_names[key.name], raw), *others = entries
        for other_name, other_raw in others:
            if other_raw != raw:
                raise values.InvalidValue(
                    f"is given twice, and disagrees with {other_name}; keep one of them",
                    f"写了两次，且与 {other_name} 不一致，请只保留一个",
                )
        return key.parse(raw)

    def _suggestion_for(self, typed: str) -> str | None:
        names = {
            _letters(name): key.name
            for key in self._known
            for name in (key.name, key.variable, *key.misnomers)
            if name
        }
        closest = get_close_matches(_letters(typed), names, n=1, cutoff=0.85)
        return names[closest[0]] if closest else None


def _letters(name: str) -> str:
    """A name without what tells a key from its variable, so that codexSandbox is like CLAW_CODEX_SANDBOX."""
    return normalized_key(name).replace("-", "").removeprefix("claw")
