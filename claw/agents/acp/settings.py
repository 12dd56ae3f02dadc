"""A session's model, effort and mode: what the agent offers, what claw chooses, and the request that sets it.

An agent offers each as a config option, or in the protocol's older form, which has a list and a method
for each. A `Setting` hides the difference.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from claw.agents.acp.permissions import PLAN_MODE
from claw.agents.acp.wire import Choice, ConfigOption, Models, Modes, SessionReply
from claw.core.features import ModelOffer

# The protocol does not say what a mode does, so these are the ids in use, in lower case.
_ASKING_MODES = ("default", "agent", "manual", "approve", "ask")  # in order of preference
# These are stricter still, so a user who chose one keeps it.
_STRICTER_MODES = (PLAN_MODE, "read-only", "architect", "chat", "dontask")
_NEVER_ASKING_MODES = ("yolo", "autopilot", "bypasspermissions")
DEFAULT_EFFORT = "default"
_ALLOW_ALL = "allow_all"  # Copilot's switch, which is apart from its modes


class Setting(Struct, frozen=True):
    """One setting of a session, as it was when the agent reported it."""

    name: str  # a config option's id, or else "model" or "mode"
    is_config_option: bool
    current: str = ""
    choices: tuple[Choice, ...] = ()

    def request(self, session: str, value: str) -> tuple[str, dict[str, str]]:
        """The method and parameters that give it this value."""
        if self.is_config_option:
            return "session/set_config_option", {"sessionId": session, "configId": self.name, "value": value}
        return f"session/set_{self.name}", {"sessionId": session, f"{self.name}Id": value}

    def value_after(self, reply: SessionReply) -> str | None:
        """Its value by the reply to a change, if the reply tells."""
        return next(
            (str(one.current_value) for one in reply.config_options or [] if one.id == self.name), None
        )

    def offers(self, value: str) -> bool:
        return any(choice.value == value for choice in self.choices)

    def value_called(self, typed: str) -> str:
        """The choice with this value or name. Anything else is left for the agent to judge."""
        if self.offers(typed):
            return typed
        wanted = typed.casefold()
        named = (one.value for one in self.choices if wanted in (one.value.casefold(), one.name.casefold()))
        return next(named, typed)

    def label(self, value: str) -> str:
        """A value as a person would type it. Qwen wraps its models' names in details of the provider."""
        names = (one.name for one in self.choices if one.value == value and f"{one.name}(" in value)
        return next(filter(None, names), value)


def model_setting(session: SessionReply) -> Setting:
    """The session's model. An agent that lists none, as Copilot with your own key, may still take one."""
    if option := _find(session, "model"):
        return _from_option(option)
    models = session.models or Models()
    choices = tuple(Choice(model.model_id, model.name) for model in models.available_models)
    return Setting("model", False, models.current_model_id, choices)


def effort_setting(session: SessionReply) -> Setting | None:
    """How hard the session's present model reasons, if that can be chosen."""
    option = _find(session, "thought_level")
    return _from_option(option) if option and option.options else None


def model_offers(session: SessionReply, default: str) -> list[ModelOffer]:
    """The models of a session. Only the one that it has now tells its efforts."""
    model, effort = model_setting(session), effort_setting(session)
    efforts = tuple(one.value for one in effort.choices if one.value != DEFAULT_EFFORT) if effort else ()
    current = model.current or default
    names = dict.fromkeys(filter(None, (default, current)), "") | {
        one.value: one.name for one in model.choices
    }
    return [
        ModelOffer(model.label(value), name, efforts if value == current else (), value == default)
        for value, name in names.items()
    ]


def is_planning(session: SessionReply) -> bool:
    return _word(_mode_setting(session).current) == PLAN_MODE


def asking_settings(
    session: SessionReply,
    own_mode: str,
    *,
    has_own_mode: bool,
    plans: bool = False,
    leaves_plan: bool = False,
) -> list[tuple[Setting, str | None]]:
    """Each setting that decides whether the agent asks first, with the value that makes it ask.

    `own_mode` is the one that claw has defined, for an agent that reads such definitions. A session that was
    opened in plan mode stays in it, unless it `leaves_plan`. A value of None means that the agent is known
    not to ask, and offers no way to make it.
    """
    mode = _mode_setting(session)
    plan = next((one.value for one in mode.choices if plans and _word(one.value) == PLAN_MODE), None)
    if has_own_mode:
        return [(Setting("mode", True), plan or own_mode)]
    wanted: list[tuple[Setting, str | None]] = []
    value = _asking_mode(replace(mode, current="") if leaves_plan else mode, own_mode)
    if value or _word(mode.current) in _NEVER_ASKING_MODES:
        wanted.append((mode, value))
    # It enters plan mode from the one that asks, since Kimi Code refuses to enter it twice. With no such mode
    # to return to, it would plan for ever.
    if plan and value and _word(value) not in _STRICTER_MODES:
        wanted.append((mode, plan))
    return wanted + [
        (_from_option(one), "off") for one in session.config_options or [] if one.id == _ALLOW_ALL
    ]


def _mode_setting(session: SessionReply) -> Setting:
    if option := _find(session, "mode"):
        return _from_option(option)
    modes = session.modes or Modes()
    choices = tuple(Choice(mode.id, description=mode.description) for mode in modes.available_modes)
    return Setting("mode", False, modes.current_mode_id, choices)


def _asking_mode(mode: Setting, own_mode: str) -> str | None:
    if _word(mode.current) in (*_ASKING_MODES, *_STRICTER_MODES):
        return mode.current
    offered = {_word(choice.value): choice.value for choice in mode.choices if not _only_answers(choice)}
    return next((offered[word] for word in (own_mode, *_ASKING_MODES) if word in offered), None)


def _only_answers(mode: Choice) -> bool:
    """Whether a mode called "ask" is for the user's questions, and could do no work."""
    about_asking = re.search(
        r"permission|approv|confirm|\bbefore\b", mode.description or "before", re.IGNORECASE
    )
    return _word(mode.value) == "ask" and not about_asking


def _word(mode: str) -> str:
    return mode.rpartition("#")[2].lower()  # Copilot's ids are URLs


def _find(session: SessionReply, category: str) -> ConfigOption | None:
    return next((one for one in session.config_options or [] if (one.category or one.id) == category), None)


def _from_option(option: ConfigOption) -> Setting:
    choices = tuple(choice for entry in option.options for choice in entry.options or [entry])
    return Setting(option.id, True, str(option.current_value), choices)
