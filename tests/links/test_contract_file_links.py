"""On every link, a link to a local file shows as its name and line."""

import pytest

from claw.core.turns import Permission, TextDelta
from tests.links.contract import eventually, open_claw
from tests.links.rigs import RIGS

LINK = "[slugify.py](/home/me/proj/slugify.py:154)"


@pytest.mark.parametrize("kind", list(RIGS))
async def test_previews_and_answers_are_shortened_and_approvals_are_not(kind, tmp_path, idle_clock):
    async with open_claw(kind, tmp_path) as claw:
        agent, rig = claw.agent, claw.rig

        async def act(prompt, emit):
            emit(TextDelta("m", f"Reading {LINK} and [b.py](/home/me/pr"))
            await agent.go_on.wait()
            await agent.requests[-1].approve(Permission("command", f"echo '{LINK}'"))
            return f"Fixed {LINK}."

        agent._act = act
        async with claw.running():
            await rig.say("go")
            if claw.abilities.preview_every is not None:
                await eventually(lambda: any("slugify.py:154" in text for text in rig.previews()))
            assert not any("/home" in text for text in rig.previews())
            agent.go_on.set()
            question = await claw.shows(f"echo '{LINK}'")
            await claw.allow(question)
            answer = await claw.shows("Fixed")
        if kind == "web":
            assert answer.text == f"Fixed {LINK}."
            assert answer.source["html"] == "<p>Fixed <code>slugify.py:154</code>.</p>\n"
        else:
            assert answer.text.replace("`", "") == "Fixed slugify.py:154."
