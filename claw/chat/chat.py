"""How claw speaks in one chat: in its language, in reply to a message, and once to end each message."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, TypeVar

from msgspec.structs import replace

from claw.core.files import MAX_FILE_BYTES, MAX_FILES, Attachment, FileRefused, SavedFile
from claw.core.inbound import Event, Message, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Abilities
from claw.core.log import log
from claw.core.outbound import (
    MAX_ENDED_CHARACTERS,
    MAX_RELAYED_BYTES,
    Button,
    Durable,
    Ended,
    Ending,
    Ephemeral,
    File,
    Progress,
    Question,
    Settled,
    Text,
)
from claw.core.triggers import Triggered
from claw.core.turns import AgentError
from claw.delivery.durable import without_buttons
from claw.delivery.markdown import code_block, fence_for
from claw.delivery.markdown_blocks import encodable
from claw.delivery.outbox import Outbox
from claw.store.database import StoreError
from claw.store.store import Store
from claw.store.unsent import Kind
from claw.texts import Language, Phrase, Say, failure_text, paragraphs
from claw.texts.phrase import with_command_prefix

NAME_SHOWN = 120  # characters of a file's name
EXCERPT = 60  # characters of a message, where it has to be recognised
MAX_BUTTONS = 10  # for the entries of one list; on a phone each takes a line
MAX_VERBATIM = 12_000  # characters
MAX_FENCE = 64  # backticks; each part of a split text repeats the fence

# Python calls these printable, yet they draw nothing. The bracket is here so that no text can fake an escape.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef⟨]"
)

T = TypeVar("T")


class Refused(Exception):
    """A message is not carried out. The text tells the chat why, in its language."""


class Chat:
    """The bot's side of one chat. It holds no state, so any task may make one.

    A method that posts, ends or marks writes to the store. Call it inside `store.save` or `store.retry`,
    unless it says that it never raises.
    """

    def __init__(
        self, key: ChatKey, store: Store, outbox: Outbox, lang: Callable[[], Language | Literal["auto"]]
    ) -> None:
        self.key = key
        self._store = store
        self._outbox = outbox
        self._lang = lang

    @property
    def abilities(self) -> Abilities:
        return self._outbox.abilities

    @property
    def detects_language(self) -> bool:
        return self._lang() == "auto"

    @property
    def language(self) -> Language:
        """The configured language, or else the one last written here."""
        if (configured := self._lang()) != "auto":
            return configured
        written = self._read(lambda: self._store.chats.language(self.key), fallback=None)
        return "zh" if written == "zh" else "en"

    @property
    def shows_offers(self) -> bool:
        """Whether an offer here has buttons. If not, it is better as a part of the reply that it follows."""
        where = self.abilities.offers_in
        is_here = where == "all_chats" or (where == "private_chats" and self.key.kind == "private")
        return self.abilities.buttons and is_here

    @property
    def reply_window(self) -> float | None:
        """Seconds for which the bot may reply to a message here, if the service limits that."""
        return self._outbox.rationing.window(self.key) if self._outbox.rationing else None

    @property
    def needs_mention(self) -> bool:
        """Whether a message here counts only if it mentions the bot or replies to it."""
        if self.key.kind == "private":
            return False
        return not self._read(lambda: self._store.chats.listens(self.key), fallback=False)

    def _read(self, read: Callable[[], T], *, fallback: T) -> T:
        """A stored fact, or `fallback` while the store fails: claw must still be able to say that it does."""
        in_transaction = self._store.database.in_transaction
        try:
            return read()
        except StoreError:
            if in_transaction:  # SQLite may have rolled it back, so all of it must be tried again
                raise
            return fallback

    def text(self, phrase: Phrase, **values: object) -> str:
        return phrase.with_prefix(self.abilities.command_prefix).text(self.language, **values)

    def as_typed(self, command: str) -> str:
        """A `/command` as it is typed here. `text` does this for those that a phrase itself has."""
        return with_command_prefix(command, self.abilities.command_prefix)

    def command(self, command: str) -> str:
        """The same, as a code span."""
        return self.name(self.as_typed(command))

    def listed(self, items: Iterable[str]) -> str:
        """These in a row, with the commas of the chat's language."""
        return ("、" if self.language == "zh" else ", ").join(items)

    def rows(self, facts: Mapping[Phrase, str]) -> list[str]:
        """A list item for each label and its value."""
        return [self.text(Say.FACT, label=self.text(label), value=value) for label, value in facts.items()]

    def explain(self, error: AgentError, agent: str) -> str:
        return failure_text(error.failure, agent, self.language, error.detail, self.abilities.command_prefix)

    def explain_file(self, refused: FileRefused) -> str:
        detail = f" ({refused.detail})" if refused.detail else ""
        name, limit = self.name(refused.name), MAX_FILE_BYTES // 2**20
        return self.text(Say[refused.refusal.name], name=name, detail=detail, limit=limit)

    def name(self, name: str) -> str:
        """A name as a code span, which nothing in the name can end."""
        plain = "".join(c if c.isprintable() and c != "`" else " " for c in name[:NAME_SHOWN]).strip()
        return f"`{plain}`" if plain else self.text(Say.UNNAMED)

    def names(self, files: Sequence[Attachment | SavedFile]) -> str:
        return self.listed(self.name(file.name) for file in files[:MAX_FILES])

    def excerpt(self, event: Event) -> str:
        """Enough of a message to recognise it by."""
        if not isinstance(event, Message):
            return self.text(Say.FROM_THE_APP)
        if text := event.text.strip():
            return self.name(text[:EXCERPT] + "…" * (len(text) > EXCERPT))
        if any(file.is_voice for file in event.attachments):
            return self.text(Say.A_VOICE_NOTE)
        if event.forwards:
            return self.text(Say.FORWARDS, count=len(event.forwards))
        return self.names(event.attachments)

    def name_in(self, notice: Text | Question, event: Event) -> None:
        """Let a notice show the start of its message, unless the service does. The words are not stored."""
        if isinstance(event, Message) and not (event.source or event.pressed):
            self._outbox.add_heading(self.key, notice, self.excerpt(event))

    def offer(
        self, offer_id: str, text: str, buttons: Sequence[Button], about: MessageRef | None = None
    ) -> Question | Text:
        """Something that the chat may do, as buttons, or as commands to type where there are none."""
        question = Question(offer_id, encodable(text), tuple(buttons), about, optional=True)
        return question if self.abilities.buttons else Text(self.without_buttons(question), about)

    def without_buttons(self, question: Question) -> str:
        """The question, with the commands to type here."""
        return without_buttons(question, self.abilities.command_prefix)

    def show(self, item: Ephemeral) -> None:
        """Send typing, a receipt or a preview, if the link has rate to spare."""
        if not (isinstance(item, Progress) and item.ref.is_triggered):
            self._outbox.show(self.key, item)

    def unshow(self, item: Ephemeral) -> None:
        """Drop what `show` has not sent yet of this kind."""
        self._outbox.forget(self.key, item)

    async def send_unstored(self, text: str) -> None:
        """Send a text while the store fails. Raises `SendRefused`."""
        await self._outbox.send(self.key, Text(text))

    def tell_stranger(self, text: str) -> None:
        """Send a short text when no user needs the rate. It is not stored, so a rollback does not undo it."""
        self._outbox.tell_stranger(self.key, text)

    def post(self, item: Durable, *, urgent: bool = False) -> None:
        """Store an item, which is then sent until the IM confirms it. An urgent one overtakes the backlog."""
        self._outbox.post(self.key, item, Kind.URGENT if urgent else Kind.ASIDE)

    def post_answer(self, item: Durable) -> None:
        """Post what stands in for the answer to a message that has ended. No `/stop` pauses it."""
        self._outbox.post(self.key, item, Kind.ANSWER)

    def post_whole(self, text: str) -> None:
        """Post a text that must be read in the chat, such as a question. It is never shortened or paused."""
        self._outbox.post(self.key, Text(text), Kind.WHOLE)

    def reply(self, event: Event, content: str | Durable) -> None:
        """Post a reply that does not end the message."""
        self.post(self._as_reply(event, content))

    def notify(self, event: Event, text: str, *, goes_stale: bool = False) -> None:
        """Reply with a notice that may be dropped if the store fails for long. It never raises.

        One that `goes_stale` is also dropped if it is still unsent when the message starts to run or ends.
        """
        notice, about = self._as_reply(event, encodable(text)), event.ref.id if goes_stale else None
        self._store.save(
            self.key, lambda: self._outbox.post(self.key, notice, Kind.ASIDE, about), optional=True
        )

    def tell_queued(self, event: Event, text: str, *, may_add: bool = False) -> None:
        """Say once that a message has to wait, and offer to cancel it. It never raises.

        With `may_add`, also offer to add its words to the running turn.
        """
        if (ref := event.ref).is_triggered:
            return  # nobody is waiting for it
        add = Button(self.text(Say.ADD_TO_RUNNING), f"/queue add {ref.code}")
        cancel = Button(self.text(Say.CANCEL), f"/queue cancel {ref.code}")
        notice = self.offer(_notice_id(ref), text, (add, cancel) if may_add else (cancel,), ref)
        if is_awaited(event) or not self.abilities.buttons:  # /queue says what to type
            notice = Text(text, None if self.key.kind == "private" else ref)

        def write() -> None:
            if self._store.messages.set_notice(self.key, ref, text if isinstance(notice, Question) else ""):
                self._outbox.post(self.key, notice, Kind.ASIDE, ref.id)

        self._store.save(self.key, write, optional=True)

    def _end_wait(self, ref: MessageRef, outcome: Phrase) -> None:
        """Drop the unsent notices about a message, or take the buttons from the one that was sent."""
        was_unsent = self._outbox.drop_notices(self.key, ref.id)
        notice = self.abilities.buttons and self._store.messages.take_notice(self.key, ref)
        if notice and not was_unsent:
            self.post(Settled(_notice_id(ref), notice, self.text(outcome), optional=True))

    def mark_running(self, event: Event) -> None:
        """Record that the message's wait is over."""
        with self._store.transaction():
            self._end_wait(event.ref, Say.WAIT_STARTED)
            self._store.messages.mark(self.key, event.ref, "running")
        self._outbox.subjects.note_start(self.key, event.ref)

    def renew_ration(self, event: Event) -> None:
        """Note that somebody has written here, which on some services lets the bot send again."""
        if rationing := self._outbox.rationing:
            rationing.renew(event)
            self._outbox.release_held(self.key)

    def awaits_any_word(self) -> bool:
        """Whether the next message may be meant only to collect held replies."""
        return bool(self._outbox.rationing and self._outbox.rationing.awaits_any_word(self.key))

    def missed_question(self, message_id: str) -> bool:
        """Whether a question was unsent when this message came, so that the message cannot be its answer."""
        return bool(self._outbox.rationing and self._outbox.rationing.missed_question(self.key, message_id))

    def post_once(self, text: str, name: str) -> None:
        """Post a notice in place of any unsent one of the same name."""
        self._outbox.drop_notices(self.key, name)
        self._outbox.post(self.key, Text(text), Kind.ASIDE, name)

    def pause_flood(self) -> bool:
        """Stop sending long texts and piles of remarks, and keep them for a day. False if none waits."""
        return self._outbox.pause_flood(self.key)

    def resume_flood(self) -> bool:
        """Go on with what was paused last. False if nothing is kept."""
        return self._outbox.resume_flood(self.key)

    def end(
        self,
        event: Event,
        ending: Ending,
        content: str | Durable | None = None,
        shown: Progress | None = None,
        *,
        urgent: bool = False,
    ) -> bool:
        """End a message and store its reply, both or neither. False if it had already ended."""
        kind = Kind.URGENT if urgent else Kind.ANSWER
        if isinstance(content, str):
            content = encodable(content)  # any agent may leave half an emoji, which the store cannot hold
        with self._store.transaction():
            never_started = ending == "stopped" and content is None and self._still_waits(event.ref)
            if not self._mark_ended(event.ref, ending):
                return False
            if isinstance(event, Triggered) and event.trigger == "script" and isinstance(content, str):
                self._store.script_requests.keep_answer(event.ref.id, content)
            text = content[:MAX_ENDED_CHARACTERS] if isinstance(content, str) else ""
            shown = shown or Progress(event.ref)
            ended = Ended(
                event.ref, ending, text, shown.steps, shown.usage, never_started, shown.dropped_steps
            )
            if is_awaited(event):
                self._close_preview(ended, kind)
                if ending == "answered" and text and len(text.encode()) <= MAX_RELAYED_BYTES:
                    content = None  # the coordinator posts it
            elif isinstance(event, Message | Unsupported) and ending != "ignored" and not is_press(event):
                self._close_preview(ended, kind)
            if content is not None:
                self._outbox.post(self.key, self._as_reply(event, content, last=True), kind)
        level = "DEBUG" if ending == "ignored" else "INFO"
        log.log(level, "message ended", chat=self.key.tag, msg=event.ref.id, outcome=ending)
        return True

    def end_with_offer(
        self, event: Event, ending: Ending, reply: str, offer: Question | Text, shown: Progress | None = None
    ) -> None:
        """End a message, and follow its reply with an offer's buttons, or else with what to type."""
        if isinstance(offer, Text) or not self.shows_offers:
            typed = offer.markdown if isinstance(offer, Text) else self.without_buttons(offer)
            self.end(event, ending, f"{reply}\n\n{typed}", shown)
        elif self.end(event, ending, reply, shown):
            self.post_answer(offer)

    def refuse(self, event: Event, why: str) -> None:
        """End a message as refused, now or once the store works. It never raises."""
        self._store.save(self.key, lambda: self.end(event, "refused", why))

    def end_recorded(self, ref: MessageRef, ending: Ending) -> None:
        """End a message of which only the store still knows. The caller tells the chat."""
        ended = Ended(ref, ending, never_started=self._still_waits(ref))
        self._mark_ended(ref, ending)
        self._close_preview(ended, Kind.ANSWER)

    def _still_waits(self, ref: MessageRef) -> bool:
        recorded = self._store.messages.find(self.key.account, ref.id)
        return recorded is not None and recorded.state == "queued"

    def _mark_ended(self, ref: MessageRef, ending: Ending) -> bool:
        if not self._store.messages.mark(self.key, ref, ending):
            return False
        if ref.is_triggered:
            self._store.triggered_runs.ended.ring()
        if ending != "ignored":
            self._outbox.subjects.note_end(self.key, ref)
            self._outbox.release_held(self.key)
            self._store.messages.end_parts(self.key, ref, ending)
            self._end_wait(ref, Say.WAIT_CANCELLED if ending == "stopped" else Say.WAIT_OVER)
        return True

    @property
    def _has_previews(self) -> bool:
        return self.abilities.preview_every is not None

    def _as_reply(self, event: Event, content: str | Durable, *, last: bool = False) -> Durable:
        """The content, with as much as the link can show of the message that it is for."""
        reply = self._quoting(event, content, last=last)
        is_grouped = self.abilities.groups_replies and not event.ref.is_triggered
        # A ready-made `Text` already says what it is about.
        if is_grouped and isinstance(reply, Text | File) and not isinstance(content, Text):
            return replace(reply, ends=event.ref.id) if last else replace(reply, during=event.ref.id)
        return reply

    def _quoting(self, event: Event, content: str | Durable, *, last: bool) -> Durable:
        """Where several people talk, a text quotes the message that it answers."""
        if not isinstance(content, str):
            return content
        if isinstance(event, Triggered):
            return Text(f"{self.origin_of(event)}\n\n{content}")
        quoted = None if self.key.kind == "private" or is_press(event) else event.ref
        ends = last and self._has_previews and not is_press(event)
        return Text(content, quoted, event.ref.id if ends else "")

    def origin_of(self, event: Triggered) -> str:
        """The chat has no message that a reply could quote, so this says what it is about."""
        phrase, task = Say[f"BY_{event.trigger.upper()}"], self.name(one_line(event.text, EXCERPT))
        late = (
            self.text(Say.RUNS_LATE, time=clock(event.missed_at, zone=event.zone)) if event.missed_at else ""
        )
        return encodable(paragraphs(self.text(phrase, name=self.name(event.name), task=task), late))

    def _close_preview(self, ended: Ended, kind: Kind) -> None:
        if (self._has_previews or ended.ref.is_relayed) and not ended.ref.is_triggered:
            self._outbox.post(self.key, ended, kind)


def _notice_id(ref: MessageRef) -> str:
    """The id of the question that says that a message waits."""
    return f"queued{ref.code}"


def is_awaited(event: Event) -> bool:
    """Whether the coordinator waits for this message's `Ended`, however it ends."""
    return bool(event.relayed_by) and event.ref.is_relayed


def is_press(event: Event) -> bool:
    """Whether a button sent this message."""
    return isinstance(event, Message) and event.pressed


def clock(unix_time: float, *, seconds: bool = False, zone: str = "") -> str:
    """A time as the chat reads it, by default in the machine's zone: "10:32", with any date but today's."""
    from zoneinfo import ZoneInfo  # an idle claw does without it

    then = datetime.fromtimestamp(unix_time, ZoneInfo(zone) if zone else None)
    day = "" if then.date() == datetime.now(then.tzinfo).date() else "%Y-%m-%d "
    return then.strftime(f"{day}%H:%M:%S" if seconds else f"{day}%H:%M")


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, with an ellipsis if any are left out."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def one_line(text: str, limit: int) -> str:
    """The start of anybody's words, without line breaks or invisible characters."""
    return shortened(
        " ".join("".join(c if c.isprintable() else " " for c in text[: 10 * limit]).split()), limit
    )


def verbatim(text: str, language: str = "") -> str | None:
    """A code block in which what is read is what would run. None if the text cannot be shown whole."""
    if len(text) > MAX_VERBATIM:
        return None
    shown = "".join(map(_visible, text))
    if len(shown) > MAX_VERBATIM or len(fence_for(shown)) > MAX_FENCE:
        return None
    return code_block(shown, language)


def _visible(character: str) -> str:
    if character in "\n\t" or (character.isprintable() and not _BLANK.match(character)):
        return character
    return f"⟨U+{ord(character):04X}⟩"
