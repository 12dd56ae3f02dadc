"""Commands that people know from some agent's terminal, and which of claw's to use in their place."""

from claw.chat.chat import Chat
from claw.chat.parsing import SlashWord
from claw.texts import Say, sentences

COUNTERPARTS = {
    **dict.fromkeys(("cost", "context", "stats"), "usage"),
    "resume": "sessions",
    "effort": "model",
    "rewind": "undo",
    **dict.fromkeys(("permissions", "approvals"), "access"),
}
_EXITS = ("exit", "quit")
_WITHOUT_COUNTERPART = (
    *("add-dir", "config", "doctor", "export", "fork", "hooks", "init", "logout", "mcp", "memory"),
    *("rename", "share", "skills", "theme", "todos", "vim"),
)
WELL_KNOWN = frozenset((*COUNTERPARTS, *_EXITS, *_WITHOUT_COUNTERPART))


def is_well_known(word: SlashWord) -> bool:
    """One that starts a sentence is not: "/export returns 500" is about a web page."""
    return word.name in WELL_KNOWN and not word.starts_sentence


def why_unavailable(chat: Chat, name: str, agent: str, *, is_withheld: bool) -> str:
    """That the agent with this title cannot run a command, and what to do instead."""
    reason = Say.COMMAND_WITHHELD if is_withheld else Say.NO_SUCH_OWN_COMMAND
    if name in COUNTERPARTS:
        cure = chat.text(Say.USE_INSTEAD, command=chat.as_typed(f"/{COUNTERPARTS[name]}"))
    else:
        cure = chat.text(Say.INSTEAD_OF_EXIT if name in _EXITS else Say.SEE_OWN_COMMANDS)
    return sentences(chat.text(reason, command=chat.command(f"/{name}"), agent=agent), cure)
