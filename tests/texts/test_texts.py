import re
import string

import pytest

from claw.core.access import Obstacle
from claw.core.files import Refusal
from claw.core.turns import ASSISTANT, BUILTIN, Failure
from claw.texts import Phrase, Say, discussion, failure_text
from claw.texts.help import HELP_BY_ANY_NAME
from claw.texts.roundtable import SeatTexts, TerminalTexts
from claw.texts.voice import VoiceTexts

OTHERS = [each for home in (discussion, SeatTexts, TerminalTexts) for each in vars(home).values()]
PHRASES = [*Say, *(each for each in OTHERS if isinstance(each, Phrase))]


def test_both_languages_take_the_same_values():
    for say in PHRASES:
        english, chinese = ({name for _, name, _, _ in string.Formatter().parse(t) if name} for t in say)
        assert english == chinese, say


def test_another_prefix_changes_each_command_and_no_path():
    commands = "|".join(HELP_BY_ANY_NAME)
    for say in [*Say, *(command.details for command in HELP_BY_ANY_NAME.values())]:
        for before, after in zip(say, say.with_prefix("!"), strict=True):
            assert not re.search(rf"(?<![A-Za-z/])/({commands})\b", after)
            changed = {before[at:].lstrip("/") for at in range(len(before)) if before[at] != after[at]}
            assert all(re.match(rf"({commands}|name)\b|[{{<]", rest, re.ASCII) for rest in changed), before


def test_no_topic_hides_a_phrase_of_another():
    names = [name for topic in Say.__bases__ for name in vars(topic) if name.isupper()]
    assert len(names) == len(set(names))


def test_no_phrase_uses_a_word_of_claws_own_code():
    assert [
        say.english for say in PHRASES if re.search(r"\b(builtin|slot|store|prompt)\b", say.english)
    ] == []


VOICE = {refusal for refusal in Refusal if hasattr(VoiceTexts, refusal.name)}  # a voice note has no name


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    "refusal", sorted(set(Refusal) - {Refusal.NO_REPOSITORY, Refusal.GIT_FAILED} - VOICE)
)
def test_every_refusal_names_the_file(refusal, language):
    assert "a.txt" in Say[refusal.name].text(language, name="a.txt", detail="", limit=25)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_signing_in_takes_the_same_command_for_every_agent(language):
    assert "`claw login 'my agent'`" in failure_text(Failure.SIGNED_OUT, "my agent", language)
    assert "login" not in failure_text(Failure.SIGNED_OUT, ASSISTANT, language)
    assert "`claw login`" in failure_text(Failure.SIGNED_OUT, BUILTIN, language)


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("agent", [BUILTIN, "claude"])
@pytest.mark.parametrize("obstacle", Obstacle)
def test_a_turn_that_has_no_sandbox_gives_the_cure(obstacle, agent, language):
    said = failure_text(Failure.CANNOT_CONFINE, agent, language, obstacle.value)
    assert said.endswith(Say[obstacle.name].text(language)) and obstacle.value not in said
