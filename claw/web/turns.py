"""Turns in the transcript. A user's entry records its turn: the state, the steps and the tokens used.

Where no message began a turn, because a button or claw itself did, its entry is added at its first sign.
So nothing here needs to know which buttons start turns. A script's, a schedule's or a webhook's turn has no
entry, since nothing would close it: it shows only as a busy chat, and by what it says and asks.
"""

import secrets
import time
from functools import partial
from itertools import takewhile
from typing import Literal

import trio
from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import replace

from claw.config.settings import WEB
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Button, Ended, Progress
from claw.core.recent import Recent
from claw.core.turns import Todo, TokenUsage, ToolActivity
from claw.delivery.offload import HUGE_TEXT, REST, in_thread, resting_after
from claw.store.store import Store
from claw.store.web_chats import Entry
from claw.web.entries import Entries, as_json, key_of, message_id_of, quote_of, ref_of, without_heading
from claw.web.live import CurrentSpeakers
from claw.web.questions import Questions
from claw.web.render import render_answer, render_columns
from claw.web.saved_progress import ProgressSaver, TurnId

PRESS = "press."  # begins the id of a press


class LiveTurn(Struct, frozen=True, kw_only=True):
    """A queued or running turn, so far. The page keeps its first `kept` blocks, and adds `blocks`."""

    chat: str
    id: str
    state: Literal["queued", "running"]
    place: int
    kept: int = field(default=0, name="from")
    blocks: list[str]
    steps: tuple[ToolActivity, ...]
    usage: TokenUsage | None
    todos: tuple[Todo, ...] = ()
    dropped_steps: int | UnsetType = UNSET


def _ended(entry: Entry, ended: Ended, live: LiveTurn | None) -> Entry:
    """A shutdown or a crash ends a turn with no record of it, so what was last shown or saved stands in."""
    if ended.ending == "answered":
        entry = replace(entry, html=as_json([]))
    elif live:
        entry = replace(entry, html=as_json(live.blocks))
    record = ended if ended.steps else live or entry
    return replace(
        entry,
        state=ended.ending,
        steps=tuple(_last_state(step, ended) for step in record.steps),
        dropped_steps=record.dropped_steps or UNSET,
        usage=ended.usage or (live or entry).usage,
        never_started=ended.never_started or UNSET,
    )


def _with_progress(entry: Entry, live: LiveTurn) -> Entry:
    html = as_json(live.blocks)
    return replace(entry, steps=live.steps, dropped_steps=live.dropped_steps, usage=live.usage, html=html)


def _last_state(step: ToolActivity, ended: Ended) -> ToolActivity:
    is_interrupted = step.status == "running" and ended.ending != "answered"
    return replace(
        step, status=ended.last_status(step), reason="interrupted" if is_interrupted else step.reason
    )


def _finished_steps(live: LiveTurn | None) -> set[str]:
    return {step.item for step in live.steps if step.status != "running"} if live else set()


class Turns:
    """Shows each turn while it waits and runs, and stores how it ended."""

    def __init__(self, store: Store, entries: Entries, questions: Questions) -> None:
        # By chat and message id. There is one for each open prompt, which the chats' queues bound.
        self.live: dict[TurnId, LiveTurn] = {}
        self.speakers = CurrentSpeakers(store.messages, entries.pages)
        self.saver = ProgressSaver(store, self._save_progress)
        self._offers_taken = Recent[str, Button]()  # by the id of the press
        self._triggered: dict[ChatKey, str] = {}  # by chat, the id of such a turn that is known to run
        self._store = store
        self._web_chats = store.web_chats
        self._entries = entries
        self._questions = questions

    def new_press(self, offered: Button | None) -> str:
        """The id for a press. Only that of an offer's button gets an entry, and only if it waits or runs."""
        press = f"{PRESS}{secrets.token_hex(8)}"
        if offered:
            self._offers_taken[press] = offered
        return press

    def has_open_press(self, key: ChatKey, command: str) -> bool:
        return any(entry.text == command for entry in self._open_presses(key))

    def show_slow_presses(self, key: ChatKey) -> None:
        """A press such as Commit has no preview. Its entry shows that claw works, and brings up Stop."""
        for _, ref, has_started in self._store.messages.unfinished(key):
            if has_started and self._offers_taken.get(message_id_of(key, ref.id)):
                self._add_record(key, ref)
                if (live := self.live.get(ids := (key.peer, message_id_of(key, ref.id)))) and live.place:
                    del self.live[ids]  # its wait is over

    def close_ended_presses(self, key: ChatKey) -> None:
        """A press that waited in line and was no turn, such as `/new`, gets no `Ended` to close its entry."""
        for entry in self._open_presses(key):
            ids = key.peer, entry.id or ""
            has_run = ids in self.live and self.live[ids].state == "running"
            if not has_run and (ending := self._web_chats.ending_of(key, ref_of(*ids, 0).id)):
                never_started = ending == "stopped" and ids in self.live
                entry = replace(entry, state=ending, never_started=never_started or UNSET)
                self._web_chats.close(entry)
                self.live.pop(ids, None)
                self._entries.publish(entry)

    def follow_triggered(self) -> None:
        """Tell the pages of each triggered turn that has begun or ended, which shows or hides Stop."""
        running = {
            chat: ref.id
            for chat, ref, has_started in self._store.messages.unfinished()
            if has_started and ref.is_triggered and chat.account == WEB
        }
        for chat, message_id in self._triggered.items() - running.items():
            self._questions.close_those_of(chat, message_id)
        for chat in {chat for chat, _ in self._triggered.items() ^ running.items()}:
            self._entries.publish_chat(chat.peer)
        self._triggered = running

    def _open_presses(self, key: ChatKey) -> list[Entry]:
        ids = (each for each in self._web_chats.open_ids(key.peer) if each.startswith(PRESS))
        return [entry for each in ids if (entry := self._web_chats.entry(key, each))]

    def running_in(self, key: ChatKey) -> str | None:
        """The id of the message whose turn runs. A question can overtake the turn's first preview."""
        for live in self.live.values():
            if live.chat == key.peer and live.state == "running":
                return live.id
        for _, ref, has_started in self._store.messages.unfinished(key):
            if has_started and ref.is_triggered:
                self._triggered[key] = ref.id
                return ref.id
            if has_started and (entry := self._add_record(key, ref)):
                return entry.id
        return self._web_chats.oldest_open(key.peer)

    def forget_chat(self, chat: str) -> None:
        self.live = {ids: live for ids, live in self.live.items() if live.chat != chat}
        self.speakers.clear(chat)

    async def show_progress(self, key: ChatKey, progress: Progress) -> None:
        markdown = without_heading(progress.text, progress.scene)
        render = partial(render_answer, is_growing=True)
        # Each chat may ask thirty times a second.
        blocks = await self._entries.colour(await in_thread(render, markdown)) if markdown else []
        if progress.columns:
            blocks += render_columns(progress.columns)  # a few short lines each
        await self._store.retry(partial(self._show_progress, key, progress, blocks))

    def _show_progress(self, key: ChatKey, progress: Progress, blocks: list[str]) -> None:
        if progress.scene:
            self.speakers.show_preview(key, progress.ref, progress.scene, "".join(blocks))
            return
        message_id = message_id_of(key, progress.ref.id)
        if not (self._web_chats.is_open(key, message_id) or self._add_record_for(key, progress)):
            return
        earlier = self.live.get((key.peer, message_id))
        pairs = zip(earlier.blocks if earlier else [], blocks, strict=False)
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        live = self.live[key.peer, message_id] = LiveTurn(
            chat=key.peer,
            id=message_id,
            state="queued" if progress.place else "running",
            place=progress.place,
            blocks=blocks,
            steps=progress.steps,
            usage=progress.usage,
            todos=progress.todos,
            dropped_steps=progress.dropped_steps or UNSET,
        )
        self._entries.pages.broadcast("live", live=replace(live, kept=kept, blocks=blocks[kept:]))
        if live.blocks or live.steps:
            has_finished_step = bool(_finished_steps(live) - _finished_steps(earlier))
            self.saver.note_change((key.peer, message_id), is_urgent=has_finished_step)

    def _save_progress(self, turn: TurnId) -> int:
        chat, message_id = turn
        live = self.live.get(turn)
        entry = live and self._web_chats.entry(key_of(chat), message_id)
        return self._web_chats.save_open(_with_progress(entry, live)) if live and entry else 0

    def _add_record_for(self, key: ChatKey, progress: Progress) -> Entry | None:
        """A preview may come after its message has ended. A due retry is shown only once it runs."""
        is_early = progress.place and not message_id_of(key, progress.ref.id).startswith(PRESS)
        if is_early or self._web_chats.ending_of(key, progress.ref.id):
            return None
        return self._add_record(key, progress.ref)

    def _add_record(self, key: ChatKey, ref: MessageRef) -> Entry | None:
        """Add the entry of a turn that an offer's button or claw itself began. None for any other message."""
        message_id = message_id_of(key, ref.id)
        record = Entry(chat=key.peer, role="user", time=time.time(), text="", id=message_id, state="open")
        if button := self._offers_taken.get(message_id):
            record = replace(record, text=button.command, quote=button.label)
        elif ref.is_triggered:
            return None
        elif message_id != ref.id or not self._store.messages.find(key.account, ref.id):
            return None  # only the page's own ids begin with the chat's
        else:
            record = replace(record, automatic=True)
            source = next((part.source for part in self._store.messages.parts(key, ref) if part.source), None)
            if retried := source and self._entries.latest_version(key, source):
                record = replace(record, about=retried.id, quote=quote_of(retried))
        if entry := self._web_chats.add(record):
            self._entries.publish(entry)
        return entry

    async def end(self, key: ChatKey, ended: Ended) -> None:
        """The entry holds the prompt, which may be megabytes long. So it is read, saved and sent in steps."""
        retry, message_id = self._store.retry, message_id_of(key, ended.ref.id)
        await retry(partial(self._questions.close_those_of, key, message_id))
        entry = await retry(partial(self._web_chats.entry, key, message_id))
        entry = entry or await retry(partial(self._add_record, key, ended.ref))  # it had no preview
        if entry and len(entry.text) > HUGE_TEXT:  # if it was refused, it was stored only a moment ago
            await trio.sleep(REST)
        if entry is None:
            await retry(partial(self._entries.publish_chat, key.peer))
        elif entry.state == "open" or message_id.startswith(PRESS):  # which may have been closed too soon
            entry = _ended(entry, ended, self.live.get((key.peer, message_id)))
            question = self._questions.take_noted(entry)
            if ended.ending == "answered" and not ended.markdown:
                entry = replace(entry, answers=question)
            async with resting_after():
                receipt = await retry(partial(self._close, key, entry))
            self.live.pop((key.peer, message_id), None)
            for changed in filter(None, (entry, receipt)):
                await retry(partial(self._entries.publish, changed))

    def _close(self, key: ChatKey, entry: Entry) -> Entry | None:
        """For a message that answered a question, also add a reply, and return that."""
        with self._store.transaction():
            self._web_chats.close(entry)
            return self._web_chats.add(self._questions.receipt_for(key, entry)) if entry.answers else None
