"""The job of `/race <task>`: a turn whose prompt goes to several agents, and that ends with their results."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.chat.chat import Refused, shortened
from claw.chat.commands.job import Call
from claw.chat.parsing import detect_language
from claw.chat.questions import new_id
from claw.chat.race import view
from claw.chat.race.actor import RaceActor
from claw.chat.race.entrant import EntrantWork, Shared, entrants_project
from claw.chat.race.review import review
from claw.chat.race.rules import (
    Checked,
    Clear,
    Entrant,
    Event,
    Prepared,
    Race,
    Reviewed,
    Stopped,
    Task,
    Worked,
    read_race,
    step,
)
from claw.chat.race.upkeep import MAX_RACES
from claw.chat.roundtable.checkpoints import minutes_note
from claw.chat.turn.job import Turn
from claw.chat.turn.moving import summarise_chat, summary_note
from claw.chat.turn.pending import files_on_their_way
from claw.chat.turn.progress import keep_typing
from claw.chat.turn.prompt import Prompt, Setup
from claw.chat.workflow.wording import explain
from claw.config.seats import Candidates, CannotSeat
from claw.config.settings import Project
from claw.core.capabilities import has_codex
from claw.core.files import quoted
from claw.core.outbound import Progress, Text
from claw.core.roundtable import SeatSpec
from claw.core.supervision import Wakeup
from claw.core.turns import ASSISTANT, TokenUsage
from claw.delivery.markdown_blocks import encodable
from claw.store.races import OpenRace
from claw.system.sandbox.disk import real
from claw.texts import Say
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.git import Declined
from claw.workspace.objects import Objects, Snapshot
from claw.workspace.race_folders import subfolder_of

MAX_TASK_KEPT = 16_000  # characters; the entrants get all of it
SHOW_EVERY = 0.25  # seconds between updates of the live message, at least
LOOK_EVERY = 2.0  # seconds; no event says that an entrant has begun to wait for an approval

IMPLEMENT = "Implement what the roundtable concluded."
_IN_A_COPY = (
    "\n\n[You work in {folder}, a copy of the project. Change files only there, even if the task names "
    "them by another path, and do not commit. Nobody can answer questions, so decide for yourself. End with "
    "a short report.{check}{role}]"
)
_CHECK = " Your result will be tested with {line}."
_ROLE = " The user wants this approach from you: {role}."


class RaceJob(Turn):
    """Prepares and starts as any turn does. Then a `RaceActor` runs in place of the turn's `AgentRun`."""

    stop_notice = Say.RACE_STOPPED
    refuses_steering = Say.RACE_TAKES_NO_STEERING

    def __init__(self, call: Call) -> None:
        services, agents = call.services, call.services.pool.agents
        # The assistant can only hand a task on, so it enters only if it is named.
        self._candidates = Candidates(
            services.settings, services.profiles.all(), lambda name: name != ASSISTANT, has_codex(agents)
        )
        self._seat_list, task = self._candidates.split_request(call.argument)
        prompt = Prompt.from_command(call.message, task, "task")
        super().__init__(services, call.chat, prompt, files_on_their_way(call.activity))
        self._seats: Sequence[SeatSpec] = ()
        self._race_id = new_id()
        self._task = ""
        self._entrants: list[EntrantWork] = []
        self._actor: RaceActor | None = None
        self._changed = Wakeup()

    @property
    def takes_steering(self) -> bool:
        return False

    @property
    def progress(self) -> Progress:
        counts = [usage for each in self._entrants if (usage := each.progress.usage)]
        read, written = sum(each.input for each in counts), sum(each.output for each in counts)
        total = TokenUsage(read, written, any(each.is_partial for each in counts))
        return Progress(self.event.ref, usage=total if counts else None)

    @property
    def waits_for(self) -> list[str]:
        return [f"{what} ({each.title})" for each in self._entrants for what in each.run.waits_for]

    def live_message(self) -> Progress | None:
        """None until the entrants are on their way."""
        if self._actor is None:
            return None
        turns = [
            view.LiveTurn(each.progress.steps, bool(each.run.waits_for)) if each.has_slot else None
            for each in self._entrants
        ]
        return view.live_message(self._chat, self.event.ref, self._actor.race, turns)

    def cancel(self) -> None:
        for each in self._entrants:
            each.run.withdraw_questions()
        super().cancel()

    def after_stop(self) -> None:
        self._services.races.wake()  # a command that still ran may have kept a worktree from going

    async def _run_steps(self) -> None:
        chat, store = self._chat, self._store
        await self._take_in_edits()
        await store.retry(self._show_open_race, after=chat.key)
        if self._ended:
            return
        setup = await self._prepare()
        saved = await self._save_folder(setup.project)
        await store.retry(partial(self._start, setup), after=chat.key)
        if not self.is_working:
            return  # it was stopped or replaced at the last moment
        self.started_at, race = trio.current_time(), self._new_race(setup)
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(keep_typing, chat)
                if (every := chat.abilities.preview_pause(chat.key)) is not None:
                    nursery.start_soon(self._keep_showing, max(every, SHOW_EVERY))
                else:
                    names = chat.listed(view.name_of(race, number) for number in race.at("new"))
                    chat.notify(self.event, chat.text(Say.RACE_BEGUN, names=names), goes_stale=True)
                race, setup = await self._with_conversation(race, setup)
                self._entrants = await store.retry(partial(self._enter, race, setup))
                self._actor = RaceActor(
                    race, partial(self._perform, setup.project, saved), self._changed.ring
                )
                await self._actor.serve()
                nursery.cancel_scope.cancel()
        finally:
            self._conclude(setup.project, self._actor.race if self._actor else race)

    # Before the start.

    def _show_open_race(self) -> None:
        """A chat has one race at a time, so that `/race pick` can mean no other."""
        chat, row, project = self._chat, self._store.races.of(self._chat.key), self._project
        if not (self.is_working and project and row and (race := read_race(row.saved))):
            return
        is_new = self._seat_list or self.prompt.has_words
        refusal = chat.text(Say.NOT_RUN, why=chat.text(Say.RACE_ALREADY_OPEN)) if is_new else ""
        with self._store.transaction():
            view.post_results(self._services, chat, self.event, project, race, refusal=refusal)
        self._ended = True

    def _decide(self, prompt: Prompt, project: Project) -> Setup:
        """What all entrants share."""
        chat, store = self._chat, self._store
        if language := detect_language(prompt.text):
            store.chats.set_language(chat.key, language)
        minutes = minutes_note(store.roundtables, chat.key, project)
        settings = replace(self._services.settings, models=self._choices.models)
        try:
            self._seats = replace(self._candidates, settings=settings).read_seats(self._seat_list)
        except CannotSeat as why:
            raise Refused(why.text(chat.language)) from why
        if not (prompt.has_words or minutes):
            raise Refused(
                chat.text(Say.RACE_NEEDS_MINUTES if store.roundtables.of(chat.key) else Say.RACE_USAGE)
            )
        if project.workspace.level == "read":
            raise Refused(chat.text(Say.NOT_AT_READ))
        if not prompt.has_words:
            prompt = replace(prompt, text=IMPLEMENT)
        words = prompt.for_agent(self._files.pending_forwards) + minutes
        self._task = encodable(shortened(words, MAX_TASK_KEPT))
        return Setup(
            text=words + self._files.note,
            images=self._files.images,
            files=self._files.paths,
            project=project,
            agent=self._seats[0].agent,
            model=None,
            effort=None,
            thread=None,
            purpose="task",
            command="",
            needs_thread=False,
            has_minutes=bool(minutes),
        )

    async def _save_folder(self, project: Project) -> tuple[Objects, Snapshot]:
        """The state that every entrant starts from. Raises `Refused`."""

        async def save(folder: Checkpoints) -> tuple[Objects, Snapshot]:
            return folder.objects, await folder.snapshot()

        try:
            return await self._services.workspaces.ask(project.workspace.folder, save)
        except Declined as why:
            raise Refused(explain(self._chat, why)) from None

    def _new_race(self, setup: Setup) -> Race:
        project = setup.project
        return Race(
            id=self._race_id,
            task=self._task,
            project=project.place,
            branch=project.branch,
            subfolder=subfolder_of(real(project.workspace.folder)),
            check=project.workflow.check,
            # The others claim their slots later, behind any other chat that waits for one.
            width=self._services.settings.max_concurrent,
            entrants=tuple(Entrant(seat.agent, seat.model, encodable(seat.role)) for seat in self._seats),
            has_minutes=setup.has_minutes,
        )

    async def _with_conversation(self, race: Race, setup: Setup) -> tuple[Race, Setup]:
        """Entrants start new threads. They get a summary of the chat's, so a task can refer to its plan."""
        chat, store = self._chat, self._store
        if not (thread := await store.retry(lambda: self._choices.thread)):
            return race, setup
        if chat.abilities.preview_pause(chat.key) is not None:
            chat.show(Progress(self.event.ref, text=chat.text(Say.RACE_SUMMARISING)))
        if not (summary := await summarise_chat(self._services, chat, self.event, setup.project, thread)):
            chat.notify(self.event, chat.text(Say.RACE_WITHOUT_SUMMARY))
            return race, setup
        note = summary_note(summary)
        task = encodable(shortened(race.task + note, MAX_TASK_KEPT))
        return replace(race, task=task, summarised=thread), replace(setup, text=setup.text + note)

    def _enter(self, race: Race, setup: Setup) -> list[EntrantWork]:
        shared = Shared(
            self._services, self._chat, self.prompt, setup.project, self._files, self._changed.ring
        )
        return [
            EntrantWork(shared, self._setup_for(setup, race, number), view.name_of(race, number))
            for number in race.at("new")
        ]

    def _setup_for(self, common: Setup, race: Race, number: int) -> Setup:
        entrant = race.entrant(number)
        project = entrants_project(self._services.settings, common.project, race, number)
        model, effort = self._choices.model_for(entrant.agent, common.project)
        if entrant.model and entrant.model != model:
            model, effort = entrant.model, None
        note = _IN_A_COPY.format(
            folder=quoted(project.workspace.folder),
            check=_CHECK.format(line=quoted(race.check)) if race.check else "",
            role=_ROLE.format(role=quoted(entrant.role)) if entrant.role else "",
        )
        text = common.text + note
        return replace(common, text=text, project=project, agent=entrant.agent, model=model, effort=effort)

    def _mark_started(self) -> None:
        """Raises `Refused`."""
        key, races = self._chat.key, self._store.races
        if len(races.all().keys() - {key}) >= MAX_RACES:
            raise Refused(self._chat.text(Say.TOO_MANY_RACES, limit=MAX_RACES))
        races.put(key, OpenRace(self._race_id, time.time()))
        super()._mark_started()
        self._store.messages.set_has_checkpoint(key, self.event.ref)  # so no notice says it is half done
        self._services.races.wake()

    # The race.

    async def _perform(
        self, project: Project, saved: tuple[Objects, Snapshot], race: Race, task: Task
    ) -> Event:
        if task.kind == "review":
            return await self._review(project, saved[1], race)
        number, entrant = task.number, self._entrants[task.number - 1]
        if task.kind == "prepare":
            return Prepared(number, await entrant.prepare(race, number, project, saved))
        if task.kind == "work":
            return Worked(number, await entrant.work(race))
        return Checked(number, await entrant.check(race))

    async def _review(self, project: Project, start: Snapshot, race: Race) -> Reviewed:
        diffs = {each: self._entrants[each - 1].diff for each in race.with_results}
        found = await review(self._services, self._chat, self.event, project, race, diffs)
        with suppress(Refused):
            return Reviewed(found, (await self._save_folder(project))[1].tree != start.tree)
        return Reviewed(found)

    async def _keep_showing(self, every: float) -> NoReturn:
        shown = None
        while True:
            with trio.move_on_after(LOOK_EVERY):
                await self._changed.wait()
            if (message := self.live_message()) and message != shown:
                self._chat.show(shown := message)
            await trio.sleep(every)

    def _conclude(self, project: Project, race: Race) -> None:
        """Store how the race ended. If a shutdown or a bug came before the results, the router does."""
        chat, races, save = self._chat, self._services.races, partial(self._store.save, self._chat.key)

        def report() -> None:
            view.post_results(self._services, chat, self.event, project, race, shown=self.progress)
            if race.phase == "over":
                races.end(chat)

        def keep(finished: Race) -> None:
            view.save_results(self._store, chat, finished)
            if not self._scope.cancel_called:  # a stop has a notice of its own
                chat.post_answer(Text(chat.text(Say.RACE_REVIEW_STOPPED)))

        if race.phase in ("finished", "over"):
            self._ended = True
            save(report)
            return
        stopped, effects = step(race, Stopped())
        if Clear() not in effects:
            self.stop_notice = Say.RACE_REVIEW_STOPPED
            save(partial(keep, stopped))
        elif self._scope.cancel_called:
            save(partial(races.end, chat))
