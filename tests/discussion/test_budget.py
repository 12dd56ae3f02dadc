import json

from claw.discussion.budget import CUT_MARK, fit


def test_the_hosts_prompt_is_cut_only_when_nothing_else_helps():
    fields = {"hostPrompt": "p" * 600, "roundSummaries": ["s" * 600]}
    roomy, tight = json.loads(fit(fields, 800)), json.loads(fit(fields, 400))
    assert roomy["hostPrompt"] == fields["hostPrompt"] and roomy["roundSummaries"][0].endswith(CUT_MARK)
    assert tight["hostPrompt"].endswith(CUT_MARK)
