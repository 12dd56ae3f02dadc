"""A roundtable as it goes on, for a terminal."""

import sys
from collections.abc import Sequence

import click

from claw.agents.command.output import Output, plain
from claw.core.roundtable import Checkpoint, RoundBegan, RoundtableEvent, SeatFailed, Speaker, Speaking, Spoke
from claw.texts import Language, Phrase, failure_text

INDENT = "  "  # before an agent's lines, so that none passes for claw's own

SEATS = Phrase("Seats: {seats}", "与会者：{seats}")
SPEAKER = Phrase("{name} ({role})", "{name}（{role}）")
ROUND = Phrase("Round {round} of {rounds}", "第 {round} 轮，共 {rounds} 轮")
CHECKPOINT = Phrase("Checkpoint after round {round}", "第 {round} 轮小结")
RETRYING = Phrase("{name} failed, and is tried once more.", "{name} 发言失败，再试一次。")
SKIPPED = Phrase("{name} failed again, and is skipped.", "{name} 再次失败，已跳过。")
UNUSABLE = Phrase("Its answer was unusable.", "它的回答无法使用。")
WRITING = Phrase("Writing the minutes…", "正在整理纪要……")
SAVED = Phrase("The minutes are in {path}", "纪要已保存到 {path}")
STOPPED = Phrase("Stopped. No minutes were written.", "已停止，没有生成纪要。")
NOBODY_SPOKE = Phrase(
    "Nobody could speak, so there are no minutes. See the causes above, or run `claw doctor`.",
    "所有与会者都未能发言，没有生成纪要。请查看上面的原因，或运行 `claw doctor`。",
)


class Progress:
    """Writes to standard error. If that fails, the roundtable goes on unseen."""

    def __init__(self, language: Language, rounds: int) -> None:
        self._language = language
        self._rounds = rounds
        self._speaker: Speaker | None = None  # whose words are coming in
        self._heard = ""
        self._filter = Output()

    def seat(self, speakers: Sequence[Speaker]) -> None:
        comma = "、" if self._language == "zh" else ", "
        self.say(SEATS, seats=comma.join(map(self._title, speakers)))

    def show(self, event: RoundtableEvent | Checkpoint) -> None:
        match event:
            case RoundBegan(round=number):
                self.say(ROUND, round=number, rounds=self._rounds)
            case Speaking(speaker=speaker, text=text):
                self._hear(speaker, text)
            case Spoke(speaker=speaker, markdown=markdown):
                self._hear(speaker, markdown)
                self._end_speech()
            case SeatFailed():
                self.say(SKIPPED if event.skipped else RETRYING, name=event.speaker.name)
                self._quote(self._cause(event))
            case Checkpoint():
                self.say(CHECKPOINT, round=event.round)
                self._quote(event.markdown)

    def say(self, phrase: Phrase, **values: object) -> None:
        self._heading(phrase.text(self._language, **values))

    def _cause(self, event: SeatFailed) -> str:
        if event.failure is None:
            return UNUSABLE.text(self._language)
        return failure_text(event.failure, event.agent, self._language, event.detail)

    def _title(self, speaker: Speaker) -> str:
        return SPEAKER.text(self._language, name=speaker.name, role=speaker.role)

    def _hear(self, speaker: Speaker, text: str) -> None:
        """Print what `text` adds. If it takes something back, start it afresh on a new line."""
        text = text.strip()
        if speaker != self._speaker:
            self._heading(self._title(speaker))
        elif not text.startswith(self._heard):
            self._end_speech()
        self._speaker = speaker
        if news := text[len(self._heard) :]:
            margin = "" if self._heard else INDENT
            _write(margin + _indented(self._filter.take(news.encode(errors="replace"))))
        self._heard = text

    def _end_speech(self) -> None:
        if self._heard:
            _write("\n")
        self._speaker, self._heard, self._filter = None, "", Output()

    def _heading(self, words: str) -> None:
        self._end_speech()
        _write(f"\n{click.style(plain(words), bold=True)}\n")

    def _quote(self, words: str) -> None:
        _write(f"{INDENT}{_indented(plain(words).strip())}\n")


def _indented(text: str) -> str:
    return text.replace("\n", f"\n{INDENT}")


def _write(text: str) -> None:
    try:
        click.echo(text, nl=False, err=True)
    except OSError:
        sys.stderr = None  # or Python would flush it again on leaving, and exit with 120
