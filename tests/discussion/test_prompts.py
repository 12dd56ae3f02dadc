"""What the agent is told, and how a long frame is made to fit."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from claw.discussion import prompts
from claw.discussion.decisions import read_decision
from claw.discussion.frames import Artifact, Assignment, as_fields
from claw.discussion.prompts import CUT_MARK, PROMPT_BYTES, fit_json, prompt_for
from claw.discussion.roles import read_roles
from claw.discussion.values import Invalid
from tests.discussion import samples
from tests.discussion.samples import ENVELOPE, FINAL, MODERATED, ROLES, SUMMARY, awkward_text

ASSIGNMENT = Assignment(ENVELOPE, "a1", "n1", "说\n说", "议题", "")
REQUESTS = [samples.OPEN_REQUEST, samples.SEATED_REQUEST]


def shown(prompt):
    return json.loads(prompt.rpartition("\n")[2])


def examples(frame):
    return [line for line in prompt_for(frame).split("\n")[:-1] if line.startswith("{")]


@pytest.mark.parametrize("frame", [ASSIGNMENT, MODERATED, SUMMARY, FINAL, *REQUESTS])
def test_a_prompt_holds_the_whole_frame(frame):
    assert shown(prompt_for(frame)) == as_fields(frame)


@pytest.mark.parametrize("turn", [MODERATED, SUMMARY, FINAL])
def test_a_host_sees_one_valid_example_of_each_allowed_action(turn):
    turn = replace(turn, current_artifact=Artifact("x", "markdown", "t", 4))
    assert tuple(json.loads(example)["action"] for example in examples(turn)) == turn.allowed_decisions
    assert all(read_decision(example, turn) for example in examples(turn))


@pytest.mark.parametrize("frame", REQUESTS)
def test_the_example_of_roles_is_valid(frame):
    [example] = examples(frame)
    assert len(read_roles(example, frame).roles) == 1


def test_the_minutes_have_headings_in_the_language_asked_for():
    assert all(heading in prompt_for(FINAL) for heading in ("## 第 1 轮", "## 第 2 轮", "## 综合方案"))
    assert all(heading in prompt_for(FINAL, "en") for heading in ("## Round 2", "## Conclusion"))


@settings(max_examples=25)
@given(awkward_text, st.lists(st.integers(0, 40_000), min_size=1, max_size=9))
def test_texts_are_cut_to_one_length_and_lists_keep_their_entries_and_ids(text, lengths):
    items = [{"memberId": "m" * 128, "said": [(text * n)[:n]], "round": 1} for n in lengths]
    prompt = prompt_for(replace(ASSIGNMENT, round_summaries=tuple(items), task="务" * 16_000))
    assert len(prompt.encode()) <= PROMPT_BYTES
    assert shown(prompt)["task"] == "务" * 16_000
    cut, whole = [], [0]
    for before, after in zip(items, shown(prompt)["roundSummaries"], strict=True):
        assert after | {"said": before["said"]} == before
        [original], [kept] = before["said"], after["said"]
        assert kept == original or (kept.endswith(CUT_MARK) and original.startswith(kept[: -len(CUT_MARK)]))
        (whole if kept == original else cut).append(len(kept.encode()))
    if cut:
        assert max(cut + whole) - min(cut) < 4  # one character
        assert len(prompt.encode()) > PROMPT_BYTES - 6 * len(items)  # so no larger cap would fit


def test_the_longest_texts_fit_in_a_few_passes(monkeypatch):
    roles = {f"m{n}": replace(ROLES["a"], role_instructions="角" * 16_000) for n in range(255)}
    turn = replace(SUMMARY, roles=roles, event_summary="事" * 100_000, host_prompt="主" * 32_000)
    cuts, cut = [], prompts._cut
    monkeypatch.setattr(prompts, "_cut", lambda text, cap: cuts.append(cap) or cut(text, cap))
    prompt = prompt_for(turn)
    assert len(prompt.encode()) <= PROMPT_BYTES
    assert list(shown(prompt)["roles"]) == list(roles)
    assert len(cuts) <= 25 * (3 * len(roles) + 2)  # a role has three texts


def test_candidates_with_full_catalogs_offer_fewer_models():
    routes = tuple(f"some-provider/a-model-with-a-long-name-{n}" for n in range(500))
    candidate = replace(samples.SEATED_REQUEST.candidates[0], models=routes)
    prompt = prompt_for(replace(samples.SEATED_REQUEST, candidates=(candidate,) * 8))
    assert len(prompt.encode()) <= PROMPT_BYTES
    offered = shown(prompt)["candidates"][7]["models"]
    assert len(offered) > 300
    assert tuple(offered) == routes[: len(offered)]


def test_a_frame_that_cannot_be_shortened_is_refused():
    numbers = ([10**15] * 5000,)
    with pytest.raises(Invalid):
        prompt_for(replace(SUMMARY, round_summaries=numbers, user_interjections=numbers))


def test_the_hosts_prompt_is_cut_only_when_nothing_else_helps():
    fields = {"hostPrompt": "p" * 600, "roundSummaries": ["s" * 600]}
    roomy, tight = json.loads(fit_json(fields, 800)), json.loads(fit_json(fields, 400))
    assert roomy["hostPrompt"] == fields["hostPrompt"] and roomy["roundSummaries"][0].endswith(CUT_MARK)
    assert tight["hostPrompt"].endswith(CUT_MARK)
