"""One chat's handle on the rest of claw: how it is spoken to, and how its messages end."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct, field

from claw.chat.access import Policy, Roster
from claw.chat.ledger import Ledger
from claw.chat.refusal import Refused
from claw.chat.routing import InForce, in_force
from claw.chat.whereabouts import locate
from claw.config.profiles import Profile, ProfileFile, enabled_profile
from claw.config.routing import Routings
from claw.config.settings import Project, Settings
from claw.core.alarms import Alarms
from claw.core.files import MAX_FILE_BYTES, MAX_FILES, Attachment, FileRefused, Files, SavedFile
from claw.core.inbound import AppRequest, Event, Message, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.core.log import log
from claw.core.outbound import MAX_RELAYED_BYTES, Durable, Ended, Ending, Progress, Text
from claw.core.pool import TurnPool
from claw.core.roundtable import Roundtables
from claw.core.turns import BUILTIN, AgentError, Workspace
from claw.delivery.outbox import Outbox
from claw.store.store import Store
from claw.texts import Language, Phrase, Say, failure_text

NAME_SHOWN = 120  # characters
TYPING_AFTER = 0.3  # an answer that quick needs no sign first


Work = Message | AppRequest  # what the gate lets through to a conversation


class Services(Struct, frozen=True):
    """What all chats share. Policies and outboxes are by account."""

    settings: Settings
    store: Store
    runner: TurnPool
    policies: Mapping[str, Policy]
    outboxes: Mapping[str, Outbox]
    files: Files
    profiles: ProfileFile
    routings: Routings
    roundtables: Roundtables
    ledger: Ledger = field(default_factory=Ledger)
    slow_turns: Alarms = field(default_factory=lambda: Alarms(TYPING_AFTER))  # the router serves it


class Chat:
    """Holds no state of its own, so any task may make one."""

    def __init__(self, key: ChatKey, services: Services) -> None:
        self.key = key
        self.settings = services.settings
        self.store = services.store
        self.runner = services.runner
        self.files = services.files
        self.profiles = services.profiles
        self.ledger = services.ledger
        self.slow_turns = services.slow_turns
        self.roundtables = services.roundtables
        self._services = services
        self.outbox = services.outboxes[key.account]
        self.roster = Roster(key.account, services.policies[key.account], services.store)

    def beside(self, key: ChatKey) -> "Chat":
        return Chat(key, self._services)

    @property
    def whereabouts(self) -> Project | None:
        """None while the chat is adrift."""
        return locate(self.key, self.settings, self.store.chats)

    def require_project(self) -> Project:
        """Raises `Refused`, as `project` and `workspace` do."""
        if (project := self.whereabouts) is None:
            raise Refused(self.words(Say.ADRIFT))
        return project

    @property
    def project(self) -> str:
        """Its name, which is empty for the default one."""
        return self.require_project().name

    @property
    def workspace(self) -> Workspace:
        return self.require_project().workspace

    @property
    def routing(self) -> InForce:
        return self.routing_in(self.whereabouts, self.profiles.all())

    def routing_in(self, project: Project | None, profiles: Sequence[Profile]) -> InForce:
        account = self._services.routings.of(self.key.account)
        overrides = self.store.chats.overrides(self.key)
        return in_force(overrides, account, profiles, project.profile if project else "")

    @property
    def agent(self) -> str | None:
        """The name of the one that takes ordinary messages."""
        return self.routing.agent(self.runner.agents.main)

    def is_cli(self, agent: str) -> bool:
        profile = None if agent == BUILTIN else enabled_profile(self.profiles.all(), agent)
        return profile is not None and profile.type == "cli"

    def patience(self, agent: str) -> float:
        """How long it may be silent. A command may print only at its end, and has a timeout of its own."""
        return math.inf if self.is_cli(agent) else self.settings.silence_timeout

    @property
    def language(self) -> Language:
        if self.settings.lang != "auto":
            return self.settings.lang
        return "zh" if self.store.chats.language(self.key) == "zh" else "en"

    @property
    def thread(self) -> str | None:
        return self.store.chats.current_threads(self.key).get(self.agent or "")

    def words(self, say: Phrase, **values: object) -> str:
        return say.text(self.language, **values)

    def rows(self, facts: Mapping[Phrase, str]) -> list[str]:
        return [self.words(Say.FACT, label=self.words(label), value=value) for label, value in facts.items()]

    def explain(self, error: AgentError, agent: str = BUILTIN) -> str:
        return failure_text(error.failure, agent, self.language, error.detail)

    def explain_file(self, refused: FileRefused) -> str:
        detail = f" ({refused.detail})" if refused.detail else ""
        name, limit = self.name(refused.name), MAX_FILE_BYTES // 2**20
        return self.words(Say[refused.refusal.name], name=name, detail=detail, limit=limit)

    def name(self, name: str) -> str:
        """A file's name as a code span, which nothing in the name can end."""
        plain = "".join(c if c.isprintable() and c != "`" else " " for c in name[:NAME_SHOWN]).strip()
        return f"`{plain}`" if plain else self.words(Say.UNNAMED)

    def names(self, files: Sequence[Attachment | SavedFile]) -> str:
        return ", ".join(self.name(file.name) for file in files[:MAX_FILES])

    def reply(self, event: Event, content: str | Durable, *, last: bool = False) -> None:
        """Where several people talk, a text quotes the message that it answers."""
        if isinstance(content, str):
            quoted = None if self.key.kind == "private" or is_press(event) else event.ref
            ends = last and self._has_previews and not is_press(event)
            content = Text(content, quoted, event.ref.id if ends else "")
        self.outbox.post(self.key, content)

    def end(
        self,
        event: Event,
        ending: Ending,
        content: str | Durable | None = None,
        shown: Progress | None = None,
    ) -> bool:
        """End a message and store its reply, both or neither. Does nothing if it has already ended."""
        with self.store.transaction():
            if not self.store.messages.mark(self.key, event.ref, ending):
                return False
            words = content if isinstance(content, str) else ""
            if is_awaited(event):
                self._close_preview(event.ref, ending, words, shown)
                if ending == "answered" and words and len(words.encode()) <= MAX_RELAYED_BYTES:
                    content = None  # the coordinator posts it
            elif isinstance(event, Message | Unsupported) and ending != "ignored" and not is_press(event):
                self._close_preview(event.ref, ending, words, shown)
            if content is not None:
                self.reply(event, content, last=True)
        level = "DEBUG" if ending == "ignored" else "INFO"
        log.log(level, "message ended", chat=self.key.tag, msg=event.ref.id, outcome=ending)
        return True

    def end_unfinished(self, ending: Ending, why: Phrase) -> None:
        """End all that is still open here, with one notice that names each message by its time."""
        with self.store.transaction():
            if not (unfinished := self.store.messages.unfinished(self.key)):
                return
            lines = [self.words(why), ""]
            for _, ref, started in unfinished:
                self.store.messages.mark(self.key, ref, ending)
                self._close_preview(ref, ending)
                lines.append(
                    self.words(Say.WAS_RUNNING if started else Say.WAS_WAITING, time=clock(ref.sent_at))
                )
            self.outbox.post(self.key, Text("\n".join(lines), unfinished[0].ref))
        log.warning("unfinished messages ended", chat=self.key.tag, count=len(unfinished), outcome=ending)

    @property
    def _has_previews(self) -> bool:
        return self.outbox.abilities.preview_every is not None

    def _close_preview(
        self, ref: MessageRef, ending: Ending, reply: str = "", shown: Progress | None = None
    ) -> None:
        if self._has_previews or ref.is_relayed:
            shown = shown or Progress(ref)
            self.outbox.post(self.key, Ended(ref, ending, reply, shown.steps, shown.usage))


def is_awaited(event: Event) -> bool:
    """Whether the coordinator waits for its `Ended`, however it ends."""
    return bool(event.relayed_by) and event.ref.is_relayed


def is_press(event: Event) -> bool:
    return isinstance(event, Message) and event.pressed


def clock(unix_time: float) -> str:
    """A time as the chat reads it: in the machine's zone, which it names."""
    return datetime.fromtimestamp(unix_time).astimezone().strftime("%Y-%m-%d %H:%M:%S %z")
