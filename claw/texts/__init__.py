"""Everything that the bot says, in English and in Chinese. A new topic is a file and a base of `Say`."""

import shlex
from collections.abc import Iterator
from textwrap import indent

from claw.core.turns import BUILTIN, Failure
from claw.texts.approvals import ApprovalsTexts
from claw.texts.failures import FailuresTexts
from claw.texts.files import FilesTexts
from claw.texts.gate import GateTexts
from claw.texts.handover import HandoverTexts
from claw.texts.help import HelpTexts
from claw.texts.live import LiveTexts
from claw.texts.phrase import Language, Phrase
from claw.texts.projects import ProjectsTexts
from claw.texts.roundtable import RoundtableTexts
from claw.texts.routing import RoutingTexts
from claw.texts.status import StatusTexts
from claw.texts.threads import ThreadsTexts
from claw.texts.turns import TurnsTexts

__all__ = ["Language", "Phrase", "Say", "failure_text"]


class _Catalog(type):
    def __getitem__(cls, name: str) -> Phrase:
        phrase: Phrase = getattr(cls, name)
        return phrase

    def __iter__(cls) -> Iterator[Phrase]:
        return (cls[name] for name in dir(cls) if name.isupper())


class Say(
    ApprovalsTexts,
    FailuresTexts,
    FilesTexts,
    GateTexts,
    HandoverTexts,
    HelpTexts,
    LiveTexts,
    ProjectsTexts,
    RoundtableTexts,
    RoutingTexts,
    StatusTexts,
    ThreadsTexts,
    TurnsTexts,
    metaclass=_Catalog,
):
    pass


def failure_text(failure: Failure, agent: str, language: Language, detail: str = "") -> str:
    """Lines of `detail` after its first are a command's output, and follow as a code block."""
    if failure is Failure.SIGNED_OUT and agent == BUILTIN:  # then it is the path of a Codex that is off PATH
        return Say.SIGNED_OUT.text(language, codex=shlex.quote(detail or "codex"))
    cause, _, output = detail.partition("\n")
    detail = f" ({cause})" if cause else ""
    block = "\n\n" + indent(output, "    ") if output.strip() else ""
    if agent == BUILTIN:
        return Say[failure.name].text(language, detail=detail) + block
    phrase = getattr(Say, f"OTHER_{failure.name}", Say[failure.name])
    return Say.FROM_AGENT.text(language, agent=agent, why=phrase.text(language, detail=detail)) + block
