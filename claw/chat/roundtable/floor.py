"""What a message means while a roundtable may be open."""

from collections.abc import Sequence
from functools import partial

from claw.chat.chat import Chat, Work
from claw.chat.enclosures import files_of
from claw.chat.errand import Activity, Errand
from claw.chat.reading import command_in, prompt_of
from claw.chat.refusal import Refused
from claw.chat.roundtable import checkpoints, seating
from claw.chat.roundtable.sitting import Sitting
from claw.core.inbound import Message
from claw.store.database import StoreError
from claw.texts import Phrase, Say


def sitting_for(chat: Chat, work: Work, ahead: Sequence[Sitting]) -> Sitting | Errand | None:
    """An errand refuses what would repeat a sitting that is ahead. A typed `/finish` may wait for a round."""
    typed = command_in(work)
    if not (isinstance(work, Message) and typed and typed.name in ("roundtable", "continue", "finish")):
        return None
    last = ahead[-1].command if ahead else None
    if typed.name == "roundtable":
        why = Say.TABLE_ALREADY_OPEN if last not in (None, "finish") else None
    elif last and work.pressed:
        why = Say.TABLE_STALE
    elif last == "finish":
        why = Say.TABLE_FINISHING
    else:
        why = Say.TABLE_IN_ROUND if last and typed.name == "continue" else None
    return Errand(work, partial(_refuse, why)) if why else Sitting(chat, work, typed)


def _refuse(why: Phrase, chat: Chat, _: Activity) -> str:
    raise Refused(chat.words(why))


def is_interjection(chat: Chat, work: Message, ahead: Sequence[Sitting]) -> bool:
    """After `/finish`, text is a prompt that waits for the minutes."""
    if work.relayed_by or any(sitting.command == "finish" for sitting in ahead):
        return False
    try:
        return checkpoints.is_listening(chat)
    except StoreError:
        return bool(ahead)


class Interjection:
    """The answer of the errand that passes a message to the table."""

    def __init__(self, work: Message, ahead: Sequence[Sitting]) -> None:
        self._work = work
        self._ahead = ahead
        self._heard = False  # by a table in session, which no failed write takes back

    def __call__(self, chat: Chat, _: Activity) -> str:
        if files_of(self._work):
            raise Refused(chat.words(Say.TABLE_TAKES_NO_FILES))
        if (row := chat.store.roundtables.of(chat.key)) is None:
            raise Refused(chat.words(Say.TABLE_NONE))
        live = next((sitting.table for sitting in self._ahead if sitting.table), None)
        if not self._heard:
            table = live or seating.resume(chat, row)
            if not table.interject(prompt_of(self._work)):
                raise Refused(chat.words(Say.TABLE_FULL))
            self._heard = live is not None
            if row.round:
                chat.store.roundtables.put(chat.key, row._replace(saved=table.save()))
        noted = chat.words(Say.TABLE_NOTED)
        return noted if live else f"{noted} {checkpoints.choices(chat, row)}"
