"""What the chat sees of a running round: who takes part, who speaks, and who fails."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import trio

from claw.chat.chat import Chat
from claw.chat.turn.progress import MAX_TEXT, preview_pause
from claw.config.profiles import Profile
from claw.core.inbound import Message
from claw.core.outbound import Ended, Ending, Progress, Scene, Text
from claw.core.roundtable import MAX_SEATS, Checkpoint, RoundtableEvent, SeatFailed, Speaker, Speaking, Spoke
from claw.core.supervision import Wakeup
from claw.core.turns import AgentError
from claw.store.store import Store
from claw.texts import Say


class RoundView:
    """Turns a round's events into messages and previews."""

    def __init__(self, chat: Chat, message: Message, store: Store) -> None:
        self._chat = chat
        self._message = message
        self._store = store
        self._speaking: Speaking | None = None
        self._changed = Wakeup()
        self._previewed = False

    def seats(self, speakers: Sequence[Speaker], left_out: Sequence[Profile], *, is_alone: bool) -> Text:
        """The opening message. It names disabled profiles only if one agent `is_alone` in all the seats."""
        text = self._chat.text
        rows = "\n".join(text(Say.ROUNDTABLE_SEAT, name=each.name, role=each.role) for each in speakers)
        missing = {
            Say.ROUNDTABLE_UNSEATED: [each.name for each in left_out if each.enabled],
            Say.ROUNDTABLE_DISABLED: [each.name for each in left_out if is_alone and not each.enabled],
        }
        notes = [
            text(why, names=self._chat.listed(map(self._chat.name, names[:MAX_SEATS])))
            for why, names in missing.items()
            if names
        ]
        markdown = "\n\n".join([text(Say.ROUNDTABLE_SEATS), rows, *notes, text(Say.ROUNDTABLE_RULES)])
        return Text(markdown, scene=Scene("seats", speakers=tuple(speakers)))

    def checkpoint(self, reached: Checkpoint) -> Text:
        heading = self._chat.text(Say.ROUNDTABLE_CHECKPOINT, round=reached.round)
        return Text(f"{heading}\n\n{reached.markdown}", scene=Scene("checkpoint", reached.round))

    def show(self, event: RoundtableEvent) -> None:
        self._speaking = event if isinstance(event, Speaking) else None
        match event:
            case Speaking():
                self._changed.ring()
            case Spoke():
                self._post(self._contribution(event, event.markdown))
            case SeatFailed():
                self._post(self._failure(event))

    async def keep_previewing(self, every: float) -> NoReturn:
        while True:
            await self._changed.wait()
            if speaking := self._speaking:
                shown = self._contribution(speaking, speaking.text[:MAX_TEXT])
                self._previewed = True
                self._chat.show(Progress(self._message.ref, text=shown.markdown, scene=shown.scene))
                await trio.sleep(preview_pause(every, len(shown.markdown)))

    def close(self, ending: Ending, text: str = "") -> None:
        """Take down the preview of a round that a button began. Ending a typed message does that itself."""
        if self._previewed and self._message.pressed:
            self._chat.post(Ended(self._message.ref, ending, text))

    def _post(self, text: Text) -> None:
        self._chat.unshow(Progress(self._message.ref))  # or it would follow the text
        self._store.save(self._chat.key, partial(self._chat.post, text))  # a round has only so many

    def _contribution(self, event: Speaking | Spoke, markdown: str) -> Text:
        who = event.speaker
        heading = self._chat.text(Say.ROUNDTABLE_SPEAKER, name=who.name, role=who.role, round=event.round)
        return Text(f"{heading}\n\n{markdown}".rstrip(), scene=Scene("contribution", event.round, (who,)))

    def _failure(self, event: SeatFailed) -> Text:
        chat = self._chat
        why = chat.text(Say.ROUNDTABLE_UNUSABLE)
        if event.failure:
            why = chat.explain(AgentError(event.failure, event.detail), event.agent)
        phrase = Say.ROUNDTABLE_SKIPPED if event.skipped else Say.ROUNDTABLE_RETRY
        markdown = chat.text(phrase, name=event.speaker.name, why=why)
        return Text(markdown, scene=Scene("stumble", event.round, (event.speaker,)))
