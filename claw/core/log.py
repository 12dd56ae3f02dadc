"""How code writes to the log: a fixed phrase, and fields that cannot carry anyone's words.

    log.info("turn ended", chat=key.tag, thread=thread, outcome="answered", ms=84)

The phrase is always a literal. Numbers pass as they are. A string passes only under one of `NAME_FIELDS`,
and only if it looks like an id, unless it is wrapped in `Public`. Of an exception (`log.exception`) the
sinks keep the types and the places in the code, never the text.
"""

from loguru import logger as log

__all__ = ["NAME_FIELDS", "Public", "log"]

NAME_FIELDS = frozenset({"account", "agent", "chat", "kind", "msg", "outcome", "thread", "version"})


class Public(str):
    """Text that claw wrote itself, and that holds no token, node id, URL or words of a user or an agent."""
