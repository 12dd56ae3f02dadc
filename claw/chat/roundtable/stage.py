"""What the chat sees of a table in session: who sits, who speaks, and who fails."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import trio

from claw.chat.backlog import Save
from claw.chat.chat import Chat, is_press
from claw.chat.turns.preview import MAX_TEXT, SLOWS_AT
from claw.core.inbound import Message
from claw.core.outbound import Ended, Ending, Progress, Scene, Text
from claw.core.roundtable import Checkpoint, RoundtableEvent, SeatFailed, Speaker, Speaking, Spoke
from claw.core.supervision import Wakeup
from claw.texts import Language, Say, failure_text


class Stage:
    def __init__(self, chat: Chat, work: Message, save: Save) -> None:
        self.language: Language = "en"  # read once, so that an event needs no store to be worded
        self._chat = chat
        self._work = work
        self._save = save
        self._speaking: Speaking | None = None
        self._changed = Wakeup()
        self._previewed = False

    def seats(self, speakers: Sequence[Speaker], notes: Sequence[str]) -> Text:
        words = self._chat.words
        rows = "\n".join(words(Say.TABLE_SEAT, name=each.name, role=each.role) for each in speakers)
        markdown = "\n\n".join([words(Say.TABLE_SEATS), rows, *notes, words(Say.TABLE_RULES)])
        return Text(markdown, scene=Scene("seats", speakers=tuple(speakers)))

    def checkpoint(self, reached: Checkpoint) -> Text:
        heading = Say.TABLE_CHECKPOINT.text(self.language, round=reached.round)
        return Text(f"{heading}\n\n{reached.markdown}", scene=Scene("checkpoint", reached.round))

    def hear(self, event: RoundtableEvent) -> None:
        self._speaking = event if isinstance(event, Speaking) else None
        match event:
            case Speaking():
                self._changed.ring()
            case Spoke():
                self._post(self._contribution(event, event.markdown))
            case SeatFailed():
                self._post(self._stumble(event))

    async def keep_previewing(self, every: float) -> NoReturn:
        while True:
            await self._changed.wait()
            if speaking := self._speaking:
                shown = self._contribution(speaking, speaking.text[:MAX_TEXT])
                self._previewed = True
                progress = Progress(self._work.ref, text=shown.markdown, scene=shown.scene)
                self._chat.outbox.show(self._chat.key, progress)
                await trio.sleep(every * (1 + len(shown.markdown) // SLOWS_AT))

    def close(self, ending: Ending, words: str = "") -> None:
        """Ending a typed message takes its preview down. Ending a press does not."""
        if self._previewed and is_press(self._work):
            self._chat.outbox.post(self._chat.key, Ended(self._work.ref, ending, words))

    def _post(self, text: Text) -> None:
        self._chat.outbox.forget(self._chat.key, Progress(self._work.ref))  # or it would follow the text
        self._save(partial(self._chat.outbox.post, self._chat.key, text))

    def _contribution(self, event: Speaking | Spoke, words: str) -> Text:
        who = event.speaker
        heading = Say.TABLE_SPEAKER.text(self.language, name=who.name, role=who.role, round=event.round)
        return Text(f"{heading}\n\n{words}".rstrip(), scene=Scene("contribution", event.round, (who,)))

    def _stumble(self, event: SeatFailed) -> Text:
        why = Say.TABLE_UNUSABLE.text(self.language)
        if event.failure:
            why = failure_text(event.failure, event.agent, self.language, event.detail)
        say = Say.TABLE_SKIPPED if event.skipped else Say.TABLE_RETRY
        markdown = say.text(self.language, name=event.speaker.name, why=why)
        return Text(markdown, scene=Scene("stumble", event.round, (event.speaker,)))
