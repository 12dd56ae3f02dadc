"""Telling a chat what its agents were kept from in a turn, and how to permit it."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import PurePath

import trio

from claw.chat.agent_names import title_of
from claw.chat.chat import Chat, is_awaited
from claw.chat.limits import (
    how_to_raise_ceiling,
    is_codex,
    where_to_set,
    would_ask_about_commands,
)
from claw.chat.questions import new_id
from claw.chat.services import Services
from claw.config.settings import Project
from claw.core.access import AccessLevel, Obstacle, is_wider, lists_host
from claw.core.capabilities import obstacle_for
from claw.core.inbound import Event
from claw.core.outbound import MAX_QUESTION_BYTES, Button, Question, Text
from claw.core.triggers import Triggered
from claw.core.turns import MOVED_SUFFIX, Blocked, LevelRefused, TurnEvent
from claw.texts import Phrase, Say, sentences

ITEMS_LISTED = 3  # in one notice
MAX_ITEMS = 64  # kept of one turn, with its delegated tasks
SUBJECT_SHOWN = 100  # characters
REMIND_AFTER = 10  # turns of a thread, by when the first notice is far out of sight
TRIAL_WAIT = 5.0  # seconds that a notice waits to learn whether an agent can be sandboxed

# These explain a renamed file or a failed turn, so they come first, and every time.
_ALWAYS_TOLD = ("moved", "model_host")
# `develop` gives the agent package caches of its own in place of these.
_OPEN_AT_DEVELOP = frozenset((".cache", "Caches", ".npm", ".yarn", ".bun", ".cargo", ".gradle"))
_LOOPBACK = ("localhost", "127.0.0.1")


class BlockNotices:
    """Collects one turn's `Blocked` events for a single notice, and passes on a `LevelRefused` at once.

    A notice is a message of its own, so the answer stays the agent's. No method raises.
    """

    def __init__(
        self, services: Services, chat: Chat, event: Event, project: Project, *, is_planning: bool = False
    ) -> None:
        """`project` has the chat's workspace. A turn that plans is kept from more, on purpose."""
        self._is_planning = is_planning
        self.thread = ""  # the chat's, once the turn has started; it remembers what was told
        self._services = services
        self._chats = services.store.chats
        self._chat = chat
        self._event = event
        self._trigger = event.trigger if isinstance(event, Triggered) else None
        self._project = project
        self._blocked: dict[Blocked, str] = {}  # each with its agent
        # By agent: why `develop` would not help it, and whose obstacle that is.
        self._obstacles: dict[str, tuple[str, Obstacle]] = {}

    def take(self, agent: str, event: TurnEvent) -> None:
        if self._is_planning and not (isinstance(event, Blocked) and event.kind in ("read", *_ALWAYS_TOLD)):
            return
        match event:
            case Blocked() if len(self._blocked) < MAX_ITEMS:
                self._blocked.setdefault(event, agent)
            case LevelRefused():
                self._services.store.save(
                    self._chat.key, partial(self._tell_refusal, agent, event), optional=True
                )

    async def release(self) -> None:
        """Call it when the turn is over, however it ended. It works in a cancelled scope too."""
        if not self._blocked:
            return
        if agents := {agent for each, agent in self._blocked.items() if self._level_for(each) == "develop"}:
            with trio.move_on_after(TRIAL_WAIT, shield=True), suppress(OSError):
                await self._find_obstacles(agents)
        self._services.store.save(self._chat.key, self._tell_blocked, optional=True)

    async def _find_obstacles(self, agents: set[str]) -> None:
        """The chat's own agent counts too, since `/access develop` is refused if that has no sandbox."""
        services = self._services
        own = await services.store.retry(lambda: services.choices(self._chat).agent)
        names = agents | {own} if own else agents
        found = {name: why for name in names if (why := await obstacle_for(services.pool.agents, name))}
        for agent in agents:
            if (name := agent if agent in found else own or "") in found:
                self._obstacles[agent] = name, found[name]

    def _tell_refusal(self, agent: str, refusal: LevelRefused) -> None:
        chat, topic = self._chat, _digest(agent, refusal.level, refusal.obstacle)
        if topic not in self._chats.turns_since_told(chat.key, self.thread):
            self._chats.note_told(chat.key, self.thread, [topic])
            title, why = title_of(agent), chat.text(Say[refusal.obstacle.name])
            said = chat.text(Say.LEVEL_REFUSED, agent=title, level=refusal.level, why=why)
            if is_codex(self._services, agent):
                limits = chat.text(Say.CODEX_HAS_NO_SANDBOX, why=why)
                said = chat.text(Say.CODEX_LEVEL_REFUSED, agent=title, limits=limits)
            chat.reply(self._event, said)

    def _tell_blocked(self) -> None:
        chat, ages = self._chat, self._chats.turns_since_told(self._chat.key, self.thread)
        news = [each for each in self._blocked if each.kind in _ALWAYS_TOLD]
        news += (
            each
            for each in self._blocked
            if each.kind not in _ALWAYS_TOLD and ages.get(self._topic(each), REMIND_AFTER) >= REMIND_AFTER
        )
        if any(each.kind == "network" and each.subject for each in self._blocked):
            news = [each for each in news if each != Blocked("network")]  # most likely the same failure
        if news:
            self._chats.note_told(chat.key, self.thread, map(self._topic, news[:ITEMS_LISTED]))
            chat.post(self._notice(news))

    def _topic(self, blocked: Blocked) -> str:
        """At another level or under another ceiling the cure differs, so it is worth telling again."""
        return _digest(blocked.kind, blocked.subject, self._project.workspace.level, self._project.ceiling)

    def _notice(self, news: list[Blocked]) -> Question | Text:
        chat, ref, shown = self._chat, self._event.ref, news[:ITEMS_LISTED]
        rows = ["\n  ".join([self._describe(each), *self._cures(each)]) for each in shown]
        if len(news) > len(shown):
            rows.append(chat.text(Say.MORE_BLOCKED, count=len(news) - len(shown)))
        needed = {self._level_for(each) for each in shown if not self._obstacle_to(each)}
        level: AccessLevel | None = "develop" if "develop" in needed else "edit" if "edit" in needed else None
        listing = "\n".join(f"- {row}" for row in rows)
        last_step = self._last_step(level)
        text = f"{chat.text(Say.WAS_BLOCKED)}\n\n{listing}\n\n{last_step}".strip()
        if level is None or last_step:  # `/access` alone would not help
            return Text(text, ref)
        button = Button(chat.text(Say.SWITCH_LEVEL, level=level), f"/access {level}")
        question = Question(new_id(), text, (button,), None if chat.key.kind == "private" else ref, True)
        fits = len(text.encode()) <= MAX_QUESTION_BYTES
        if chat.abilities.buttons and fits and not is_awaited(self._event):
            return question
        return Text(chat.without_buttons(question), ref)

    def _describe(self, blocked: Blocked) -> str:
        subject, kind = blocked.subject.strip(), "LOOPBACK" if _is_loopback(blocked) else blocked.kind.upper()
        if not subject and hasattr(Say, f"UNNAMED_{kind}"):
            return self._chat.text(Say[f"UNNAMED_{kind}"])
        if blocked.kind != "command":
            subject = subject.removeprefix(f"{self._project.workspace.folder}/")
        if len(subject) > SUBJECT_SHOWN:  # the end of a path, or of a host's name, matters too
            subject = f"{subject[: SUBJECT_SHOWN // 2]}…{subject[-SUBJECT_SHOWN // 2 :]}"
        return self._chat.text(Say[f"BLOCKED_{kind}"], subject=self._chat.name(subject))

    def _cures(self, blocked: Blocked) -> list[str]:
        """The lines that go under one item."""
        chat, said = self._chat, []
        if self._trigger == "webhook" and blocked.kind not in _ALWAYS_TOLD:
            return []  # a stranger's payload must not get the owner to widen a setting
        if hindered := self._obstacle_to(blocked):
            title, why = title_of(hindered[0]), chat.text(Say[hindered[1].name])
            said.append(chat.text(Say.CURE_OBSTACLE, agent=title, why=why))
        elif level := self._level_for(blocked):
            cure = Say.CURE_LOOPBACK_LEVEL if _is_loopback(blocked) else Say.CURE_LEVEL
            said.append(chat.text(cure, level=level))
        title, where = title_of(self._blocked[blocked]), where_to_set(chat, self._project)
        others = self._other_cures(blocked)
        return said + [chat.text(cure, agent=title, where=where, suffix=MOVED_SUFFIX) for cure in others]

    def _last_step(self, level: AccessLevel | None) -> str:
        """What the cures have in common, if anything."""
        chat, project = self._chat, self._project
        if self._trigger == "webhook":
            cure = chat.text(Say.WEBHOOK_COULD_HAVE_LEVEL, level=level) if level else ""
            return sentences(chat.text(Say.WEBHOOK_KEEPS_LEVEL, level=project.workspace.level), cure)
        if level is None:
            return ""
        return sentences(
            chat.text(Say.LEVEL_IS_SET_THERE, project=project.label) if self._ran_elsewhere() else "",
            how_to_raise_ceiling(chat, project, level) if is_wider(level, project.ceiling) else "",
        )

    def _ran_elsewhere(self) -> bool:
        """`/access` widens only the project that the chat is in, and a schedule keeps its own."""
        if self._trigger != "schedule":
            return False
        here = self._services.choices(self._chat).project
        return here is None or here.place != self._project.place

    def _obstacle_to(self, blocked: Blocked) -> tuple[str, Obstacle] | None:
        """If it needs `develop` and that cannot be had: which agent has no sandbox, and why."""
        return self._obstacles.get(self._blocked[blocked]) if self._level_for(blocked) == "develop" else None

    def _level_for(self, blocked: Blocked) -> AccessLevel | None:
        """The wider level that would permit it, short of `full`, which no notice puts one press away."""
        needed: AccessLevel
        match blocked.kind:
            case "network" | "command":
                needed = "develop"
            case "write" if _is_in_git(blocked):
                needed = "edit"  # for the commands that write there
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
                return [Say.CURE_GIT] if _is_in_git(blocked) else [] if has_level else [Say.CURE_FOLDER]
            case "protected":
                return [Say.CURE_PROTECTED]
            case "moved":
                return [Say.CURE_MOVED]
            case "network" if _is_loopback(blocked):
                return self._loopback_cures(blocked)
            case "network":
                if settings.allow_hosts is not None and not lists_host(settings.allow_hosts, blocked.subject):
                    return [Say.CURE_HOST]
                return [] if has_level else [Say.CURE_FULL]
            case "model_host":
                return [Say.CURE_MODEL_HOST]
            case "socket":
                return [Say.CURE_FULL]
            case "command":
                agent, workspace = self._blocked[blocked], self._project.workspace
                return asking if would_ask_about_commands(self._services, agent, workspace) else []
            case "tool":
                return [Say.CURE_TOOL, *asking]

    def _loopback_cures(self, blocked: Blocked) -> list[Phrase]:
        """A sandbox has a loopback of its own if its hosts are limited. Codex's always has one."""
        hosts, has_level = self._services.settings.allow_hosts, self._level_for(blocked) is not None
        if lists_host(hosts or (), blocked.subject):
            return [] if has_level else [Say.CURE_LOOPBACK_PROXY]
        if not has_level:
            return [Say.CURE_LOOPBACK_HOST]
        is_apart = hosts is not None or is_codex(self._services, self._blocked[blocked])
        return [Say.CURE_LOOPBACK_HOST_TOO] if is_apart else []


def _is_in_git(blocked: Blocked) -> bool:
    return ".git" in PurePath(blocked.subject).parts


def _is_loopback(blocked: Blocked) -> bool:
    """A refusal there may come from the sandbox, or from a server that is down."""
    return blocked.kind == "network" and blocked.subject in _LOOPBACK


def _digest(*parts: str) -> str:
    """A short name for what was told, so that the store keeps no path or command."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]
