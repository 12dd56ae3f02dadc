"""`claw init`'s steps about the work: the project's folder, its `check`, and the access level."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from claw.cli.common import warn
from claw.cli.consequences import project_names
from claw.cli.init.plan import Plan
from claw.cli.init.questions import Questions, is_no, is_yes, pick
from claw.config import dotted, values
from claw.config.file import folded
from claw.config.folders import as_written, is_too_wide, name_for, suggested_check
from claw.config.settings import DEFAULT_PROJECT
from claw.core.access import LEVELS, AccessLevel, is_wider
from claw.core.errors import ConfigError

SCRATCH_FOLDER = "claw-workspace"  # in the home folder, for someone who is in no project's

_LEVELS = """What may agents do in a project?
  read     look, and change nothing
  edit     also change its files
  develop  also run commands in a sandbox without asking, and use the network"""


class Chosen(Struct, frozen=True):
    """The project that this run is about."""

    name: str  # empty for the default one
    folder: Path
    check: str = ""
    is_new: bool = True


def choose(plan: Plan, questions: Questions, given_folder: str | None, given_name: str | None) -> Chosen:
    """Pin the default project's folder. If that was set before, offer the current folder as another."""
    here, old = _current_folder(), plan.settings.workspace.folder
    is_set = plan.file.names_folder(plan.document)
    offered = old if is_set or not is_too_wide(old, plan.paths) else _offer_instead(plan, here)
    folder = questions.ask(
        "Default project's folder" if is_set else "Project folder",
        "--folder",
        given_folder,
        as_written(offered),
        _parse_folder,
    )
    if plan.is_first or folder != old:
        plan.set(dotted.top_level("codexDir"), as_written(folder))
        plan.new_folder = None if folder.is_dir() else folder
    default = Chosen("", folder, plan.settings.workflow.check, is_new=plan.is_first or folder != old)
    named = [
        Chosen(each.name, each.workspace.folder, each.workflow.check, is_new=False)
        for each in plan.settings.projects
    ]
    around = [each for each in (default, *named) if here.is_relative_to(each.folder)]
    around = [each for each in around if each.folder == here or not is_too_wide(each.folder, plan.paths)]
    has_own_folder = is_set or plan.file.folder != "."
    is_new_here = has_own_folder and folder == old and not around and not is_too_wide(here, plan.paths)
    if (is_new_here or given_name is not None) and (added := _add(plan, questions, here, given_name)):
        return added
    return max(around, key=lambda each: len(each.folder.parts)) if around and not default.is_new else default


def choose_check(plan: Plan, questions: Questions, project: Chosen, given: str | None) -> None:
    suggestion = suggested_check(project.folder)
    offered = project.check or (suggestion if project.is_new else "")
    if not (offered or suggestion) and given is None and not questions.is_interactive:
        return
    check = questions.ask(
        f"Command that tests {project.name or 'the project'}",
        "--check",
        given,
        offered or "none",
        lambda typed: typed if typed == project.check else "" if is_no(typed) else values.shell_line(typed),
        explanation=f"Its files suggest: {suggestion}" if suggestion and suggestion != project.check else "",
    )
    if check != project.check:
        plan.set(dotted.of_project(project.name, "check"), check or None)


def choose_access(plan: Plan, questions: Questions, project: Chosen, given: str | None) -> None:
    """A named project gets a level of its own, so that the answer widens no other."""
    settings = plan.settings
    # A new project begins with what it inherits from the default one.
    now = next((each for each in settings.projects if each.name == project.name), settings.all_projects[0])
    old, own = now.workspace.level, partial(dotted.of_project, project.name)
    allows_full = values.parses_as(
        values.flag, dotted.raw_value(plan.document, dotted.top_level("allowDangerFullAccess")), True
    )

    def parse(typed: str) -> AccessLevel:
        if (level := pick(typed, LEVELS)) == "full" and not allows_full:
            raise values.InvalidValue(
                "can be full, which lets a chat run anything as you, only after "
                "`claw config set allowDangerFullAccess true`"
            )
        return next(each for each in LEVELS if each == level)

    label = project.name or "the default project"
    level = questions.ask(f"Access level in {label}", "--access", given, old, parse, explanation=_LEVELS)
    # Without a level, the older keys and each profile's `allow` decide. Enter must not change what they mean.
    is_usual = settings.workspace.level == "edit" and not settings.workspace.network
    is_fresh = plan.is_first and is_usual and not plan.profile_file.enabled()
    if is_fresh and project.name and not settings.workspace.access:
        plan.set(dotted.top_level("access"), "edit")
    if level == old and not (given if project.name else not now.workspace.access and (is_fresh or given)):
        return
    plan.set(own("access"), level)
    for older in [own("sandbox")] if project.name else map(dotted.top_level, ("sandbox", "network")):
        if dotted.is_in(plan.document, older):
            plan.set(older, None)
    if not project.name and level != old and (others := _inheriting(plan, "access", "sandbox")):
        warn(f"These have no level of their own, and so get {level} too: {others}.")
    if now.max_access and is_wider(level, now.max_access):
        plan.set(own("maxAccess"), level)
        others = "" if project.name else _inheriting(plan, "maxAccess")
        where = f"{label}, and so in {others}" if others else f"{label} alone"
        warn(f"That raises maxAccess from {now.max_access} to {level} in {where}.")


def _inheriting(plan: Plan, *keys: str) -> str:
    """The names of the projects that have none of these keys, and so follow the default project."""
    return project_names(
        [
            each
            for each in plan.settings.all_projects[1:]
            if not any(dotted.is_in(plan.document, dotted.of_project(each.name, key)) for key in keys)
        ]
    )


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:
        raise ConfigError("The current folder is gone. Change to another.") from None


def _scratch_folder() -> Path:
    return (Path.home() / SCRATCH_FOLDER).resolve()


def _offer_instead(plan: Plan, here: Path) -> Path:
    return _scratch_folder() if is_too_wide(here, plan.paths) else here


def _parse_folder(typed: str) -> Path:
    """It must exist, unless it is the scratch folder. A terminal puts quotes around a dropped one."""
    typed = re.sub("^～", "~", re.sub(r"""^(["'])(.*)\1$""", r"\2", values.text(typed)))
    if not typed:
        raise values.InvalidValue("must name a folder")
    with suppress(RuntimeError, OSError):
        if Path(typed).expanduser().resolve() == _scratch_folder():
            return _scratch_folder()
    return values.folder(typed if typed.startswith("~") else str(Path(typed).absolute()))


def _add(plan: Plan, questions: Questions, here: Path, given: str | None) -> Chosen | None:
    """Offer the current folder as a named project. Enter adds it only if it looks like one."""
    saved = {folded(each.name): each for each in plan.settings.projects}
    free = name_for(here, saved)

    def parse(typed: str) -> str:
        name = "" if is_no(typed) else free if is_yes(typed) else typed
        if folded(name) in saved and saved[folded(name)].workspace.folder == here:
            return name
        if name and name_for(Path(name), saved) != name:
            raise values.InvalidValue(
                f"must be no, or a name of letters, digits, - _ and . that is not {DEFAULT_PROJECT} "
                "or another project's"
            )
        return name

    looks_like_one = (here / ".git").exists() or suggested_check(here)
    question = f"Add {as_written(here)} as a project? Its name, or no"
    if not (name := questions.ask(question, "--project", given, free if looks_like_one else "no", parse)):
        return None
    if same := saved.get(folded(name)):
        return Chosen(same.name, here, same.workflow.check, is_new=False)
    if is_too_wide(here, plan.paths):
        raise ConfigError(f"{here} holds your home folder or claw's own files. Go to a project's folder.")
    plan.set(dotted.of_project(name, "folder"), as_written(here))
    return Chosen(name, here)
