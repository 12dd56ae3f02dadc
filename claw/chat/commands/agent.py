"""`/agent`: listing the agents, and choosing the one that answers in a chat."""

from collections.abc import Sequence

from claw.chat.agent_names import agent_called, enabling_commands, how_to_enable, label_of, title_of
from claw.chat.chat import MAX_BUTTONS, Refused
from claw.chat.commands.job import Call
from claw.chat.commands.menus import button, is_key_for, key_for, reply_with_menu
from claw.chat.parsing import tidy
from claw.chat.services import Services
from claw.config.profiles import Profile
from claw.core.turns import ASSISTANT, BUILTIN, AgentError
from claw.store.chats import Mode, Overrides
from claw.texts import Say, sentences


def agent(call: Call) -> str | None:
    if call.argument and _choose(call):
        return _report_change(call)
    _show(call, refusal=call.chat.text(Say.NO_AGENT_OF_THAT_NAME) if call.argument else "")
    return None


def _choose(call: Call) -> bool:
    """False if the argument names no agent. Raises `Refused` for one that has to be enabled first."""
    chat, wanted = call.chat, tidy(call.argument).strip("\"'“”‘’「」 ")
    spellings = (call.argument, wanted, wanted.replace(" ", "-"))
    if chosen := _find(call, spellings):
        move_to(call, chosen)
        return True
    if wanted in ("default", "默认"):
        set_route(call, None, None)
        return True
    for name in spellings:
        if cure := how_to_enable(chat, name, call.services.profiles.all()):
            raise Refused(sentences(chat.text(Say.NOTHING_CHANGED), cure))
    return False


def available_agents(services: Services) -> list[str]:
    """Those that can answer now, the main one first."""
    agents = services.pool.agents
    names = [agents.main, BUILTIN, *(profile.name for profile in services.profiles.enabled())]
    try:
        agents.named(BUILTIN)
    except AgentError:  # a program that brings its own agents may have no Codex
        names.remove(BUILTIN)
    return list(dict.fromkeys(names))


def move_to(call: Call, name: str) -> None:
    """Let that agent answer from now on. The main agent keeps the coder to which it hands tasks."""
    if name == call.services.pool.agents.main:
        coder = call.store.chats.overrides(call.chat.key).coder
        set_route(call, "ai", None if coder == BUILTIN else coder)
    else:
        set_route(call, "direct", name)


def set_route(call: Call, mode: Mode | None, coder: str | None) -> None:
    """Save the chat's own routing. An earlier Revise must not take the next message to another agent."""
    call.store.chats.set_overrides(call.chat.key, mode, coder)
    call.store.plans.drop_revisers(call.chat.key, unless_by=call.choices.agent)


def typed_name(call: Call, name: str) -> str:
    """What a person types after `/agent` for it."""
    is_called_codex = name == BUILTIN and agent_called("codex", call.services.profiles.all()) == BUILTIN
    if is_called_codex:
        return "codex"
    return key_for(name) if "`" in name else name


def _find(call: Call, spellings: Sequence[str]) -> str | None:
    """A button names its agent exactly. Once that is gone, no alias and no other Codex stands in for it."""
    available, profiles = available_agents(call.services), call.services.profiles.all()
    exact = next((name for name in available if is_key_for(call.argument, name)), None)
    if exact or call.message.pressed:
        return exact
    meant = (agent_called(name, profiles) or (ASSISTANT if name == "助手" else name) for name in spellings)
    by_number = {str(number): name for number, name in enumerate(available, start=1)}
    return next((name for name in meant if name in available), by_number.get(tidy(call.argument)))


def _report_change(call: Call) -> str:
    chat, choices = call.chat, call.choices
    if (name := choices.agent) not in available_agents(call.services) or name is None:
        return _who_answers(call)
    next_step = Say.CONTINUES_ITS_THREAD if choices.thread else Say.STARTS_THREAD
    return sentences(chat.text(Say.NOW_ANSWERS, agent=title_of(name)), chat.text(next_step))


def _who_answers(call: Call) -> str:
    chat, name, route = call.chat, call.choices.agent, call.choices.route
    if name is None:
        return chat.text(Say.NEEDS_CODER)
    if name not in available_agents(call.services):
        return chat.text(Say.CHOSEN_AGENT_IS_GONE, agent=title_of(name))
    by_project = route.mode_from == route.profile_from == "project"
    return chat.text(Say.PROJECTS_AGENT_ANSWERS if by_project else Say.AGENT_ANSWERS, agent=title_of(name))


def _show(call: Call, refusal: str = "") -> None:
    chat, profiles, current = call.chat, call.services.profiles, call.choices.agent
    names, has_choice = available_agents(call.services), call.store.chats.overrides(chat.key) != Overrides()
    buttons = [
        button(_label(call, name), f"/agent {key_for(name)}", is_current=name == current)
        for name in names[:MAX_BUTTONS]
    ]
    if has_choice:
        buttons.append(button(chat.text(Say.BACK_TO_DEFAULT), "/agent default"))
    must_type = not chat.shows_offers or len(names) > MAX_BUTTONS
    rows = [_row(call, name, must_type) + chat.text(Say.CURRENT) * (name == current) for name in names]
    # A disabled profile called codex would read as if the built-in one were off.
    disabled = [each for each in profiles.all() if not each.enabled and not each.is_called("codex")]
    parts = [
        sentences(refusal, _who_answers(call)),
        "\n".join(rows),
        chat.text(Say.UNDO_AGENT) if has_choice and not chat.shows_offers else "",
        _list_disabled(call, disabled),
        chat.text(Say.NONE_ENABLED) if not disabled and not profiles.enabled() else "",
        chat.text(Say.PROFILES_BROKEN, trouble=profiles.trouble_in(chat.language))
        if profiles.trouble
        else "",
    ]
    menu = (chat.text(Say.WHICH_AGENT), buttons if names != [current] or has_choice else [])
    reply_with_menu(call, parts, menu, urgent=not refusal, ending="refused" if refusal else "answered")


def _label(call: Call, name: str) -> str:
    has_namesake = name == BUILTIN and typed_name(call, name) != "codex"
    return call.chat.text(Say.BUILT_IN_CODEX) if has_namesake else label_of(name)


def _row(call: Call, name: str, must_type: bool) -> str:
    title = _label(call, name) if name == BUILTIN else title_of(name)
    if not must_type:
        return f"- {title}"
    return call.chat.text(Say.FACT, label=title, value=call.chat.command(f"/agent {typed_name(call, name)}"))


def _list_disabled(call: Call, disabled: list[Profile]) -> str:
    chat = call.chat
    rows = [
        chat.text(Say.FACT, label=title_of(profile.name), value=enabling_commands(chat, profile))
        for profile in disabled[:MAX_BUTTONS]
    ]
    if len(disabled) > MAX_BUTTONS:
        rows.append("- …")
    return "\n".join([chat.text(Say.DISABLED_AGENTS), "", *rows]) if rows else ""
