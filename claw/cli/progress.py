"""Shows a roundtable in the terminal as it goes on. The agents' words are stripped of escape sequences."""

import sys
from collections.abc import Sequence

import click

from claw.agents.command.output import Output
from claw.agents.steps import plain
from claw.core.roundtable import Checkpoint, RoundBegan, RoundtableEvent, SeatFailed, Speaker, Speaking, Spoke
from claw.texts import Language, Phrase, failure_text
from claw.texts.roundtable import TerminalTexts

INDENT = "  "  # before an agent's lines, so that none passes for claw's own


class RoundtableProgress:
    """Prints a roundtable's events to standard error. If that fails, the roundtable goes on unseen."""

    def __init__(self, language: Language, rounds: int) -> None:
        self._language = language
        self._rounds = rounds
        self._speaker: Speaker | None = None  # whose words are coming in
        self._printed = ""  # what that speaker has said so far
        self._filter = Output()

    def introduce(self, speakers: Sequence[Speaker]) -> None:
        comma = TerminalTexts.COMMA.text(self._language)
        self.say(TerminalTexts.PARTICIPANTS, speakers=comma.join(map(self._title, speakers)))

    def show(self, event: RoundtableEvent | Checkpoint) -> None:
        match event:
            case RoundBegan(round=number):
                self.say(TerminalTexts.ROUND, round=number, rounds=self._rounds)
            case Speaking(speaker=speaker, text=text):
                self._print_speech(speaker, text)
            case Spoke(speaker=speaker, markdown=markdown):
                self._print_speech(speaker, markdown)
                self._end_speech()
            case SeatFailed():
                notice = TerminalTexts.SKIPPED if event.skipped else TerminalTexts.RETRYING
                self.say(notice, name=event.speaker.name)
                self._quote(self._cause(event))
            case Checkpoint():
                self.say(TerminalTexts.SUMMARY, round=event.round)
                self._quote(event.markdown)

    def say(self, phrase: Phrase, **values: object) -> None:
        self._heading(phrase.text(self._language, **values))

    def _cause(self, event: SeatFailed) -> str:
        if event.failure is None:
            return TerminalTexts.UNUSABLE.text(self._language)
        return failure_text(event.failure, event.agent, self._language, event.detail)

    def _title(self, speaker: Speaker) -> str:
        return TerminalTexts.SPEAKER.text(self._language, name=speaker.name, role=speaker.role)

    def _print_speech(self, speaker: Speaker, text: str) -> None:
        """Print the new part of a speech. If an earlier part has changed, start again on a new line."""
        text = text.strip()
        if speaker != self._speaker:
            self._heading(self._title(speaker))
        elif not text.startswith(self._printed):
            self._end_speech()
        self._speaker = speaker
        if added := text[len(self._printed) :]:
            margin = "" if self._printed else INDENT
            _write(margin + _indented(self._filter.take(added.encode(errors="replace"))))
        self._printed = text

    def _end_speech(self) -> None:
        if self._printed:
            _write("\n")
        self._speaker, self._printed, self._filter = None, "", Output()

    def _heading(self, text: str) -> None:
        self._end_speech()
        _write(f"\n{click.style(plain(text), bold=True)}\n")

    def _quote(self, text: str) -> None:
        _write(f"{INDENT}{_indented(plain(text).strip())}\n")


def _indented(text: str) -> str:
    return text.replace("\n", f"\n{INDENT}")


def _write(text: str) -> None:
    try:
        click.echo(text, nl=False, err=True)
    except OSError:
        sys.stderr = None  # or Python would flush it again on leaving, and exit with 120
