"""The chats as the page sees them. Each change is stored first, and then told to every open page."""

import time
from collections.abc import Callable
from html import escape
from itertools import takewhile
from typing import Literal

import trio
from msgspec import Struct, field
from msgspec.structs import replace

from claw.chat.reading import parse_command
from claw.config.settings import WEB
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Ended, File, Progress, Question, Settled, Text
from claw.core.turns import TokenUsage, ToolActivity
from claw.store.store import Store
from claw.store.web_chats import ChatSummary, Entry, ShownFile
from claw.web.audience import Audience
from claw.web.floor import Floors, body_of, is_checkpoint
from claw.web.render import render_blocks
from claw.web.switch import USER

TITLE_FROM_PROMPT = 60  # characters


class Live(Struct, frozen=True, kw_only=True):
    """A turn so far. `blocks` follow the first `kept` that the page has."""

    chat: str
    id: str
    state: Literal["queued", "running"]
    place: int
    kept: int = field(default=0, name="from")
    blocks: list[str]
    steps: tuple[ToolActivity, ...]
    usage: TokenUsage | None


def key_of(chat: str) -> ChatKey:
    return ChatKey(WEB, "private", chat)


def ref_of(chat: str, message_id: str, sent_at: float) -> MessageRef:
    """A page's id is unique within its chat, and the router's within the account."""
    return MessageRef(f"{chat}-{message_id}", USER, sent_at)


def _message_id(key: ChatKey, ref_id: str) -> str:
    return ref_id.removeprefix(f"{key.peer}-")


def _entry_id(question_id: str) -> str:
    """No message's id has a dot."""
    return f"question.{question_id}"


def _subject(text: str, files: tuple[ShownFile, ...]) -> str:
    """What a chat can be named after. Of the commands, only a roundtable has a subject."""
    if typed := parse_command(text):
        return typed.argument if typed.name == "roundtable" else ""
    return text.strip() or ", ".join(file.name for file in files)


class Transcript:
    def __init__(self, store: Store, project_of: Callable[[ChatKey], str | None] = lambda _: "") -> None:
        self.audience = Audience()
        self.live: dict[tuple[str, str], Live] = {}  # one for each open prompt, which the queues bound
        # Open questions by chat and entry id, each with the message whose turn asks it. They are stored as
        # closed and are open only here, so none outlives claw. Their askers bound them. A checkpoint's
        # question has no turn, and is stored as open, because its roundtable does outlive claw.
        self._asking: dict[tuple[str, str | None], str | None] = {
            (entry.chat, entry.id): None for entry in store.web_chats.standing_questions()
        }
        self.floors = Floors(store, self.audience)
        self._store = store
        self._project_of = project_of
        self._history = store.web_chats
        self._renderers = trio.CapacityLimiter(2)

    def chats(self) -> list[ChatSummary]:
        return [self._current_chat(chat) for chat in self._history.chats()]

    def announce(self, chat: str) -> ChatSummary | None:
        if summary := self._history.chat(chat):
            summary = self._current_chat(summary)
            self.audience.tell("chat", chat=summary)
        return summary

    def _current_chat(self, chat: ChatSummary) -> ChatSummary:
        key = key_of(chat.id)
        return replace(
            chat,
            # A round that a press began has no open entry.
            busy=chat.busy or any(started for _, _, started in self._store.messages.unfinished(key)),
            asking=any(asker == chat.id for asker, _ in self._asking),
            project=self._project_of(key),
        )

    def delete(self, chat: str) -> None:
        self._history.delete(chat)
        self.live = {slot: live for slot, live in self.live.items() if live.chat != chat}
        self._asking = {slot: turn for slot, turn in self._asking.items() if slot[0] != chat}
        self.floors.clear(chat)
        self.audience.tell("chat_deleted", id=chat)

    def current(self, entry: Entry) -> Entry:
        """A stored entry as it stands now."""
        return replace(entry, state="asking") if (entry.chat, entry.id) in self._asking else entry

    def add_message(
        self,
        chat: ChatSummary,
        message_id: str,
        text: str,
        files: tuple[ShownFile, ...],
        language: str | None,
    ) -> Entry | None:
        """None for a repeat."""
        key = key_of(chat.id)
        with self._store.transaction():
            said = Entry(
                chat=chat.id,
                role="user",
                time=time.time(),
                text=text,
                id=message_id,
                state="open",
                files=files,
            )
            if (entry := self._history.add(said)) is None:
                return None
            if not chat.title and (subject := _subject(text, files)):
                self._history.rename(chat.id, " ".join(subject[:1000].split())[:TITLE_FROM_PROMPT])
            if language and self._store.chats.language(key) is None:
                self._store.chats.set_language(key, language)
        self._publish(entry)
        return entry

    async def add_text(self, key: ChatKey, text: Text) -> None:
        html = "".join(await self._render(body_of(text.markdown, text.scene)))
        answers = _message_id(key, text.ends) or None
        said = Entry(
            chat=key.peer, role="bot", time=time.time(), text=text.markdown, html=html, answers=answers
        )
        said = replace(said, scene=text.scene)
        if text.reply_to and not answers:
            said = replace(said, about=_message_id(key, text.reply_to.id))
        self._add_once(key, text, said)

    def add_file(self, key: ChatKey, item: File, file: ShownFile) -> bool:
        return self._add_once(
            key, item, Entry(chat=key.peer, role="bot", time=time.time(), text="", files=(file,))
        )

    async def ask(self, key: ChatKey, question: Question) -> None:
        html = "".join(await self._render(question.markdown))
        stands = is_checkpoint(question)
        turn = None if stands else self._running(key.peer)
        asked = Entry(
            chat=key.peer,
            role="bot",
            time=time.time(),
            text=question.markdown,
            html=html,
            id=_entry_id(question.id),
            state="asking" if stands else "closed",
            about=turn,
            buttons=question.buttons,
        )
        if entry := self._history.add(asked):
            self._asking[key.peer, entry.id] = turn
            self._publish(entry)

    def _running(self, chat: str) -> str | None:
        """A question can overtake its turn's first preview, and then the chat's oldest open message asks."""
        running = (live.id for live in self.live.values() if (live.chat, live.state) == (chat, "running"))
        return next(running, None) or self._history.oldest_open(chat)

    def settle(self, key: ChatKey, settled: Settled) -> None:
        entry = self._history.entry(key, _entry_id(settled.id))
        self._asking.pop((key.peer, _entry_id(settled.id)), None)
        if entry is None:
            html = f"<p>{escape(settled.outcome)}</p>"
            said = Entry(chat=key.peer, role="bot", time=time.time(), text=settled.outcome, html=html)
            self._add_once(key, settled, said)
        else:
            entry = replace(entry, state="settled", outcome=settled.outcome)
            self._history.close(entry)
            self._publish(entry)

    def _close_questions(self, key: ChatKey, message_id: str) -> None:
        for (chat, entry_id), turn in list(self._asking.items()):
            if (chat, turn) == (key.peer, message_id):
                entry = self._history.entry(key, entry_id or "")
                del self._asking[chat, entry_id]
                if entry:
                    self._publish(entry)

    def _add_once(self, key: ChatKey, item: Text | File | Settled, said: Entry) -> bool:
        """The entry carries its number in the outbox, so a repeat after a crash adds nothing."""
        parcel = self._store.unsent.oldest(key)
        if entry := self._history.add(said, parcel.number if parcel and parcel.item == item else None):
            self._publish(entry)
        return entry is not None

    async def show(self, key: ChatKey, progress: Progress) -> None:
        markdown = body_of(progress.text, progress.scene)
        blocks = await self._render(markdown) if markdown else []
        if progress.scene:
            self.floors.show(key, progress.ref, progress.scene, "".join(blocks))
            return
        message_id = _message_id(key, progress.ref.id)
        if not self._history.is_open(key, message_id):
            return
        earlier = self.live.get((key.peer, message_id))
        pairs = zip(earlier.blocks if earlier else [], blocks, strict=False)
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        live = self.live[key.peer, message_id] = Live(
            chat=key.peer,
            id=message_id,
            state="queued" if progress.place else "running",
            place=progress.place,
            blocks=blocks,
            steps=progress.steps,
            usage=progress.usage,
        )
        self.audience.tell("live", live=replace(live, kept=kept, blocks=blocks[kept:]))

    def end(self, key: ChatKey, ended: Ended) -> None:
        message_id = _message_id(key, ended.ref.id)
        self._close_questions(key, message_id)
        entry = self._history.entry(key, message_id)
        if entry is None:
            self._history.forget_deleted(WEB)
            self.announce(key.peer)
        elif entry.state == "open":
            # A shutdown ends a turn with no record of it, so what was last shown stands in.
            live = self.live.get((key.peer, message_id))
            shown = ended if ended.steps else live or ended
            steps = tuple(replace(s, status="failed") if s.status == "running" else s for s in shown.steps)
            entry = replace(entry, state=ended.ending, steps=steps, usage=ended.usage or shown.usage)
            if live and ended.ending != "answered":
                entry = replace(entry, html="".join(live.blocks))
            self._history.close(entry)
            self.live.pop((key.peer, message_id), None)
            self._publish(entry)

    def _publish(self, entry: Entry) -> None:
        self.audience.tell("entry", entry=self.current(entry))
        self.announce(entry.chat)

    async def _render(self, markdown: str) -> list[str]:
        return await trio.to_thread.run_sync(
            render_blocks, markdown, abandon_on_cancel=True, limiter=self._renderers
        )
