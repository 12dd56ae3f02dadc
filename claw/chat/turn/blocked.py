"""Telling a chat what its agents were kept from in a turn, and how to permit it."""

import hashlib
from functools import partial
from pathlib import PurePath

from claw.chat.chat import Chat, is_awaited
from claw.chat.limits import agent_title, how_to_raise_ceiling, where_to_set
from claw.chat.questions import new_id
from claw.chat.services import Services
from claw.config.settings import Project
from claw.core.access import AccessLevel, is_wider, lists_host
from claw.core.inbound import Event
from claw.core.outbound import MAX_QUESTION_BYTES, Button, Question, Text
from claw.core.turns import MOVED_SUFFIX, Blocked, LevelRefused, TurnEvent
from claw.delivery.durable import without_buttons
from claw.texts import Phrase, Say

ITEMS_LISTED = 3  # in one notice
MAX_ITEMS = 64  # kept of one turn, with its delegated tasks
SUBJECT_SHOWN = 100  # characters
REMIND_AFTER = 10  # turns of a thread, by when the first notice is far out of sight

# These explain a renamed file or a failed turn, so they come first, and every time.
_ALWAYS_TOLD = ("moved", "model_host")
# `develop` lets the agent commit, and gives it package caches of its own in place of these.
_OPEN_AT_DEVELOP = frozenset((".git", ".cache", "Caches", ".npm", ".yarn", ".bun", ".cargo", ".gradle"))
_IN_CONFIG_FILE = frozenset((Say.CURE_HIDE, Say.CURE_FOLDER, Say.CURE_HOST, Say.CURE_TOOL, Say.CURE_ASK))


class BlockNotices:
    """Collects one turn's `Blocked` events for a single notice, and passes on a `LevelRefused` at once.

    A notice is a message of its own, so the answer stays the agent's. No method raises.
    """

    def __init__(self, services: Services, chat: Chat, event: Event, project: Project) -> None:
        """`project` has the workspace that the turn runs in."""
        self.thread = ""  # the chat's, once the turn has started; it remembers what was told
        self._services = services
        self._chats = services.store.chats
        self._chat = chat
        self._event = event
        self._project = project
        self._blocked: dict[Blocked, str] = {}  # each with its agent

    def take(self, agent: str, event: TurnEvent) -> None:
        match event:
            case Blocked() if len(self._blocked) < MAX_ITEMS:
                self._blocked.setdefault(event, agent)
            case LevelRefused():
                self._services.store.save(
                    self._chat.key, partial(self._tell_refusal, agent, event), optional=True
                )

    def release(self) -> None:
        """Call it when the turn is over, however it ended."""
        if self._blocked:
            self._services.store.save(self._chat.key, self._tell_blocked, optional=True)

    def _tell_refusal(self, agent: str, refusal: LevelRefused) -> None:
        chat, topic = self._chat, _digest(agent, refusal.level, refusal.obstacle)
        if topic not in self._chats.turns_since_told(chat.key, self.thread):
            self._chats.note_told(chat.key, self.thread, [topic])
            title, why = agent_title(self._services, agent), chat.text(Say[refusal.obstacle.name])
            chat.reply(self._event, chat.text(Say.LEVEL_REFUSED, agent=title, level=refusal.level, why=why))

    def _tell_blocked(self) -> None:
        chat, ages = self._chat, self._chats.turns_since_told(self._chat.key, self.thread)
        news = [each for each in self._blocked if each.kind in _ALWAYS_TOLD]
        news += (
            each
            for each in self._blocked
            if each.kind not in _ALWAYS_TOLD and ages.get(self._topic(each), REMIND_AFTER) >= REMIND_AFTER
        )
        if news:
            self._chats.note_told(chat.key, self.thread, map(self._topic, news[:ITEMS_LISTED]))
            chat.post(self._notice(news))

    def _topic(self, blocked: Blocked) -> str:
        """At another level or under another ceiling the cure differs, so it is worth telling again."""
        return _digest(blocked.kind, blocked.subject, self._project.workspace.level, self._project.ceiling)

    def _notice(self, news: list[Blocked]) -> Question | Text:
        chat, ref, shown = self._chat, self._event.ref, news[:ITEMS_LISTED]
        rows = [*map(self._describe, shown)]
        if len(news) > len(shown):
            rows.append(chat.text(Say.MORE_BLOCKED, count=len(news) - len(shown)))
        needed = set(map(self._level_for, shown))
        level: AccessLevel | None = "develop" if "develop" in needed else "edit" if "edit" in needed else None
        listing = "\n".join(f"- {row}" for row in rows)
        text = f"{chat.text(Say.WAS_BLOCKED)}\n\n{listing}\n\n{self._cures(shown, level)}".strip()
        if level is None or is_wider(level, self._project.ceiling):
            return Text(text, ref)
        button = Button(chat.text(Say.SWITCH_LEVEL, level=level), f"/access {level}")
        question = Question(new_id(), text, (button,), None if chat.key.kind == "private" else ref, True)
        fits = len(text.encode()) <= MAX_QUESTION_BYTES
        if chat.abilities.buttons and fits and not is_awaited(self._event):
            return question
        return Text(without_buttons(question), ref)

    def _describe(self, blocked: Blocked) -> str:
        subject, kind = blocked.subject.strip(), blocked.kind.upper()
        if not subject and hasattr(Say, f"UNNAMED_{kind}"):
            return self._chat.text(Say[f"UNNAMED_{kind}"])
        if blocked.kind != "command":
            subject = subject.removeprefix(f"{self._project.workspace.folder}/")
        if len(subject) > SUBJECT_SHOWN:  # the end of a path, or of a host's name, matters too
            subject = f"{subject[: SUBJECT_SHOWN // 2]}…{subject[-SUBJECT_SHOWN // 2 :]}"
        return self._chat.text(Say[f"BLOCKED_{kind}"], subject=self._chat.name(subject))

    def _cures(self, shown: list[Blocked], level: AccessLevel | None) -> str:
        chat, project, said = self._chat, self._project, []
        if level:
            said.append(chat.text(Say.CURE_LEVEL, level=level))
            if is_wider(level, project.ceiling):
                said.append(how_to_raise_ceiling(chat, project, level))
        cures = {cure: self._blocked[each] for each in shown for cure in self._other_cures(each)}
        for cure, agent in cures.items():
            title, where = agent_title(self._services, agent), where_to_set(chat, project)
            said.append(chat.text(cure, agent=title, where=where, suffix=MOVED_SUFFIX))
        if cures.keys() & _IN_CONFIG_FILE and not (level and is_wider(level, project.ceiling)):
            said.append(chat.text(Say.THEN_RESTART))
        return " ".join(said)

    def _level_for(self, blocked: Blocked) -> AccessLevel | None:
        """The wider level that would permit it, short of `full`, which no notice puts one press away."""
        needed: AccessLevel
        match blocked.kind:
            case "network" | "command":
                needed = "develop"
            case "write" if not _OPEN_AT_DEVELOP.isdisjoint(PurePath(blocked.subject).parts):
                needed = "develop"
            case "write" | "tool":
                needed = "edit"
            case _:
                return None
        return needed if is_wider(needed, self._project.workspace.level) else None

    def _other_cures(self, blocked: Blocked) -> list[Phrase]:
        """What else there is to do, besides or in place of a wider level."""
        settings, has_level = self._services.settings, self._level_for(blocked) is not None
        could_ask = settings.approvals == "never" and self._project.workspace.level != "read"
        asking = [Say.CURE_ASK] if could_ask else []
        match blocked.kind:
            case "read":
                return [Say.CURE_HIDE]
            case "write":
                return [] if has_level else [Say.CURE_FOLDER]
            case "protected":
                return [Say.CURE_PROTECTED]
            case "moved":
                return [Say.CURE_MOVED]
            case "network":
                if settings.allow_hosts is not None and not lists_host(settings.allow_hosts, blocked.subject):
                    return [Say.CURE_HOST]
                return [] if has_level else [Say.CURE_FULL]
            case "model_host":
                return [Say.CURE_MODEL_HOST]
            case "socket":
                return [Say.CURE_FULL]
            case "command":
                return asking
            case "tool":
                return [Say.CURE_TOOL, *asking]


def _digest(*parts: str) -> str:
    """A short name for what was told, so that the store keeps no path or command."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]
