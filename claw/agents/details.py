"""An agent's error message, made fit for a chat: short, and without addresses or keys."""

import re

MAX_DETAIL = 160

_PRIVATE = re.compile(
    r"""
      (?:,\ url:\ )? [a-z]+://\S+           # an address
    | (?:bearer\ |(?:key|token|secret|password)(?:\ provided)?["']?\ ?[:=]\ ?) \S+
    | \bsk-[\w*.-]+
    | [\w*+/=-]{28,}                        # as long as a key
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def fit_for_chat(message: str) -> str:
    text = _PRIVATE.sub("…", " ".join(message[:2000].split()))
    return text if len(text) <= MAX_DETAIL else text[: MAX_DETAIL - 1] + "…"
