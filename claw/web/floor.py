"""Who speaks now at each chat's roundtable. A press leaves no entry, so this is kept by chat, not by turn."""

from msgspec import Struct

from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import Question, Scene
from claw.store.store import Store
from claw.web.audience import Audience


class Speech(Struct, frozen=True):
    """A contribution so far. Between two speakers it has no scene."""

    chat: str
    scene: Scene | None = None
    html: str = ""


def body_of(markdown: str, scene: Scene | None) -> str:
    """Without the line that a plainer link has for a heading, since the page draws its own."""
    has_heading = scene is not None and scene.kind != "stumble"
    return markdown.partition("\n")[2] if has_heading else markdown


def is_checkpoint(question: Question) -> bool:
    return any(button.command.startswith("/finish") for button in question.buttons)


class Floors:
    """The tables hold one row for each chat at most."""

    def __init__(self, store: Store, audience: Audience) -> None:
        self.speeches: dict[str, Speech] = {}
        self._causes: dict[str, str] = {}  # the id of the message that the round answers
        self._concluded: dict[str, Scene] = {}  # the latest text, which a late preview must not repeat
        self._messages = store.messages
        self._audience = audience

    def show(self, key: ChatKey, ref: MessageRef, scene: Scene, html: str) -> None:
        if scene != self._concluded.get(key.peer) and self._is_open(key, ref.id):
            self._causes[key.peer] = ref.id
            self._set(Speech(key.peer, scene, html))

    def note(self, key: ChatKey, scene: Scene | None = None) -> None:
        """Something was said in the chat, which may have ended the speech or its round."""
        if scene:
            self._concluded[key.peer] = scene
        if (speech := self.speeches.get(key.peer)) is None:
            return
        if not self._is_open(key, self._causes[key.peer]):
            self.clear(key.peer)
        elif scene and speech.scene and scene.speakers in ((), speech.scene.speakers):
            self._set(Speech(key.peer))

    def clear(self, chat: str) -> None:
        self._concluded.pop(chat, None)
        if self.speeches.pop(chat, None):
            del self._causes[chat]
            self._audience.tell("floor_cleared", chat=chat)

    def _set(self, speech: Speech) -> None:
        self.speeches[speech.chat] = speech
        self._audience.tell("floor", floor=speech)

    def _is_open(self, key: ChatKey, ref_id: str) -> bool:
        return any(message.ref.id == ref_id for message in self._messages.unfinished(key))
