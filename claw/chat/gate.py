"""The one gate that every inbound event passes. It is closed by default."""

from collections.abc import Callable
from typing import TypeGuard

from msgspec.structs import replace

from claw.chat.access import Roster, cancel_code, redeem_code
from claw.chat.chat import Chat, clock, is_awaited
from claw.chat.choices import save_first_project
from claw.chat.collecting import is_any_word
from claw.chat.commands.registry import is_command
from claw.chat.expiry import Expiries
from claw.chat.job import Work
from claw.chat.joining import Companion, Companions, Joined
from claw.chat.offers import Offers, may_retry
from claw.chat.parsing import carries_task, command_in, detect_language
from claw.chat.strangers import Strangers, Unpaired, pairing_code
from claw.config.settings import Settings
from claw.core.inbound import AppRequest, Deletion, Edit, Frame, Inbound, Invitation, Message, Unsupported
from claw.core.keys import ChatKey
from claw.core.log import log
from claw.core.outbound import Ended, JoinRoom, Receipt
from claw.core.recent import Recent
from claw.core.triggers import Triggered
from claw.store.rations import MAX_HELD
from claw.store.store import Store
from claw.texts import Say

MAX_BOT_TURNS = 3  # messages from listed bots in a row, in a chat and all its topics
OFFERS_RESUMED = 32  # of an account; only the last before a shutdown can still be arriving
# The only commands of an approver who is not allowed too.
_FOR_APPROVERS = ("allow", "deny", "commit", "merge", "push")
_FOR_PEOPLE = ("pair", "allow")  # commands that no bot may send

_Verdict = Work | Frame | Unpaired | None  # the event if it goes on, or else the reply to a stranger, if any


class Gate:
    """Drops repeats, and decides by sender, addressing and age whether an event goes on."""

    def __init__(self, store: Store, settings: Callable[[], Settings], offers: Offers) -> None:
        self._store = store
        self._settings = settings
        self._offers = offers
        self._companions = Companions()
        self._strangers = Strangers(store)
        self._expiries = Expiries(offers)
        self._bot_turns: Recent[ChatKey, int] = Recent()

    def resume(self, account: str) -> None:
        """Learn of the tasks that an earlier run of claw left on offer or open. More of one may arrive."""
        messages = self._store.messages
        left_open = [(task.chat, task.ref) for task in messages.unfinished() if task.chat.account == account]
        for chat, task in [*messages.latest_offers(account, OFFERS_RESUMED), *left_open]:
            self._companions.resume(chat, task, messages.parts(chat, task))

    def is_companion(self, chat: Chat, roster: Roster, event: Inbound) -> bool:
        """Whether the event goes on from its sender's latest message. It only reads."""
        return isinstance(self._match(chat, roster, event), Companion)

    def locate(self, event: Inbound) -> Inbound | None:
        """Give a deletion the chat of its message. None if it can concern no message. It only reads."""
        if not isinstance(event, Deletion):
            return event
        deleted = self._store.messages.find(event.chat.account, event.target)
        if deleted and event.ref.sender in ("", deleted.ref.sender):
            return replace(event, chat=deleted.chat, ref=replace(event.ref, sender=deleted.ref.sender))
        return event if event.ref.sender else None

    def admit(self, chat: Chat, roster: Roster, event: Inbound) -> Work | Frame | None:
        """Record the event. Return it if it is for the conversation or a discussion, or else end it here."""
        if roster.is_forged(event):
            return None  # unrecorded, or its id would shut out the real one
        turns = self._bot_turns.get(chat.key.whole, 0)
        try:
            with self._store.transaction():
                if not self._store.messages.record(event):
                    self._answer_repeat(chat, event)
                    return None
                if isinstance(event, Triggered):
                    return self._admit_triggered(chat, roster, event)
                event = self._as_heard(roster, self._as_mentioned(chat, event))
                part = self._match(chat, roster, event)
                verdict = self._judge_recorded(chat, roster, part or event)
                self._renew_ration(chat, roster, event)
        except Exception:  # it will be offered again, and must then find the gate as it was
            if event.from_bot:
                self._bot_turns[chat.key.whole] = turns
            raise
        if part:
            self._companions.note(part)
        elif isinstance(event, Message):
            self._companions.forget_latest(event)
        if isinstance(verdict, Unpaired):
            chat.tell_stranger(verdict.reply)  # only now, since a rollback would not take it back
            return None
        return verdict

    def _renew_ration(self, chat: Chat, roster: Roster, event: Inbound) -> None:
        """It comes after the judging, which may have paired the sender. A stranger's chat gets no row."""
        if not (chat.abilities.ration and isinstance(event, Message | Unsupported)):
            return
        if roster.allows(event.ref.sender) or roster.is_approver(event.ref.sender):
            chat.renew_ration(event)

    def _admit_triggered(self, chat: Chat, roster: Roster, event: Triggered) -> Triggered | None:
        """Schedules and webhooks share a daily cap. A chat hears once a day that it has been reached."""
        settings, runs, is_capped = self._settings(), self._store.triggered_runs, event.trigger != "script"
        if not roster.allows(event.ref.sender):
            chat.end(event, "refused", chat.text(Say.NOT_RUN, why=chat.text(Say.ITS_USER_LOST_ACCESS)))
        elif self._is_too_old(event):
            why = chat.text(Say.WAITED_TOO_LONG, time=clock(event.ref.sent_at))
            chat.end(event, "expired", chat.text(Say.NOT_RUN, why=why))
        elif chat.abilities.ration and self._store.rations.is_full(chat.key):
            chat.end(event, "ignored")
            chat.post_once(chat.text(Say.TOO_MANY_HELD, limit=MAX_HELD), "too.many.held")
        elif is_capped and runs.count_today() >= settings.max_daily_runs:
            notice = chat.text(Say.DAILY_CAP_REACHED, limit=settings.max_daily_runs)
            chat.end(event, "ignored", notice if runs.note_capped(chat.key) else None)
        else:
            log.info("run triggered", chat=chat.key.tag, kind=event.trigger)
            if is_capped:
                runs.count(chat.key)
            save_first_project(chat.key, settings, self._store.chats)
            return event
        return None

    def _match(self, chat: Chat, roster: Roster, event: Inbound) -> Companion | Message | None:
        """The event as a part of a task, if it can be one. A command can only be the first part."""
        if not _may_join(event, chat, roster):
            return None
        if is_command(event):
            return event if carries_task(event) else None
        return self._companions.match(event)

    def _as_mentioned(self, chat: Chat, event: Inbound) -> Inbound:
        """An edit that adds a forgotten mention stands for its message, which only now is for us."""
        if isinstance(event, Edit) and event.adds_mention and self._store.messages.reopen(event.message):
            chat.end(event, "ignored")
            return replace(event.message, age=event.age)
        return event

    def _as_heard(self, roster: Roster, event: Inbound) -> Inbound:
        """Where `/listen` is on, an allowed person's message counts as addressed to us."""
        if not isinstance(event, Message) or event.addressed or event.for_others or event.from_bot:
            return event
        is_heard = roster.allows(event.ref.sender) and self._store.chats.listens(event.chat)
        return replace(event, addressed=True) if is_heard else event

    def _judge_recorded(self, chat: Chat, roster: Roster, arrived: Inbound | Companion) -> _Verdict:
        event = arrived.message if isinstance(arrived, Companion) else arrived
        if _predates_access(self._store, roster, event):
            chat.end(event, "ignored")
            return None
        if isinstance(event, Message) and event.addressed:
            self._prepare_retry(chat, event)
        if isinstance(arrived, Companion) and self._offers.add_part(chat, arrived):
            return None  # its task did not run, and is on offer
        if (verdict := self._judge(chat, roster, event)) is not event:
            self._count_toward_cap(roster, event)
        elif isinstance(arrived, Companion):
            return arrived
        return verdict

    def _prepare_retry(self, chat: Chat, message: Message) -> None:
        """Record which messages `/retry` would read again, in case this one is cut short."""
        if message.source and not may_retry(message):
            self._store.messages.forget_source(chat.key, message.ref.id)
        if isinstance(message, Joined):  # with files and forwards that were ignored a moment ago
            for part in message.parts[:-1]:
                self._store.messages.adopt(chat.key, part.ref, message.ref)

    def _count_toward_cap(self, roster: Roster, event: Inbound) -> None:
        turned_away, account = self._store.turned_away, event.chat.account
        if not roster.allows(event.ref.sender):
            turned_away.add(event, "stranger")
        elif not _is_addressed(event) or isinstance(event, Edit | Deletion):
            turned_away.add(event, "unaddressed")
        if turned_away.needs_trim(account):
            turned_away.trim(account, roster.users())

    def _judge(self, chat: Chat, roster: Roster, event: Inbound) -> _Verdict:
        written = event.message if isinstance(event, Edit) else event
        if chat.key.kind != "private" and (code := pairing_code(written)):
            cancel_code(self._store, chat.key.account, code)
        if not self._passes_bot_limit(roster, event):
            chat.end(event, "ignored")
        elif event.barred:
            # A refusal without words still closes the preview that an allowed user's app has opened.
            waits = isinstance(event, Message | Unsupported) and is_for_us(roster, event)
            chat.end(event, "refused" if waits and not event.relayed_by else "ignored")
        elif isinstance(event, Frame):
            return self._admit_frame(chat, roster, event)
        elif isinstance(event, Invitation):
            _answer_invitation(chat, roster, event)
        elif isinstance(event, AppRequest) and event.action == "reset":
            return self._admit_reset(chat, roster, event)
        elif isinstance(event, Edit | Deletion):
            return self._admit_correction(chat, roster, event)
        elif not _is_addressed(event):
            chat.end(event, "ignored")
        elif not roster.allows(event.ref.sender):
            return self._meet_outsider(chat, roster, event)
        else:
            return self._admit_known(chat, event)
        return None

    def _meet_outsider(self, chat: Chat, roster: Roster, event: Inbound) -> Message | Unpaired | None:
        """Of someone who is not allowed, only an approver's answer goes on."""
        if _is_approvers_answer(event, roster):
            if not self._is_too_old(event):
                return event
            chat.end(event, "expired", chat.text(Say.ANSWER_NOT_OPEN))
            return None
        verdict = self._strangers.meet(chat, roster, event)
        if verdict and roster.is_approver(event.ref.sender) and pairing_code(event) is None:
            self._note_language(event)  # for the questions to come
            return Unpaired(chat.text(Say.ONLY_AN_APPROVER, account=chat.key.account))
        return verdict

    def _answer_repeat(self, chat: Chat, event: Inbound) -> None:
        """A coordinator that asks again is waiting again. The link may still have the answer."""
        if is_awaited(event):
            still_open = (message.ref.id for message in self._store.messages.unfinished(chat.key))
            if event.ref.id not in still_open:
                chat.post(Ended(event.ref, "ignored"))

    def _passes_bot_limit(self, roster: Roster, event: Inbound) -> bool:
        """Keeps bots from talking with claw for ever. Any word from an allowed person starts a new count."""
        whole = event.chat.whole
        turns = self._bot_turns.get(whole, 0)
        if not event.from_bot:
            if turns and roster.admits(event):
                del self._bot_turns[whole]
            return True
        roster.note_bot(event.ref.sender)
        typed = command_in(event)
        if turns >= MAX_BOT_TURNS or not is_for_us(roster, event) or (typed and typed.name in _FOR_PEOPLE):
            return False
        self._bot_turns[whole] = turns + 1
        return True

    def _admit_known(self, chat: Chat, event: Message | AppRequest | Unsupported) -> Work | None:
        if chat.key.topic and chat.abilities.topics_follow_chat:
            self._store.chats.start_topic(chat.key)
        self._note_language(event)
        if event.wants_receipt:
            chat.show(Receipt(event.ref))
        if is_any_word(event) and chat.awaits_any_word():
            chat.end(event, "answered")
            chat.post_once(chat.text(Say.ONLY_COLLECTED), "only.collected")
        elif self._is_too_old(event):
            self._expiries.end(chat, event, self._settings().max_message_age)
        elif isinstance(event, Unsupported):
            chat.end(event, "refused", chat.text(Say.TEXT_IS_HIDDEN if event.is_hidden else Say.UNSUPPORTED))
        elif (code := pairing_code(event)) is not None:
            # Spend it all the same: it has been seen in a chat, and must not admit anyone else.
            redeem_code(self._store, chat.key.account, event.ref.sender, code)
            chat.end(event, "answered", chat.text(Say.ALREADY_PAIRED))
        else:
            save_first_project(chat.key, self._settings(), self._store.chats)
            return event
        return None

    def _is_too_old(self, event: Inbound) -> bool:
        return event.age > self._settings().max_message_age

    def _admit_correction(self, chat: Chat, roster: Roster, event: Edit | Deletion) -> Edit | Deletion | None:
        """Its age does not matter, since it can only change what has yet to run."""
        if roster.admits(event) and (
            self._may_edit(event) if isinstance(event, Edit) else self._may_delete(chat, event)
        ):
            return event
        chat.end(event, "ignored")
        return None

    def _may_edit(self, edit: Edit) -> bool:
        """Only its author edits a message. If the edit overtakes it, the message will come as edited."""
        original = self._store.messages.find(edit.chat.account, edit.message.ref.id)
        if original is None or (original.chat, original.ref.sender) != (edit.chat, edit.ref.sender):
            return False
        return original.state != "ignored" or edit.message.addressed

    def _may_delete(self, chat: Chat, deletion: Deletion) -> bool:
        """Whoever could stop a message may delete it. One that has yet to arrive is kept from running."""
        original = self._store.messages.find(chat.key.account, deletion.target)
        if original is None:
            unseen = Unsupported(chat=chat.key, ref=replace(deletion.ref, id=deletion.target))
            self._store.messages.record(unseen)
            chat.end(unseen, "ignored")
            return False
        return original.chat == chat.key and original.state != "ignored"

    def _admit_frame(self, chat: Chat, roster: Roster, frame: Frame) -> Frame | None:
        """Even one that goes on ends here: after a restart the coordinator retries, and nobody is told."""
        if not roster.may_discuss(frame.ref.sender):
            chat.end(frame, "ignored")
            return None
        if frame.wants_receipt:
            chat.show(Receipt(frame.ref))
        if self._is_too_old(frame):
            chat.end(frame, "expired")
            return None
        self._store.messages.mark(chat.key, frame.ref, "answered")  # unlogged: one frame can be 1,000 chunks
        return frame

    def _admit_reset(self, chat: Chat, roster: Roster, reset: AppRequest) -> AppRequest | None:
        if not roster.is_coordinator(reset.relayed_by or reset.ref.sender):
            chat.end(reset, "ignored")
        elif self._is_too_old(reset):
            chat.end(reset, "expired")
        else:
            return reset
        return None

    def _note_language(self, event: Inbound) -> None:
        """What a script, schedule, webhook or bot says may give a chat its first language, but no other."""
        if not (isinstance(event, Message) and (language := detect_language(event.text))):
            return
        is_from_person = not (event.ref.is_triggered or event.from_bot)
        if is_from_person or self._store.chats.language(event.chat) is None:
            self._store.chats.set_language(event.chat, language)


def _may_join(event: Inbound, chat: Chat, roster: Roster) -> TypeGuard[Message]:
    """Whether it can be one of several messages that an allowed person sent together."""
    if not (chat.abilities.sends_apart and isinstance(event, Message)):
        return False
    is_special = event.ref.is_triggered or event.pressed or event.from_bot or event.barred or event.relayed_by
    return not is_special and roster.allows(event.ref.sender)


def _answer_invitation(chat: Chat, roster: Roster, invitation: Invitation) -> None:
    if roster.may_discuss(invitation.ref.sender):
        chat.end(invitation, "answered", JoinRoom(invitation.room))
    else:
        chat.end(invitation, "ignored")


def worth_holding(store: Store, roster: Roster, event: Inbound) -> bool:
    """Whether an event that could not be recorded is worth holding up the link for. It only reads."""
    if event.barred or roster.is_forged(event) or store.messages.knows(event):
        return False
    if isinstance(event, Triggered):  # its sender takes the reply to mean that it is on disk
        return True
    if _predates_access(store, roster, event):
        return False
    if event.from_bot:
        return is_for_us(roster, event)
    if isinstance(event, Frame):
        return roster.may_discuss(event.ref.sender)
    if isinstance(event, Message) and not event.addressed and roster.admits(event):
        return not event.text or store.chats.listens(event.chat)  # without words, it may belong to a prompt
    return isinstance(event, Invitation) or pairing_code(event) is not None or is_for_us(roster, event)


def is_for_us(roster: Roster, event: Inbound) -> bool:
    """Whether an allowed user addressed the bot, or an approver answered it."""
    return _is_addressed(event) and (roster.admits(event) or _is_approvers_answer(event, roster))


def _is_approvers_answer(event: Inbound, roster: Roster) -> TypeGuard[Message]:
    if event.from_bot or not roster.is_approver(event.ref.sender):
        return False
    typed = command_in(event)
    return typed is not None and typed.name in _FOR_APPROVERS


def _is_addressed(event: Inbound) -> bool:
    return not isinstance(event, Message | Unsupported) or event.addressed


def _predates_access(store: Store, roster: Roster, event: Inbound) -> bool:
    """Whether a user sent it as a stranger, so long ago that the cap may have deleted its id."""
    return store.turned_away.may_include(event) and roster.allows(event.ref.sender)
