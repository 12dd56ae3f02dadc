"""One working folder's checkpoints: which turns run there, what each changed, and undoing it.

A snapshot is taken whenever a turn begins or ends. So between two snapshots the same turns were running, and
a change can be put down to the only one that may have made it, or else is marked as shared.
"""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec import Struct

from claw.config.paths import folder_id
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.keys import ChatKey
from claw.core.turns import Workspace
from claw.system.sandbox.disk import real
from claw.texts import Say
from claw.workspace import history
from claw.workspace.git import Declined, agents_folders, as_declined, bare_git, trusted_path
from claw.workspace.history import History, TurnRecord
from claw.workspace.location import fingerprint, top_of_repository
from claw.workspace.objects import Objects, Snapshot, names_in
from claw.workspace.reverting import Reversal, apply_reversal, plan_mirror, plan_reversal, plan_transfer
from claw.workspace.screen import Rules, Screen
from claw.workspace.snapshots import Snapshots, TooLarge

MAX_BYTES = 2 * 2**30  # of one folder's snapshots; past it the older turns go
RETRY_AFTER = 3600.0  # seconds, for a folder that was too large; a busy machine may have been the cause


class Begun(NamedTuple):
    """How a turn starts."""

    has_checkpoint: bool
    trouble: Declined | None = None  # why it has none, unless the chat has been told before


class ChatsFiles(NamedTuple):
    """What a chat has changed since its last commit."""

    changed: dict[str, float]  # when it last changed each file
    may_have_others: bool


class Summary(Struct, frozen=True):
    """What a turn has changed."""

    turn: str
    chat: ChatKey
    files: int
    added: int
    removed: int
    is_shared: bool
    state: str  # the `fingerprint` of the chat's uncommitted files; empty if there is nothing to commit


class PlannedUndo(Struct, frozen=True):
    """An undo or a redo that has been worked out, and has touched nothing yet."""

    turn: str
    is_redo: bool
    reversal: Reversal
    is_shared: bool
    was_cut_off: bool
    is_committed: bool  # the chat has made a commit since


class Checkpoints:
    """The state that a folder's actor owns. Methods raise `Declined` or `OSError`."""

    def __init__(self, folder: Path, settings: Settings, profiles: ProfileFile) -> None:
        """It blocks."""
        home = settings.paths.checkpoints / folder_id(folder)
        self._folder = folder
        self._history = history.load(home) or History(history.VERSION, str(folder))
        self.objects = Objects(home, bare_git(folder, trusted_path([folder, *agents_folders(settings)])))
        self.rules = Rules(settings, profiles.all())  # of what is hidden
        self._snapshots = Snapshots(
            self.objects, settings.paths, lambda: Screen(settings.paths, Workspace(folder), self.rules)
        )
        self._running: dict[str, Callable[[], bool]] = {}  # by turn: whether it may have written so far
        self._last_seen: Snapshot | None = None
        self._holds_home = real(Path.home()).is_relative_to(folder)

    @property
    def is_in_use(self) -> bool:
        return bool(self._running)

    @property
    def pruned_at(self) -> float:
        return self._history.pruned_at

    # Turns.

    async def begin(
        self,
        turn: str,
        chat: ChatKey,
        may_have_written: Callable[[], bool],
        *,
        is_quiet: bool = False,
        message: str = "",
    ) -> Begun:
        """Take the checkpoint before a turn. Whatever comes of it, `end` must follow.

        `recover` leaves out a turn that `is_quiet`.
        """
        record, began_at = self._history.of(chat), time.time()
        try:
            if self._holds_home or began_at < self._history.too_large_at + RETRY_AFTER:
                raise TooLarge
            await self._close_cut_off()
            before = await self._look(tidy=not self._running)
        except (Declined, OSError) as error:
            if isinstance(error, TooLarge) and began_at >= self._history.too_large_at + RETRY_AFTER:
                self._history.too_large_at = began_at
            was_told, record.knows_of_no_checkpoints = record.knows_of_no_checkpoints, True
            with suppress(OSError):
                await self._save()
            return Begun(False, None if was_told else as_declined(error))
        self._running[turn] = may_have_written
        self._history.turns.append(
            TurnRecord(turn, chat, began_at, before, is_reported=is_quiet, message=message)
        )
        record.knows_of_no_checkpoints = False
        await self._save()
        return Begun(True)

    async def end(self, turn: str, *, has_run: bool) -> Summary | None:
        """Take the checkpoint after it. None if nothing has changed."""
        if turn not in self._running:
            return None
        record = self._find(turn)
        try:
            summary = await self._close(record, await self._look()) if has_run else None
            record.is_reported = True
        except Exception:
            self._history.drop(record)
            self._history.of(record.chat).knows_of_no_checkpoints = True
            raise
        finally:
            del self._running[turn]
        if summary is None:
            self._history.drop(record)
        await self._save()
        return summary

    async def recover(self, account: str) -> list[Summary]:
        """The summaries that this account's chats missed, because claw died during their turns."""
        await self._close_cut_off()
        missed = [each for each in self._history.turns if each.after and not each.is_reported]
        summaries: list[Summary] = []
        for record in (each for each in missed if each.chat.account == account):
            summaries += filter(None, [await self.summary(record.id)])
            record.is_reported = True
        await self._save()
        return summaries

    async def summary(self, turn: str) -> Summary | None:
        record = self._find(turn)
        assert record.after
        changes = await self.objects.changes(record.before, record.after)
        return await self._summarize(record, [count[:2] for count in changes.values()])

    def note_outside_change(self, chat: ChatKey) -> None:
        """A chat's command has changed files, which the turns that run now would take for their own."""
        for record in map(self._find, self._running):
            record.is_shared |= record.chat != chat

    async def _look(self, *, tidy: bool = False) -> Snapshot:
        """Take a snapshot, and settle whose the changes since the last one are."""
        now = await self._snapshots.take(tidy=tidy)
        if len(self._running) > 1 and self._last_seen and self._last_seen.tree != now.tree:
            writers = [turn for turn, may_have_written in self._running.items() if may_have_written()]
            for record in map(self._find, self._running):
                if writers and record.id not in writers:
                    record.before = now
                elif len(writers) != 1:
                    record.is_shared = True
        self._last_seen = now
        return now

    async def _close(self, record: TurnRecord, after: Snapshot) -> Summary | None:
        changes = await self.objects.changes(record.before, after)
        uncommitted = await self.objects.changes(record.committed, after) if record.committed else changes
        record.after, record.committed = after, None
        self._note_changed(record, names_in(uncommitted))
        self._history.move_to_end(record)
        self._history.drop_old()
        return await self._summarize(record, [count[:2] for count in changes.values()])

    def _note_changed(self, record: TurnRecord, names: list[str]) -> None:
        own = self._history.of(record.chat)
        own.note_changed(names, record.began_at)
        own.may_have_others |= bool(names) and (record.is_shared or record.was_cut_off)

    async def _summarize(self, record: TurnRecord, counts: Sequence[tuple[int, int]]) -> Summary | None:
        if not counts:
            return None
        state = await self.state_of(record.chat)
        added, removed = map(sum, zip(*counts, strict=True))
        is_shared = record.is_shared
        return Summary(record.id, record.chat, len(counts), added, removed, is_shared, state)

    async def _close_cut_off(self) -> None:
        cut_off = [
            each for each in self._history.turns if each.after is None and each.id not in self._running
        ]
        for record in cut_off:
            record.was_cut_off, record.is_shared = True, record.is_shared or len(cut_off) > 1
            try:
                if not await self._close(record, await self._look()):
                    self._history.drop(record)
            except (Declined, OSError):  # or it would keep every later turn from its checkpoint
                self._history.drop(record)

    # Undo and redo.

    def turns_of(self, chat: ChatKey) -> list[TurnRecord]:
        """Those that have ended, by when each last ran, or was undone or redone."""
        return [each for each in self._history.turns if each.chat == chat and each.after]

    def find_turn(self, chat: ChatKey, turn: str = "", *, is_undone: bool = False) -> TurnRecord:
        """The chat's turn with this id, or else the one that was last done or undone."""
        if not turn and self._history.of(chat).knows_of_no_checkpoints:
            raise Declined(Say.NO_CHECKPOINTS_HERE)  # an older turn would be taken for the last one
        for record in reversed(self.turns_of(chat)):
            if record.id == turn or (not turn and record.is_undone == is_undone):
                return record
        raise Declined(
            Say.CHECKPOINT_GONE if turn else Say.NOTHING_TO_REDO if is_undone else Say.NO_TURN_CHANGED_FILES
        )

    def _revertible(self, chat: ChatKey, turn: str, *, is_redo: bool) -> TurnRecord:
        if (record := self.find_turn(chat, turn, is_undone=is_redo)).is_undone != is_redo:
            raise Declined(Say.ALREADY_UNDONE if record.is_undone else Say.ALREADY_REDONE)
        return record

    async def plan_undo(self, chat: ChatKey, turn: str = "", *, is_redo: bool) -> PlannedUndo:
        await self._close_cut_off()
        record = self._revertible(chat, turn, is_redo=is_redo)
        assert record.after
        start, end = (record.after, record.before) if is_redo else (record.before, record.after)
        reversal = await plan_reversal(self._snapshots, start, end, 0 if is_redo else record.began_at)
        is_committed = record.began_at < self._history.of(chat).committed_at
        return PlannedUndo(record.id, is_redo, reversal, record.is_shared, record.was_cut_off, is_committed)

    async def undo(self, chat: ChatKey, planned: PlannedUndo) -> None:
        """The turn's two snapshots become those around this step, so the next one is its exact reverse."""
        record = self._revertible(chat, planned.turn, is_redo=planned.is_redo)
        steps, saved, own = planned.reversal.steps, planned.reversal.saved, self._history.of(chat)
        was_cut_short, record.is_half_reverted = record.is_half_reverted, True
        await self._save()
        if steps:
            self.note_outside_change(chat)
            await trio.to_thread.run_sync(apply_reversal, self.objects, steps)
            (own.note_changed if planned.is_redo else own.note_undone)(list(steps), record.began_at)
        if not was_cut_short:  # or the new pair would lack the files that the first try had done
            with suppress(Declined, OSError):  # the old pair still serves
                now = await self._snapshots.take(also=steps)
                if names_in(await self.objects.changes(saved, now)) == sorted(steps):
                    record.before, record.after = (saved, now) if planned.is_redo else (now, saved)
        record.is_undone, record.is_half_reverted = not planned.is_redo, False
        self._history.move_to_end(record)
        await self._save()

    # Copying between folders, for a race.

    async def snapshot(self) -> Snapshot:
        """Save the folder outside any turn. Nothing keeps the snapshot once a newer one is taken."""
        if self._holds_home:
            raise TooLarge
        await self._save()  # without a history, the store would never be swept
        return await self._look(tidy=not self._running)

    def changes_of(self, turn: str) -> tuple[Snapshot, Snapshot] | None:
        """The snapshots around a turn. None if it changed nothing that is saved, or is forgotten."""
        found = (each for each in self._history.turns if each.id == turn)
        return next(((each.before, each.after) for each in found if each.after), None)

    async def mirror(self, source: Objects, wanted: Snapshot) -> None:
        """Make a new folder's files the same as in another folder's snapshot."""
        await self._save()
        steps = await plan_mirror(self._snapshots, source, wanted)
        await trio.to_thread.run_sync(apply_reversal, self.objects, steps)

    async def take_over(
        self, source: Objects, before: Snapshot, after: Snapshot, names: Sequence[str]
    ) -> bool:
        """Merge in what has happened to these files in another folder. False if that changes nothing here."""
        steps = await plan_transfer(self._snapshots, source, before, after, names)
        await trio.to_thread.run_sync(apply_reversal, self.objects, steps)
        return bool(steps)

    # What a chat would commit.

    async def changed_by(self, chat: ChatKey) -> ChatsFiles | None:
        """It includes a turn that still runs. None if that is not known."""
        for record in map(self._find, self._running):
            if record.chat == chat:
                now = await self._look()
                changes = await self.objects.changes(record.committed or record.before, now)
                self._note_changed(record, names_in(changes))
                record.committed = now
        return self.files_of(chat)

    def files_of(self, chat: ChatKey) -> ChatsFiles | None:
        """As `changed_by`, without a turn that still runs."""
        own = self._history.of(chat)
        if own.knows_of_no_checkpoints:
            return None
        return ChatsFiles({name: last for name, (_, last) in own.changed.items()}, own.may_have_others)

    async def state_of(self, chat: ChatKey) -> str:
        """As `Summary.state`."""
        names = list(self._history.of(chat).changed)

        def look() -> str:
            return fingerprint(self._folder, names) if names and top_of_repository(self._folder) else ""

        return await trio.to_thread.run_sync(look)

    async def note_committed(self, chat: ChatKey, names: Collection[str]) -> None:
        """These files are no chat's any longer. Nor are the chat's others, which had nothing to commit."""
        own = self._history.of(chat)
        own.changed.clear()
        await self.changed_by(chat)  # a hook may have changed some of them
        own.committed_at, own.may_have_others = time.time(), False
        for each in self._history.chats:
            each.changed = {name: at for name, at in each.changed.items() if name not in names}
        await self._save()

    async def note_uncommitted(self, chat: ChatKey, names: list[str]) -> None:
        self._history.of(chat).note_changed(names, 0)
        await self._save()

    # Upkeep.

    async def prune(self) -> None:
        """Forget the turns that are too old, and then the older half until the rest fits."""
        record, keep = self._history, history.MAX_TURNS
        record.pruned_at = time.time()
        while True:
            record.drop_old(keep)
            await self._save()
            kept = (each for turn in record.turns for each in (turn.before, turn.after, turn.committed))
            await self.objects.prune(filter(None, (*kept, self._snapshots.latest)))
            record.size = await trio.to_thread.run_sync(self.objects.size)
            if record.size <= MAX_BYTES or (keep := min(keep, len(record.turns)) // 2) == 0:
                break
        await self._save()

    def _find(self, turn: str) -> TurnRecord:
        return next(each for each in self._history.turns if each.id == turn)

    async def _save(self) -> None:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(history.save, self.objects.home, self._history)
