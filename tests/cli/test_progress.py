import pytest

from claw.cli.progress import RoundtableProgress
from claw.core.roundtable import SeatFailed, Speaker, Speaking, Spoke
from claw.core.turns import Failure

ANN = Speaker("codex", "skeptic")
NOISY = "\x1b[31mred\x1b[0m \x1b]52;c;aGk=\x07and\x9b\x08 \nRound 9 of 9"


@pytest.mark.parametrize("step", [1, 3, 1000])
def test_words_appear_once_and_without_escapes_however_they_are_cut(capsys, step):
    progress = RoundtableProgress("en", 1)
    for end in range(0, len(NOISY), step):
        progress.show(Speaking(1, ANN, NOISY[:end]))
    progress.show(Spoke(1, ANN, NOISY))
    assert capsys.readouterr() == ("", "\ncodex (skeptic)\n  red and \n  Round 9 of 9\n")


def test_words_that_are_taken_back_start_again_on_a_new_line(capsys):
    progress = RoundtableProgress("en", 1)
    progress.show(Speaking(1, ANN, "Let me look"))
    progress.show(Spoke(1, ANN, "It is fine."))
    assert capsys.readouterr().err == "\ncodex (skeptic)\n  Let me look\n  It is fine.\n"


def test_a_failure_is_explained_without_its_escapes(capsys):
    RoundtableProgress("zh", 1).show(
        SeatFailed(1, ANN, "claude", Failure.MODEL_ERROR, "\x1b]0;x\x07busy", skipped=True)
    )
    shown = capsys.readouterr().err
    assert "已跳过" in shown
    assert "模型出错 (busy)" in shown
