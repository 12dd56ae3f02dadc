"""Answering a press, for a service that cannot change the message whose button it was.

An offer's outcome is meant for the offer's own message, and is otherwise not sent. After a press it may be
the only reply, so there it has to go as a new message.
"""

from msgspec.structs import replace

from claw.core.inbound import Inbound, Message
from claw.core.keys import ChatKey
from claw.core.outbound import Outbound, Question, Settled
from claw.core.recent import Recent

_UNKNOWN = ""  # the question of a button from before a restart


class Presses:
    """Which questions have had a press that their outcome has yet to answer."""

    def __init__(self) -> None:
        self._questions = Recent[tuple[ChatKey, str], str]()  # their ids, by each of their commands
        self._pressed = Recent[tuple[ChatKey, str], None]()

    def note(self, event: Inbound) -> None:
        self._pressed.pop((event.chat, _UNKNOWN), None)  # it had a reply of its own, and awaits no outcome
        if isinstance(event, Message) and event.pressed:
            self._pressed[event.chat, self._questions.get((event.chat, event.text), _UNKNOWN)] = None

    def to_send(self, chat: ChatKey, item: Outbound) -> Outbound:
        """Every item passes through here. The outcome of a question that was pressed is not optional."""
        if isinstance(item, Question):
            self._questions.update(((chat, button.command), item.id) for button in item.buttons)
        elif isinstance(item, Settled):
            for press in (chat, item.id), (chat, _UNKNOWN):
                if press in self._pressed:
                    del self._pressed[press]
                    return replace(item, optional=False)
        return item
