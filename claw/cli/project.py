"""`claw project add`, `list` and `remove`: the named `projects` in the config file."""

import shlex
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import click

from claw.cli.common import config_flag, config_option, group_config_option, print_table
from claw.cli.editing import ConfigFile
from claw.cli.shell_lines import TakesShellLines
from claw.config import dotted, values
from claw.config.dotted import Document, Setting
from claw.config.file import folded, read_config
from claw.config.folders import as_written, is_too_wide, name_for, suggested_check
from claw.config.keys import PROJECTS
from claw.config.paths import Paths
from claw.config.project_edits import names_of_folder, saved_names, without_project
from claw.config.reader import Key
from claw.config.settings import DEFAULT_PROJECT, Project
from claw.config.typed_values import value_from_json
from claw.core.errors import ConfigError
from claw.links.kinds import CHANNEL_KINDS

_FOLDER = Setting((), Key("FOLDER", "", values.folder))  # the argument, as errors name it


@click.group()
@group_config_option
def project(config: Path | None) -> None:
    """Add, list and remove the folders that chats work in. A running claw applies the change.

    \b
    Examples:
      claw project add
      claw project add ~/code/shop --check "pytest -q" --access develop
      claw project list
      claw project remove shop
    """


@project.command(cls=TakesShellLines)
@click.argument("words", metavar="[[NAME] FOLDER]", nargs=-1)
@click.option("--name", help="What chats call it.  [default: the folder's name]")
@click.option("--check", metavar="COMMAND", help="The line of shell that /check runs.")
@click.option("--setup", metavar="COMMAND", help="The line of shell that prepares a new worktree.")
@click.option("--access", metavar="LEVEL", help="Where its chats start: read, edit, develop or full.")
@click.option("--max-access", metavar="LEVEL", help="The widest level that /access can choose.")
@click.option("--model", help="Codex's model there.")
@click.option("--profile", "--agent", metavar="NAME", help="The profile that takes its messages.")
@config_option
def add(paths: Paths, words: tuple[str, ...], name: str | None, **options: str | None) -> None:
    """Add a folder, by default the current one. If it is a project already, the options change it."""
    if len(words) > (1 if name else 2):
        raise click.UsageError("Give one folder, and at most one name. Put a path with spaces in quotes.")
    folder = values.folder(value_from_json(_FOLDER, words[-1] if words else "."))
    if not words and is_too_wide(folder, paths):
        raise ConfigError(
            f"{folder} holds your home folder or claw's own files, which is too much for an agent. "
            "Go to a project's folder, or name one: claw project add FOLDER"
        )
    document = read_config(paths.config)
    name = _name_to_use(document, folder, words[0] if len(words) == 2 else name)
    options["maxAccess"] = options.pop("max_access")
    named = {dotted.of_project(name, key): raw for key, raw in options.items() if raw is not None}
    changes = {setting: value_from_json(setting, raw) for setting, raw in named.items()}

    def edit(new: Document) -> Document:
        if _name_to_use(new, folder, name) not in saved_names(new):  # another command may have been quicker
            new = dotted.with_value(new, dotted.of_project(name, "folder"), as_written(folder))
        for setting, value in changes.items():
            new = dotted.with_value(new, setting, value)
        return new

    is_new = name not in saved_names(document)
    done = f"Added {name}, in {folder}. In a chat, send: /project {name}" if is_new else f"Changed {name}."
    if not ConfigFile(paths).change(edit, list(changes), done):
        click.echo(f"{folder} is the project {name} already.")
    if is_new and options["check"] is None and (check := suggested_check(folder)):
        command = shlex.join(["claw", "config", "set", dotted.of_project(name, "check").name, check])
        click.echo(f"To give it a Check button:\n  {command}{config_flag(paths)}")


@project.command("list")
@config_option
def list_projects(paths: Paths) -> None:
    """Show the projects, and the repositories under projectRoots."""
    file, document = ConfigFile(paths), read_config(paths.config)
    settings = file.settings(document)
    named = [each for each in settings.all_projects if not each.is_found]
    print_table([("NAME", "FOLDER", "ACCESS", "AGENT", "CHECK"), *map(_row, named)])
    if not file.names_folder(document):
        click.echo(f"\n{DEFAULT_PROJECT} is wherever claw starts, until you set codexDir or run `claw init`.")
    if settings.project_roots:
        roots, found = ", ".join(map(as_written, settings.project_roots)), settings.found_projects
        click.echo(f"\nRepositories under projectRoots ({roots}), which the owner can pick: {len(found)}")
        print_table([_row(each)[:2] for each in found])


@project.command()
@click.argument("name")
@config_option
def remove(paths: Paths, name: str) -> None:
    """Take a project, given by its name or its folder, out of the config file. The folder stays."""
    name = _find(read_config(paths.config), name)

    done = f"Removed {name}. Its folder is untouched, and its chats must choose again with /project."
    ConfigFile(paths).change(lambda document: without_project(document, name, CHANNEL_KINDS), [], done)


def _row(project: Project) -> tuple[str, ...]:
    level = project.workspace.level
    access = level if project.ceiling == level else f"{level}, up to {project.ceiling}"
    return project.label, as_written(project.own_folder), access, project.profile, project.workflow.check


def _name_to_use(document: Document, folder: Path, wanted: str | None) -> str:
    """The wanted name, else the one that the folder has already, else a free one."""
    saved, own = saved_names(document), names_of_folder(document, folder)
    if wanted is None:
        return own[0] if own else name_for(folder, saved)
    if not wanted.strip():
        raise ConfigError("The project's name is empty. Leave it out to use the folder's.")
    name = next((each for each in saved if folded(each) == folded(wanted)), wanted.strip())
    if name in saved and name not in own:
        raise ConfigError(
            f"{name} is another folder's name already. Choose another, or move that project with "
            f"`claw config set {PROJECTS}.{name}.folder FOLDER`."
        )
    return name


def _find(document: Document, typed: str) -> str:
    saved = saved_names(document)
    found: Sequence[str] = [name for name in saved if folded(name) == folded(typed)]
    if not found and typed.strip() and (folder := Path(typed).absolute()).is_dir():
        found = names_of_folder(document, folder.resolve())
    if len(found) > 1 and folded(found[0]) != folded(typed):
        raise ConfigError(f"Several projects have that folder. Name one of them: {', '.join(found)}.")
    if found:
        return found[0]
    if folded(typed) == DEFAULT_PROJECT:
        raise ConfigError("The default project stays. To move it: claw config set codexDir FOLDER")
    near = get_close_matches(typed, saved, n=1)
    advice = f"Did you mean {near[0]}?" if near else f"The named ones are: {', '.join(saved) or 'none'}."
    raise ConfigError(f"The config file has no project {typed.strip()!r}. {advice}")
