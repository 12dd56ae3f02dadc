"""The chats as the page sees them. Each change is stored first, and then sent to every open page.

A user's entry in the transcript also records its turn: the state, the steps and the tokens used. An edit is
an entry of its own, and its words replace the message's only once the chat has applied it.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from itertools import takewhile
from pathlib import PurePath
from typing import Any, Literal

import trio
from msgspec import Raw, Struct, field, json
from msgspec.structs import replace

from claw.chat.parsing import parse_command, tidy
from claw.config.settings import WEB
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Ended, File, Progress, Question, Scene, Settled, Text
from claw.core.turns import TokenUsage, ToolActivity
from claw.delivery.offload import HUGE_TEXT, REST, in_thread, offload, resting_after
from claw.store.store import Store
from claw.store.web_chats import EDIT, ChatSummary, Entry, ShownFile, edit_id
from claw.texts import Say
from claw.web.highlighter import Highlighter
from claw.web.live import CurrentSpeakers, OpenPages
from claw.web.render import render_answer, render_blocks
from claw.web.startup import USER

TITLE_FROM_PROMPT = 60  # characters
QUOTED = 200  # characters
RETRY_REACH = 1_000  # entries among which a `/retry` looks for the message to quote
JOINED_BLOCKS = 20  # that are encoded at once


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


def key_of(chat: str) -> ChatKey:
    return ChatKey(WEB, "private", chat)


def ref_of(chat: str, message_id: str, sent_at: float) -> MessageRef:
    """The page's ids are unique only within a chat, and the router needs them unique in the account."""
    return MessageRef(f"{chat}-{message_id}", USER, sent_at)


def _message_id(key: ChatKey, ref_id: str) -> str:
    return ref_id.removeprefix(f"{key.peer}-")


def _entry_id(question_id: str) -> str:
    """It cannot clash with a message's id, which has no dot."""
    return f"question.{question_id}"


def _subject(text: str, files: tuple[ShownFile, ...]) -> str:
    """What a chat can be named after. Of the commands, only a roundtable has a subject."""
    if typed := parse_command(text):
        return typed.argument if typed.name == "roundtable" else ""
    return text.strip() or _names(files)


def _names(files: tuple[ShownFile, ...]) -> str:
    return ", ".join(PurePath(file.name).stem if file.voice else file.name for file in files)


def _quote(message: Entry | None) -> str:
    words = (message.text.strip() or _names(message.files)) if message else ""
    return " ".join(words[:QUOTED].split()) + "…" * (len(words) > QUOTED)


def retried_code(text: str) -> str | None:
    """The code in a `/retry CODE`, which starts a turn. None for any other text or form of the command."""
    typed = parse_command(text)
    words = tidy(typed.argument[:100]).split() if typed and typed.name == "retry" else []
    return words[0] if len(words) == 1 else None


def _without_heading(markdown: str, scene: Scene | None) -> str:
    """A roundtable's text begins with a heading for plainer links. The page draws its own."""
    has_heading = scene is not None and scene.kind != "stumble"  # which is a seat's failure
    return markdown.partition("\n")[2] if has_heading else markdown


def _is_checkpoint(question: Question) -> bool:
    return any(button.command.startswith("/finish") for button in question.buttons)


def _as_json(blocks: list[str]) -> Raw:
    """The blocks as one string of JSON. Joining them first would widen them all for one emoji."""
    encoded = bytearray(b'"')
    for start in range(0, len(blocks), JOINED_BLOCKS):
        encoded += memoryview(json.encode("".join(blocks[start : start + JOINED_BLOCKS])))[1:-1]
    encoded += b'"'
    return Raw(encoded)


def _ended(entry: Entry, ended: Ended, live: LiveTurn | None) -> Entry:
    """A shutdown ends a turn with no record of it, so what was last shown stands in."""
    shown = ended if ended.steps else live or ended
    steps = tuple(replace(step, status=ended.last_status(step)) for step in shown.steps)
    entry = replace(entry, state=ended.ending, steps=steps, usage=ended.usage or shown.usage)
    return replace(entry, html=_as_json(live.blocks)) if live and ended.ending != "answered" else entry


def _bot_entry(key: ChatKey, text: str, **fields: Any) -> Entry:
    return Entry(chat=key.peer, role="bot", time=time.time(), text=text, **fields)


class Transcript:
    """The entries of all web chats, with the turns and questions that are still open.

    While the store fails, the async methods wait and the others raise `StoreError`. Any may be repeated.
    """

    def __init__(
        self,
        store: Store,
        project_of: Callable[[ChatKey], str | None] = lambda _: "",
        highlighter: Highlighter | None = None,
    ) -> None:
        self.pages = OpenPages()
        self.speakers = CurrentSpeakers(store.messages, self.pages)
        # By chat and message id. There is one for each open prompt, which the chats' queues bound.
        self.live_turns: dict[tuple[str, str], LiveTurn] = {}
        # Open questions by chat and entry id, each with the message whose turn asks it. They are stored as
        # closed and are open only here, so none outlives claw. Those who ask bound them. A checkpoint's
        # question has no turn, and is stored as open, because its roundtable does outlive claw.
        # So is an optional one, which is never kept here, since it may stay open for ever.
        self._open_questions: dict[tuple[str, str | None], str | None] = {
            (entry.chat, entry.id): None for entry in store.web_chats.standing_questions()
        }
        self._store = store
        self._project_of = project_of
        self._web_chats = store.web_chats
        self._highlighter = highlighter

    def chats(self) -> list[ChatSummary]:
        return [self._current_chat(chat) for chat in self._web_chats.chats()]

    def publish_chat(self, chat: str) -> ChatSummary | None:
        """Send the chat's summary to every page, and return it. None if the chat is gone."""
        if summary := self._web_chats.chat(chat):
            summary = self._current_chat(summary)
            self.pages.broadcast("chat", chat=summary)
        return summary

    def _current_chat(self, chat: ChatSummary) -> ChatSummary:
        key = key_of(chat.id)
        return replace(
            chat,
            # A round that a press began has no open entry.
            busy=chat.busy or any(started for _, _, started in self._store.messages.unfinished(key)),
            asking=any(asker == chat.id for asker, _ in self._open_questions),
            project=self._project_of(key),
        )

    def delete_chat(self, chat: str) -> None:
        self._web_chats.delete(chat)
        self.live_turns = {ids: live for ids, live in self.live_turns.items() if live.chat != chat}
        self._open_questions = {ids: turn for ids, turn in self._open_questions.items() if ids[0] != chat}
        self.speakers.clear(chat)
        self.pages.broadcast("chat_deleted", id=chat)

    def current(self, entry: Entry) -> Entry:
        """A stored entry as it stands now."""
        return replace(entry, state="asking") if (entry.chat, entry.id) in self._open_questions else entry

    def add_message(
        self,
        chat: ChatSummary,
        message_id: str,
        text: str,
        files: tuple[ShownFile, ...],
        language: str | None,
    ) -> Entry | None:
        """Add what the user wrote. None for a repeat."""
        key = key_of(chat.id)
        retried = self._with_code(key, code) if (code := retried_code(text)) else None
        with self._store.transaction():
            said = Entry(
                chat=chat.id,
                role="user",
                time=time.time(),
                text=text,
                id=message_id,
                state="open",
                files=files,
                about=retried.id if retried else None,
                quote=_quote(retried),
            )
            if (entry := self._web_chats.add(said)) is None:
                return None
            if not chat.title and (subject := _subject(text, files)):
                self._web_chats.rename(chat.id, " ".join(subject[:1000].split())[:TITLE_FROM_PROMPT])
            if language and self._store.chats.language(key) is None:
                self._store.chats.set_language(key, language)
        self._publish(entry)
        return entry

    def latest_version(self, key: ChatKey, message_id: str) -> Entry | None:
        """What running a message again would run: it has the words of its last edit that was not refused.

        For a `/retry`, that is the message which it ran.
        """
        entry = self._web_chats.entry(key, message_id)
        if entry and entry.about:
            entry = self._web_chats.entry(key, entry.about)
        if entry is None or entry.role != "user":
            return None
        edit = self._web_chats.latest_edit(key, entry.id or "")
        return replace(entry, text=edit.text) if edit else entry

    def _with_code(self, key: ChatKey, code: str) -> Entry | None:
        ids = self._web_chats.latest_ids(key.peer, RETRY_REACH)
        found = next((each for each in ids if ref_of(key.peer, each, 0).code == code), None)
        return self.latest_version(key, found) if found else None

    def add_edit(self, message: Entry, own_id: str, text: str) -> Entry | None:
        """Add a message's new text, for the chat to apply or refuse. None for a repeat."""
        entry_id = edit_id(message.id or "", own_id)
        edit = Entry(chat=message.chat, role="user", time=time.time(), text=text, id=entry_id, state="open")
        if entry := self._web_chats.add(replace(edit, edits=message.id)):
            self._publish(entry)
        return entry

    def close_failed_edits(self, key: ChatKey) -> None:
        """Close the edits that have ended with no answer, since no `Ended` may come for them."""
        for edit, ending in self._ended_edits(key):
            if ending != "answered":
                self._web_chats.close(edit := replace(edit, state=ending))
                self._publish(edit)

    def _ended_edits(self, key: ChatKey) -> Iterator[tuple[Entry, str]]:
        """The edits that are open here, each with the ending that the router has recorded. Oldest first."""
        web_chats = self._web_chats
        for entry_id in web_chats.open_ids(key.peer):
            ending = entry_id.startswith(EDIT) and web_chats.ending_of(key, ref_of(key.peer, entry_id, 0).id)
            if ending and (edit := web_chats.entry(key, entry_id)):
                yield edit, ending

    def _store_text(self, key: ChatKey, text: Text, said: Entry) -> list[Entry]:
        """Returns the entries that have changed. A reply to a message that was just edited ends that edit."""
        edits = (edit for edit, _ in self._ended_edits(key) if edit.edits == said.about)
        if not (said.about and (edit := next(edits, None))):
            return list(filter(None, [self._store_once(key, text, said)]))
        with self._store.transaction():
            notice = self._store_once(key, text, replace(said, answers=edit.id, about=None))
            return (
                [*self._end_edit(key, edit, is_taken=text.markdown in Say.EDITED), notice] if notice else []
            )

    def _end_edit(self, key: ChatKey, edit: Entry, *, is_taken: bool) -> list[Entry]:
        """A message that has ended keeps its words, which may have run. The new ones are for its `/retry`."""
        message, changed = self._web_chats.entry(key, edit.edits or ""), []
        if is_taken and message and message.state == "open":
            changed.append(self._web_chats.set_text(message, edit.text))
        edit = replace(edit, state="answered" if changed else "offered" if is_taken else "refused")
        self._web_chats.close(edit)
        return [*changed, edit]

    async def add_text(self, key: ChatKey, text: Text) -> None:
        html = await self._render(render_answer, _without_heading(text.markdown, text.scene))
        answers = _message_id(key, text.ends) or None
        about = _message_id(key, text.reply_to.id) if text.reply_to and not answers else None
        said = _bot_entry(key, text.markdown, html=html, answers=answers, about=about, scene=text.scene)
        async with resting_after():
            changed = await self._store.retry(partial(self._store_text, key, text, said))
        for entry in changed:
            await self._store.retry(partial(self._publish, entry))

    async def add_file(self, key: ChatKey, item: File, file: ShownFile) -> bool:
        """False if no entry shows `file`: the item is a repeat, or its chat is gone."""
        said = _bot_entry(key, "", files=(file,))
        # Two steps, because adding again after a failure to publish would look like a repeat.
        if entry := await self._store.retry(partial(self._store_once, key, item, said)):
            await self._store.retry(partial(self._publish, entry))
        return entry is not None

    async def add_question(self, key: ChatKey, question: Question) -> None:
        html = await self._render(render_blocks, question.markdown)
        await self._store.retry(partial(self._add_question, key, question, html))

    def _add_question(self, key: ChatKey, question: Question, html: Raw) -> None:
        asked = _bot_entry(
            key,
            question.markdown,
            html=html,
            id=_entry_id(question.id),
            state="asking",
            buttons=question.buttons,
        )
        if question.optional:
            about = _message_id(key, question.reply_to.id) if question.reply_to else None
            quote = _quote(self.latest_version(key, about) if about else None)
            asked = replace(asked, optional=True, about=about, quote=quote)
        elif not _is_checkpoint(question):
            asked = replace(asked, state="closed", about=self._asking_turn(key.peer))
        if entry := self._web_chats.add(asked):
            if not entry.optional:
                self._open_questions[key.peer, entry.id] = entry.about
            self._publish(entry)

    def _asking_turn(self, chat: str) -> str | None:
        """The message whose turn runs. A question can overtake the first preview; then it is the oldest."""
        for live in self.live_turns.values():
            if live.chat == chat and live.state == "running":
                return live.id
        return self._web_chats.oldest_open(chat)

    def settle_question(self, key: ChatKey, settled: Settled) -> None:
        entry = self._web_chats.entry(key, _entry_id(settled.id))
        self._open_questions.pop((key.peer, _entry_id(settled.id)), None)
        if entry:
            entry = replace(entry, state="settled", outcome=settled.outcome)
            self._web_chats.close(entry)
            self._publish(entry)
        elif not settled.optional:
            said = _bot_entry(key, settled.outcome, html=_as_json([f"<p>{escape(settled.outcome)}</p>"]))
            self._add_once(key, settled, said)

    def _close_questions(self, key: ChatKey, message_id: str) -> None:
        for (chat, entry_id), turn in list(self._open_questions.items()):
            if (chat, turn) == (key.peer, message_id):
                entry = self._web_chats.entry(key, entry_id or "")
                del self._open_questions[chat, entry_id]
                if entry:
                    self._publish(entry)

    def _add_once(self, key: ChatKey, item: Text | Settled, said: Entry) -> None:
        if entry := self._store_once(key, item, said):
            self._publish(entry)

    def _store_once(self, key: ChatKey, item: Text | File | Settled, said: Entry) -> Entry | None:
        """The entry carries its item's number in the outbox, so a repeat after a crash adds nothing."""
        unsent = self._store.unsent.oldest(key)
        return self._web_chats.add(said, unsent.number if unsent and unsent.item == item else None)

    async def show_progress(self, key: ChatKey, progress: Progress) -> None:
        markdown = _without_heading(progress.text, progress.scene)
        render = partial(render_answer, is_growing=True)
        # Each chat may ask thirty times a second.
        blocks = await self._colour(await in_thread(render, markdown)) if markdown else []
        await self._store.retry(partial(self._show_progress, key, progress, blocks))

    def _show_progress(self, key: ChatKey, progress: Progress, blocks: list[str]) -> None:
        if progress.scene:
            self.speakers.show_preview(key, progress.ref, progress.scene, "".join(blocks))
            return
        message_id = _message_id(key, progress.ref.id)
        if not self._web_chats.is_open(key, message_id):
            return
        earlier = self.live_turns.get((key.peer, message_id))
        pairs = zip(earlier.blocks if earlier else [], blocks, strict=False)
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        live = self.live_turns[key.peer, message_id] = LiveTurn(
            chat=key.peer,
            id=message_id,
            state="queued" if progress.place else "running",
            place=progress.place,
            blocks=blocks,
            steps=progress.steps,
            usage=progress.usage,
        )
        self.pages.broadcast("live", live=replace(live, kept=kept, blocks=blocks[kept:]))

    async def end_turn(self, key: ChatKey, ended: Ended) -> None:
        """The entry holds the prompt, which may be megabytes long. So it is read, saved and sent in steps."""
        retry, message_id = self._store.retry, _message_id(key, ended.ref.id)
        await retry(partial(self._close_questions, key, message_id))
        entry = await retry(partial(self._web_chats.entry, key, message_id))
        if entry and len(entry.text) > HUGE_TEXT:  # if it was refused, it was stored only a moment ago
            await trio.sleep(REST)
        if entry is None:
            await retry(partial(self._web_chats.forget_deleted, WEB))
            await retry(partial(self.publish_chat, key.peer))
        elif entry.state == "open":
            entry = _ended(entry, ended, self.live_turns.get((key.peer, message_id)))
            async with resting_after():
                await retry(partial(self._web_chats.close, entry))
            self.live_turns.pop((key.peer, message_id), None)
            await retry(partial(self._publish, entry))

    def _publish(self, entry: Entry) -> None:
        self.pages.broadcast("entry", entry=self.current(entry))
        self.publish_chat(entry.chat)

    async def _render(self, render: Callable[[str], list[str]], markdown: str) -> Raw:
        blocks = await self._colour(await offload(render, markdown))
        async with resting_after():
            return _as_json(blocks)

    async def _colour(self, blocks: list[str]) -> list[str]:
        return await self._highlighter.colour(blocks) if self._highlighter else blocks
