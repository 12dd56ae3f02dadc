"""`claw config get`, `set` and `unset`: the settings, by dotted names such as `projects.shop.check`."""

import json
import sys
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import attrgetter
from pathlib import Path

import click
import msgspec
from click.core import ParameterSource

from claw.cli.common import config_option, group_config_option, read_secret, warn
from claw.cli.editing import ConfigFile
from claw.cli.shell_lines import check_config_after, one_word
from claw.config import dotted, keys, values
from claw.config.dotted import Document, Setting
from claw.config.file import folded, read_config
from claw.config.paths import Paths
from claw.config.settings import CLAWMESSENGER, DEFAULT_HIDDEN, Routing, Settings
from claw.config.typed_values import json_in, value_from_json, value_from_words
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS

HIDDEN = "(hidden)"

# The keys whose own field is empty while their default applies, and the field that has it either way.
_IN_FORCE = {
    "access": "workspace.level",
    "maxAccess": "ceiling",
    "webPort": "web.port",
    "profilesFile": "profiles_file",
}


@click.group()
@group_config_option
def config(config: Path | None) -> None:
    """Show or change a setting. A running claw applies the change.

    \b
    Examples:
      claw config get
      claw config set access develop
      claw config set projectRoots ~/code ~/work
      claw config set projects.shop.check "pytest -q"
      claw config set assistant.baseUrl=https://llm.example.com/v1 assistant.model=big
      claw config unset channels.telegram.main.allowFrom
    """


@config.command("get")
@click.argument("name", metavar="[KEY]", required=False)
@click.option("--show-secrets", is_flag=True, help="Print tokens and keys too.")
@config_option
def get_setting(paths: Paths, name: str | None, show_secrets: bool) -> None:
    """Print the value in force, be it from a variable, the file or the default.

    Without a KEY, it lists them all. With one such as `projects.shop`, it lists those under it.
    """
    file, document = ConfigFile(paths), read_config(paths.config)
    wanted = Setting(()) if name is None else dotted.find_setting(name, document, CHANNEL_KINDS)
    found = [each for each in dotted.all_settings(document, CHANNEL_KINDS) if wanted.holds(each)]
    if not found and len(wanted.section) > 1:
        raise ConfigError(f"There is no {'.'.join(wanted.section)} in {paths.config}.")
    try:
        settings = file.settings(document)
    except ConfigError as error:
        settings = None
        warn(f"claw cannot use the file until this is mended, so no default is shown:\n{error}")
    for setting in found:
        value, variable = _value_of(setting, file, document, settings), setting.variable_in(file.environ)
        is_unchecked_url = settings is None and setting.name.endswith("Url")  # it may hold a token
        shown = _shown(value, hidden=(setting.is_secret or is_unchecked_url) and not show_secrets)
        if wanted.key is None:
            click.echo(f"{setting.name} = {shown}".rstrip() + (f"  (from {variable})" if variable else ""))
            continue
        click.echo(shown, nl=bool(shown))
        if variable:
            click.echo(f"That comes from {variable}, which overrides the file.", err=True)
        if shown in ("", HIDDEN):
            click.echo("--show-secrets prints it." if shown else f"{setting.name} is not set.", err=True)


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="KEY")
@click.argument("words", metavar="[VALUE]...", nargs=-1, type=click.UNPROCESSED)
@config_option
def set_setting(paths: Paths, name: str, words: tuple[str, ...]) -> None:
    """Change a setting, if claw could start with the new value.

    A list takes several values, or one with commas, or [] for none. For keys that need each other, write
    KEY=VALUE KEY=VALUE. Leave a secret's VALUE out, and it is asked for or read from a pipe. A line of
    shell, for check or setup, goes in quotes.
    """
    _check_shell_lines(paths, _assignments(name, words))
    file, document = ConfigFile(paths), read_config(paths.config)
    changes = dict(
        change
        for typed, given in _assignments(name, words)
        for change in _changes(dotted.find_setting(typed, document, CHANNEL_KINDS), given, document)
    )

    def edit(old: Document) -> Document:
        return reduce(lambda new, change: dotted.with_value(new, *change), changes.items(), old)

    done = (f"Set {each.name} to {_shown(value, hidden=each.is_secret)}." for each, value in changes.items())
    try:
        file.change(edit, list(changes), "\n".join(done))
    except ConfigError as error:
        if any(" is missing" in problem for problem in error.problems):
            raise ConfigError(*error.problems, "To set several keys at once: KEY=VALUE KEY=VALUE") from None
        raise
    if isinstance(hide := changes.get(dotted.top_level("hide")), list) and DEFAULT_HIDDEN not in hide:
        warn(f"hide lacks {DEFAULT_HIDDEN}, so agents can now read your keys and claw's files.", bold=True)


@config.command("unset")
@click.argument("names", metavar="KEY...", nargs=-1, required=True)
@config_option
def unset_setting(paths: Paths, names: tuple[str, ...]) -> None:
    """Take settings out of the file, so that their defaults apply. A misspelt key can be removed too."""
    document = read_config(paths.config)
    found = [dotted.find_entry(name, document, CHANNEL_KINDS) for name in names]
    done = f"Removed {', '.join(each.name for each in found if dotted.is_in(document, each))}."
    ConfigFile(paths).change(lambda old: reduce(dotted.without, found, old), found, done)


def _assignments(name: str, words: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """Each key as it was typed, with the words of its value."""
    if "=" not in name:
        return [(name, words[1:] if list(words[:1]) == ["="] else words)]  # as `get` lists them
    pairs = [word.partition("=") for word in (name, *words)]
    if not all(equals for _, equals, _ in pairs):
        raise click.UsageError(
            "Write KEY VALUE, or else KEY=VALUE for each. Put a value with spaces in quotes."
        )
    return [(typed, [value]) for typed, _, value in pairs]


def _check_shell_lines(paths: Paths, assignments: Sequence[tuple[str, Sequence[str]]]) -> None:
    """Before the file is read, since it may be another program's."""
    source = click.get_current_context().get_parameter_source("paths")
    for typed, words in assignments:
        try:
            setting = dotted.find_setting(typed, {}, CHANNEL_KINDS)
        except ConfigError:
            continue  # the file has the names from which to suggest one
        if setting.key and setting.key.parse is values.shell_line:
            line = one_word(setting.name, words)
            if source is ParameterSource.COMMANDLINE:
                check_config_after(line, paths)


def _changes(setting: Setting, words: Sequence[str], document: Document) -> Iterator[tuple[Setting, object]]:
    if setting.key is None:
        line = " ".join(words)
        yield from _changes_inside(
            setting, json_in(line) if line.lstrip().startswith("{") else line, document
        )
    elif setting.is_secret and not words:
        yield setting, value_from_words(setting, [read_secret(f"value of {setting.name}")])
    else:
        if setting.is_secret and sys.stdin.isatty():
            warn(
                "Your shell's history may keep that secret. Next time leave it out, and paste it when asked."
            )
        yield setting, value_from_words(setting, words)


def _changes_inside(outer: Setting, raw: object, document: Document) -> Iterator[tuple[Setting, object]]:
    """An object's keys are set one by one, so that each is checked and the others are kept."""
    if raw and isinstance(raw, str) and len(outer.section) == 2 and outer.section[0] == keys.PROJECTS:
        raw = {"folder": raw}
    if not (raw and isinstance(raw, dict)):
        raise ConfigError(
            f"{outer.name} holds several settings. Name one, as in {outer.name}.KEY, or give a JSON object. "
            f"`claw config get {outer.name}` lists them."
        )
    for name, value in raw.items():
        setting = dotted.find_setting(f"{outer.name}.{name}", document, CHANNEL_KINDS)
        if setting.key:
            yield setting, value_from_json(setting, value)
        else:
            yield from _changes_inside(setting, value, document)


def _value_of(setting: Setting, file: ConfigFile, document: Document, settings: Settings | None) -> object:
    """Without usable `settings`, it is what the variable or the file says, right or wrong."""
    assert setting.key
    variable = setting.variable_in(file.environ)
    raw = file.environ[variable] if variable else dotted.raw_value(document, setting)
    if settings is None:
        return raw
    return setting.key.parse(raw) if values.is_set(raw) else _default_of(setting, settings)


def _default_of(setting: Setting, settings: Settings) -> object:
    """What applies where a key is not set, which may be what another key implies."""
    assert setting.key
    name, field = setting.key.name, _IN_FORCE.get(setting.key.name, setting.key.field)
    holder: object = settings
    if setting.key in keys.ACCOUNT_KEYS:
        account = ":".join(map(folded, setting.section[1:])) or CLAWMESSENGER
        return {keys.MODE_KEY: Routing().mode, keys.ATTACHMENTS.name: settings.attachments_of(account)}.get(
            name
        )
    match setting.section:
        case () if name == "allowDangerFullAccess":
            return False
        case () if name == "maxAccess":
            holder = settings.all_projects[0]
        case (keys.PROJECTS, project):
            holder = next(each for each in settings.projects if folded(each.name) == folded(project))
            holder = settings if name == "model" else holder
        case (keys.CHANNELS, kind, bot):
            holder = next(each for each in settings.channels if each.account == f"{kind}:{folded(bot)}")
        case (section,):
            holder = getattr(settings, section)
    return holder and attrgetter(field)(holder)


def _shown(value: object, *, hidden: bool) -> str:
    """A text as it is, anything else as JSON, and nothing for a key that has no value."""
    if value is None or value == "":
        return ""
    if hidden:
        return HIDDEN
    plain = msgspec.to_builtins(value, enc_hook=str)
    if isinstance(plain, str) and plain.isprintable():
        return plain
    return json.dumps(
        int(plain) if isinstance(plain, float) and plain.is_integer() else plain, ensure_ascii=False
    )
