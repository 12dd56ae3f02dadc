"""Everything that claw says to people in a chat, in English and in Chinese.

A message says what happened, and then what to do next, in the user's terms: "Codex" and "task", not "builtin"
and "turn". Where there are buttons, it does not also explain what to type.
"""

import shlex
from collections.abc import Iterator
from contextvars import ContextVar
from textwrap import indent

from claw.core.access import Obstacle
from claw.core.turns import ASSISTANT, BUILTIN, Failure
from claw.texts.access import AccessTexts
from claw.texts.approvals import ApprovalTexts
from claw.texts.branches import BranchTexts
from claw.texts.checkpoints import CheckpointTexts
from claw.texts.choosing import ChoosingTexts
from claw.texts.commands import CommandTexts
from claw.texts.delivery import DeliveryTexts
from claw.texts.failures import FailureTexts
from claw.texts.files import FileTexts
from claw.texts.help import HelpTexts
from claw.texts.inquiries import InquiryTexts
from claw.texts.links import LinkTexts
from claw.texts.own_commands import OwnCommandTexts
from claw.texts.phrase import Language, Phrase
from claw.texts.plans import PlanTexts
from claw.texts.queue import QueueTexts
from claw.texts.race import RaceTexts
from claw.texts.recovery import RecoveryTexts
from claw.texts.roundtable import RoundtableTexts
from claw.texts.schedules import ScheduleTexts
from claw.texts.settings import SettingsTexts
from claw.texts.shipping import ShippingTexts
from claw.texts.stopping import StoppingTexts
from claw.texts.tasks import TaskTexts
from claw.texts.triggers import TriggerTexts
from claw.texts.usage import UsageTexts
from claw.texts.voice import VoiceTexts

__all__ = [
    "SIGN_IN_COMMAND",
    "Language",
    "Phrase",
    "Say",
    "failure_text",
    "paragraphs",
    "sentences",
    "sign_in_command",
]

# `claw run` sets it to what works on its machine, where claw may be off PATH or have another config file.
SIGN_IN_COMMAND = ContextVar("SIGN_IN_COMMAND", default="claw login")


class _Catalog(type):
    """Lets `Say` be indexed by a phrase's name, and iterated."""

    def __getitem__(cls, name: str) -> Phrase:
        phrase: Phrase = getattr(cls, name)
        return phrase

    def __iter__(cls) -> Iterator[Phrase]:
        return (cls[name] for name in dir(cls) if name.isupper())


class Say(
    AccessTexts,
    ApprovalTexts,
    BranchTexts,
    CheckpointTexts,
    ChoosingTexts,
    CommandTexts,
    DeliveryTexts,
    FailureTexts,
    FileTexts,
    HelpTexts,
    InquiryTexts,
    LinkTexts,
    OwnCommandTexts,
    PlanTexts,
    QueueTexts,
    RaceTexts,
    RecoveryTexts,
    RoundtableTexts,
    ScheduleTexts,
    SettingsTexts,
    ShippingTexts,
    StoppingTexts,
    TaskTexts,
    TriggerTexts,
    UsageTexts,
    VoiceTexts,
    metaclass=_Catalog,
):
    """All the phrases of a chat, by name: `Say.QUEUED.text("en", ahead=2)`."""


def sentences(*parts: str) -> str:
    """These as one paragraph. Chinese puts no space between sentences."""
    return "".join(
        part if part.endswith(("。", "！", "？")) else f"{part} " for part in parts if part
    ).rstrip()


def paragraphs(*texts: str) -> str:
    """Several messages as one, without the blank ones."""
    return "\n\n".join(text for text in texts if text.strip())


def sign_in_command(agent: str) -> str:
    """The terminal command that signs an agent in."""
    return SIGN_IN_COMMAND.get() + ("" if agent == BUILTIN else f" {shlex.quote(agent)}")


def failure_text(
    failure: Failure, agent: str, language: Language, detail: str = "", prefix: str = "/"
) -> str:
    """Why a turn failed. Lines of `detail` after its first are a command's output, and follow as code."""
    cause, _, output = detail.partition("\n")
    bracketed = f" ({cause})" if cause else ""
    if failure is Failure.CANNOT_CONFINE and cause in list(Obstacle):
        bracketed = Say[Obstacle(cause).name].text(language)
    block = "\n\n" + indent(output, "    ") if output.strip() else ""
    if agent == BUILTIN:  # its cures are settings, and a profile's are in the profiles file
        phrase: Phrase = Say[failure.name]
    elif agent == ASSISTANT and failure is Failure.SIGNED_OUT:
        phrase = Say.KEY_REFUSED
    else:
        phrase = getattr(Say, f"OTHER_{failure.name}", Say[failure.name])
    why = phrase.with_prefix(prefix).text(language, detail=bracketed, command=sign_in_command(agent))
    return (why if agent == BUILTIN else Say.FROM_AGENT.text(language, agent=agent, why=why)) + block
