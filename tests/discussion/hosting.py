"""Typed frames for the tests of a host's pure parts."""

from hypothesis import strategies as st
from msgspec.structs import replace

from claw.discussion.frames import Candidate, Envelope, HostTurn, Role, RoleRequest

ENVELOPE = Envelope("d1", "room", "r1", 3, 2, 1_800_000_000_000)
SPEAKS = ("discussion_participant",)
ROLES = {
    "host": Role("host", "n0", "", "主持", "", ("discussion_host",), is_host=True),
    "a": Role("a", "n1", "", "正方", "", SPEAKS),
    "b": Role("b", "n2", "", "反方", "", SPEAKS),
}
MODERATED = HostTurn(ENVELOPE, "议题", "", ROLES, ("assign", "synthesize", "finish", "fail"), 1, "", None)
_ROUNDTABLE = replace(MODERATED, mode="roundtable", round_summaries=(), user_interjections=())
SUMMARY = replace(_ROUNDTABLE, phase="round_summary", allowed_decisions=("checkpoint",))
FINAL = replace(_ROUNDTABLE, phase="final_synthesis", allowed_decisions=("finish", "fail"))
OPEN_REQUEST = RoleRequest("q1", "议题", "", 2, "", 0)
SEATED_REQUEST = replace(
    OPEN_REQUEST,
    candidates=tuple(Candidate(n, n, "codex", (), (f"codex/{n}",), None, "online") for n in ("n1", "n2")),
)

# Each takes a different number of bytes in UTF-8 or in JSON.
awkward_text = st.text('a "\\\n\x01é中😀', min_size=1, max_size=12)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
