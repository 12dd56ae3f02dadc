"""Questions in the transcript: showing and closing them, and knowing the messages that answer them."""

from functools import partial
from html import escape

from msgspec import Raw
from msgspec.structs import replace

from claw.chat.parsing import parse_command
from claw.core.keys import ChatKey
from claw.core.outbound import Question, Settled
from claw.store.store import Store
from claw.store.web_chats import Entry
from claw.texts import Say
from claw.web.entries import Entries, as_json, bot_entry, message_id_of, quote_of
from claw.web.render import render_blocks, render_columns


def _entry_id(question_id: str) -> str:
    """It cannot clash with a message's id, which has no dot."""
    return f"question.{question_id}"


def _is_checkpoint(question: Question) -> bool:
    return any(button.command.startswith("/finish") for button in question.buttons)


def _may_be_answer(text: str) -> bool:
    typed = parse_command(text)
    return typed is None or typed.name == "answer"


def _plain_entry(key: ChatKey, words: str) -> Entry:
    return bot_entry(key, words, html=as_json([f"<p>{escape(words)}</p>"]))


class Questions:
    """Adds a question's entry, and closes it when it is settled or its turn ends."""

    def __init__(self, store: Store, entries: Entries) -> None:
        self._store = store
        self._web_chats = store.web_chats
        self._entries = entries
        # By chat and message id, the question that was open when a message came, until that message ends.
        self._sent_during: dict[tuple[str, str | None], str | None] = {}

    async def add(self, key: ChatKey, question: Question, turn: str | None) -> None:
        """`turn` is the id of the message whose turn runs."""

        def render(markdown: str) -> list[str]:
            return [*render_columns(question.columns), *render_blocks(markdown)]

        html = await self._entries.render(render, question.markdown)
        await self._store.retry(partial(self._add, key, question, html, turn))

    def _add(self, key: ChatKey, question: Question, html: Raw, turn: str | None) -> None:
        asked = bot_entry(
            key,
            "\n\n".join((*question.columns, question.markdown)),
            html=html,
            id=_entry_id(question.id),
            state="asking",
            buttons=question.buttons,
        )
        if question.optional:
            about = message_id_of(key, question.reply_to.id) if question.reply_to else None
            quote = quote_of(self._entries.latest_version(key, about) if about else None)
            asked = replace(asked, optional=True, about=about, quote=quote)
        elif not _is_checkpoint(question):
            asked = replace(asked, state="closed", about=turn)
        if entry := self._web_chats.add(asked):
            if not entry.optional:
                self._entries.open_questions[key.peer, entry.id] = entry.about
            self._entries.publish(entry)

    def settle(self, key: ChatKey, settled: Settled) -> None:
        entry = self._web_chats.entry(key, _entry_id(settled.id))
        self._entries.open_questions.pop((key.peer, _entry_id(settled.id)), None)
        if entry:
            entry = replace(entry, state="settled", outcome=settled.outcome)
            self._web_chats.close(entry)
            self._entries.publish(entry)
        elif not settled.optional:
            said = _plain_entry(key, settled.outcome)
            if entry := self._entries.store_once(key, settled, said):
                self._entries.publish(entry)

    def close_those_of(self, key: ChatKey, message_id: str) -> None:
        for (chat, entry_id), turn in list(self._entries.open_questions.items()):
            if (chat, turn) == (key.peer, message_id):
                entry = self._web_chats.entry(key, entry_id or "")
                del self._entries.open_questions[chat, entry_id]
                if entry:
                    self._entries.publish(entry)

    def note_message(self, message: Entry) -> None:
        """Remember the question that a new message may answer. Only its ending shows whether it did."""
        questions = self._entries.open_questions.items()
        asked = [entry_id for (chat, entry_id), turn in questions if turn and chat == message.chat]
        if asked and _may_be_answer(message.text):
            self._sent_during[message.chat, message.id] = asked[-1]

    def take_noted(self, message: Entry) -> str | None:
        """The id of the question that was open when this message came, if any."""
        return self._sent_during.pop((message.chat, message.id), None)

    def receipt_for(self, key: ChatKey, answer: Entry) -> Entry:
        """The reply to a message that answered a question. The page hides it, but a script waits for one."""
        words = Say.TAKEN_AS_ANSWER.text("zh" if self._store.chats.language(key) == "zh" else "en")
        return replace(_plain_entry(key, words), answers=answer.id)

    def forget_chat(self, chat: str) -> None:
        for known in self._entries.open_questions, self._sent_during:
            for ids in [ids for ids in known if ids[0] == chat]:
                del known[ids]
