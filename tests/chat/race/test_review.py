import pytest

from claw.chat.race.review import read_review
from claw.chat.race.rules import Review


@pytest.mark.parametrize(
    "answer",
    [
        "PATCH-A: Simpler than PATCH-B.\nPATCH-B: Wrong.\nBEST: PATCH-A",
        "Here you go.\r\n\r\n- **PATCH-A:** Simpler than Patch B.\r\n- **PATCH-B**: Wrong.\r\n**Best:** A",
        "1. PATCH-B：Wrong.\n2. `PATCH-A` — Simpler than PATCH-B.\nPATCH-C: Made up.\nBEST：PATCH-A。",
    ],
)
def test_verdicts_go_to_the_entrants_behind_the_letters(answer):
    assert read_review("x", answer, [3, 1]) == Review("x", {3: "Simpler than #1.", 1: "Wrong."}, 3)


def test_an_answer_may_lack_a_favourite_but_not_every_verdict():
    assert read_review("x", "PATCH-A: 不如PATCH-B简洁\nBEST: none", [1, 2]) == Review("x", {1: "不如#2简洁"})
    assert read_review("x", "They all look fine.", [1, 2]) is None
