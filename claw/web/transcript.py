"""The chats as the page sees them. Each change is stored first, and then sent to every open page."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from claw.chat.parsing import parse_command, tidy
from claw.core.keys import TRIGGERED, ChatKey, MessageRef
from claw.core.outbound import File, Question, Text
from claw.delivery.offload import resting_after
from claw.store.store import Store
from claw.store.web_chats import ChatSummary, Entry, ShownFile
from claw.texts import Say
from claw.web.edits import Edits
from claw.web.entries import (
    Entries,
    bot_entry,
    file_names,
    key_of,
    message_id_of,
    quote_of,
    ref_of,
    without_heading,
)
from claw.web.highlighter import Highlighter
from claw.web.questions import Questions
from claw.web.render import render_answer
from claw.web.startup import USER
from claw.web.turns import Turns

TITLE_FROM_PROMPT = 60  # characters
RETRY_REACH = 1_000  # entries among which a `/retry` looks for the message to quote
# How the replies of a script's, a schedule's and a webhook's turn begin, in each language.
_TRIGGERED_HEADINGS = tuple(
    words.partition("{")[0] for phrase in (Say.BY_SCRIPT, Say.BY_SCHEDULE, Say.BY_WEBHOOK) for words in phrase
)


def _subject(text: str, files: tuple[ShownFile, ...]) -> str:
    """What a chat can be named after. Of the commands, only these have a subject."""
    if typed := parse_command(text):
        return typed.argument if typed.name in ("roundtable", "plan", "race") else ""
    return text.strip() or file_names(files)


def retried_code(text: str) -> str | None:
    """The code in a `/retry CODE`, which starts a turn. None for any other text or form of the command."""
    typed = parse_command(text)
    words = tidy(typed.argument[:100]).split() if typed and typed.name == "retry" else []
    return words[0] if len(words) == 1 else None


class Transcript:
    """The messages and replies of all web chats. Its parts keep their turns, questions and edits.

    While the store fails, the async methods wait and the others raise `StoreError`. Any may be repeated.
    The same holds for its parts.
    """

    def __init__(
        self,
        store: Store,
        project_of: Callable[[ChatKey], str | None] = lambda _: "",
        highlighter: Highlighter | None = None,
    ) -> None:
        self.entries = Entries(store, project_of, highlighter)
        self.pages = self.entries.pages
        self.edits = Edits(store, self.entries)
        self.questions = Questions(store, self.entries)
        self.turns = Turns(store, self.entries, self.questions)
        self._store = store
        self._web_chats = store.web_chats

    def delete_chat(self, chat: str) -> None:
        self._web_chats.delete(chat)
        self.questions.forget_chat(chat)
        self.turns.forget_chat(chat)
        self.pages.broadcast("chat_deleted", id=chat)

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
                quote=quote_of(retried),
            )
            if (entry := self._web_chats.add(said)) is None:
                return None
            if not chat.title and (subject := _subject(text, files)):
                self._web_chats.rename(chat.id, " ".join(subject[:1000].split())[:TITLE_FROM_PROMPT])
            if language and self._store.chats.language(key) is None:
                self._store.chats.set_language(key, language)
        self.questions.note_message(entry)
        self.entries.publish(entry)
        return entry

    def _with_code(self, key: ChatKey, code: str) -> Entry | None:
        ids = self._web_chats.latest_ids(key.peer, RETRY_REACH)
        # The id of an automatic entry is the router's own.
        refs = ((each, ref) for each in ids for ref in (ref_of(key.peer, each, 0), MessageRef(each, USER, 0)))
        found = next((each for each, ref in refs if ref.code == code), None)
        return self.entries.latest_version(key, found) if found else None

    async def add_text(self, key: ChatKey, text: Text) -> None:
        html = await self.entries.render(render_answer, without_heading(text.markdown, text.scene))
        answers = message_id_of(key, text.ends) or None
        about = message_id_of(key, text.reply_to.id) if text.reply_to and not answers else None
        if not (answers or about or text.during) and text.markdown.startswith(_TRIGGERED_HEADINGS):
            about = TRIGGERED  # or the page would show it as a remark of a message that waits
        said = bot_entry(key, text.markdown, html=html, answers=answers, about=about, scene=text.scene)
        said = await self._store.retry(partial(self._under_its_message, key, text, said))
        async with resting_after():
            changed = await self._store.retry(partial(self.edits.store_reply, key, text, said))
        for entry in changed:
            await self._store.retry(partial(self.entries.publish, entry))

    async def add_file(self, key: ChatKey, item: File, file: ShownFile) -> bool:
        """False if no entry shows `file`: the item is a repeat, or its chat is gone."""
        said = bot_entry(key, "", files=(file,), answers=message_id_of(key, item.ends) or None)
        said = await self._store.retry(partial(self._under_its_message, key, item, said))
        # Two steps, because adding again after a failure to publish would look like a repeat.
        if entry := await self._store.retry(partial(self.entries.store_once, key, item, said)):
            await self._store.retry(partial(self.entries.publish, entry))
        return entry is not None

    def _under_its_message(self, key: ChatKey, item: Text | File, said: Entry) -> Entry:
        """What comes after its message has ended, or for a press without an entry, is a late message."""
        if not (message_id := message_id_of(key, item.during)):
            return said
        if self._web_chats.is_open(key, message_id):
            return replace(said, during=message_id)
        return replace(said, about=message_id)

    async def add_question(self, key: ChatKey, question: Question) -> None:
        turn = None if question.optional else await self._store.retry(partial(self.turns.running_in, key))
        await self.questions.add(key, question, turn)
