"""What a change to the projects brings, in sentences that a person confirms before it is saved."""

from collections.abc import Iterator, Sequence

from claw.chat.offers import project_with_id
from claw.config.exposure import exposure_warning
from claw.config.folders import as_written, is_too_wide
from claw.config.settings import Project, Settings
from claw.core.access import AccessLevel, is_wider
from claw.texts import Language, Phrase
from claw.triggers.standing_tasks import StandingTask
from claw.web.setup import texts

MAX_NAMED = 10  # webhooks or schedules in one sentence


class Consequences:
    """Compares the settings before and after a change. One that only narrows access has no consequences."""

    def __init__(self, before: Settings, after: Settings, language: Language) -> None:
        self._before = before
        self._after = after
        self._language = language

    def sentences(self, tasks: Sequence[StandingTask]) -> list[str]:
        """It reads the disk."""
        return [*self._removals(), *self._widenings(), *self._exposure(), *self._stranded(tasks)]

    def _removals(self) -> Iterator[str]:
        kept = {each.name: each for each in self._after.projects}
        found = {each.own_folder: each for each in self._after.found_projects}
        for old in self._before.projects:
            folder = as_written(old.own_folder)
            if old.name not in kept:
                yield self._say(texts.REMOVES_PROJECT, project=old.name, folder=folder)
            elif kept[old.name].own_folder != old.own_folder:
                yield self._say(texts.MOVES_PROJECT, project=old.name)
            if again := found.get(old.own_folder):
                yield self._say(texts.STAYS_FOUND, again.ceiling, folder=folder)

    def _widenings(self) -> Iterator[str]:
        earlier = {each.name: each for each in self._before.all_projects if not each.is_found}
        default, found = self._after.all_projects[0], len(self._after.found_projects)
        for new in (default, *self._after.projects):
            old = earlier.get(new.name)
            if old is None or old.own_folder != new.own_folder:
                yield from self._opening(new)
            elif wider := list(self._widening(old, new)):
                yield from wider
                if new is default and found:
                    yield self._say(texts.FOUND_FOLLOW, count=found)
        for root in self._after.project_roots:
            if root not in self._before.project_roots:
                yield self._say(texts.OPENS_ROOT, default.ceiling, folder=as_written(root))

    def _opening(self, new: Project) -> Iterator[str]:
        folder = as_written(new.own_folder)
        yield self._say(texts.OPENS_FOLDER, new.workspace.level, folder=folder)
        if new.ceiling != new.workspace.level:
            yield self._say(texts.WIDENS_CEILING, new.ceiling, project=new.label)
        if is_too_wide(new.own_folder, self._after.paths):
            yield self._say(texts.HOLDS_HOME, folder=folder)

    def _widening(self, old: Project, new: Project) -> Iterator[str]:
        level = new.workspace.level
        if is_wider(level, old.workspace.level):
            yield self._say(texts.WIDENS_START, level, project=new.label)
        if is_wider(new.ceiling, old.ceiling) and new.ceiling != level:
            yield self._say(texts.WIDENS_CEILING, new.ceiling, project=new.label)
        if old.workspace.access and not new.workspace.access:
            yield self._say(texts.DROPS_LEVEL, project=new.label)

    def _exposure(self) -> Iterator[str]:
        old, new = (set((exposure_warning(each) or "").splitlines()) for each in (self._before, self._after))
        if new - old:
            yield self._say(texts.EXPOSES_CLAW)

    def _stranded(self, tasks: Sequence[StandingTask]) -> Iterator[str]:
        lost = [task for task in tasks if _can_run(task, self._before) and not _can_run(task, self._after)]
        return stranded_sentences(lost, self._language)

    def _say(self, phrase: Phrase, level: AccessLevel | None = None, **values: object) -> str:
        return phrase.text(self._language, may=level and texts.MAY[level].text(self._language), **values)


def stranded_sentences(tasks: Sequence[StandingTask], language: Language) -> Iterator[str]:
    """A sentence for the webhooks among these, and one for the schedules."""
    for kind, phrase in texts.STRANDS.items():
        if names := [task.name for task in tasks if task.kind == kind]:
            shown = [*names[:MAX_NAMED], "…"] if len(names) > MAX_NAMED else names
            yield phrase.text(language, names=", ".join(shown))


def _can_run(task: StandingTask, settings: Settings) -> bool:
    return project_with_id(settings.projects_of(task.chat.account), task.project) is not None
