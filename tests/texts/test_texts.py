import string

import pytest

from claw.core.files import Refusal
from claw.core.turns import BUILTIN, Failure
from claw.texts import Say, failure_text


async def test_both_languages_take_the_same_values(autojump_clock):
    for say in Say:
        english, chinese = ({name for _, name, _, _ in string.Formatter().parse(t) if name} for t in say)
        assert english == chinese, say


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("refusal", sorted(set(Refusal) - {Refusal.NO_REPOSITORY, Refusal.GIT_FAILED}))
def test_every_refusal_names_the_file(refusal, language):
    assert "a.txt" in Say[refusal.name].text(language, name="a.txt", detail="", limit=25)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_signing_in_names_a_codex_that_is_off_the_path(language):
    assert "`'/a b/codex' login`" in failure_text(Failure.SIGNED_OUT, BUILTIN, language, "/a b/codex")
    assert "`codex login`" in failure_text(Failure.SIGNED_OUT, BUILTIN, language)
