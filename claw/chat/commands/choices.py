"""`/project`, `/route`, `/coder` and `/model`: showing and changing what a chat has chosen."""

from claw.chat.chat import Chat, Refused
from claw.chat.choices import Choices, Source
from claw.chat.commands.job import Call
from claw.chat.limits import agent_title
from claw.chat.parsing import tidy
from claw.chat.services import Services
from claw.config.file import folded
from claw.config.profiles import enabled_profile
from claw.config.settings import DEFAULT_PROJECT, Project
from claw.store.chats import Mode
from claw.texts import Phrase, Say, sentences

_MODES: dict[str, Mode | None] = {"ai": "ai", "direct": "direct", "default": None}

_SWITCH = {"on": True, "开": True, "开启": True, "off": False, "关": False, "关闭": False}


def project(call: Call) -> str:
    chat = call.chat
    if not call.argument:
        return _list_projects(call)
    wanted = tidy(call.argument).strip("\"'“”‘’「」《》 ")
    by_name = {folded(each.label): each for each in call.choices.projects}
    if (chosen := by_name.get(DEFAULT_PROJECT if wanted == "默认" else wanted)) is None:
        raise Refused(f"{chat.text(Say.NO_SUCH_PROJECT)}\n\n{_list_projects(call)}")
    call.store.chats.move(chat.key, chosen.place)
    return _report_move(call, chosen)


def _report_move(call: Call, chosen: Project) -> str:
    chat, choices = call.chat, call.choices
    said = [chat.text(Say.MOVED, project=_describe(chosen))]
    said.append(
        chat.text(Say.CONTINUES_THREAD, id=choices.thread) if choices.thread else chat.text(Say.STARTS_THREAD)
    )
    if pending := call.store.pending_files.files(chat.key):
        said.append(chat.text(Say.FILES_STILL_PENDING, names=chat.names(pending)))
    facts = {Say.AGENT: routing_facts(call.services, chat)[Say.AGENT]}
    if _takes_model(call) and (shown := model_with_source(chat, choices)):
        facts[Say.MODEL] = shown
    return "\n".join([sentences(*said), "", *chat.rows(facts)])


def _list_projects(call: Call) -> str:
    text, here = call.chat.text, call.choices.project
    rows = [
        f"- {_describe(each)}{text(Say.CURRENT) if each == here else ''}" for each in call.choices.projects
    ]
    usage = Say.PROJECT_USAGE if call.services.settings.projects else Say.NO_PROJECTS
    return "\n\n".join([text(Say.PROJECTS if here else Say.PROJECT_MISSING), "\n".join(rows), text(usage)])


def _describe(project: Project) -> str:
    return f"`{project.label}` · `{project.workspace.folder}` · {project.workspace.level}"


def route(call: Call) -> str:
    chat, chats = call.chat, call.store.chats
    usage = chat.text(Say.ROUTE_USAGE)
    if not (wanted := tidy(call.argument)):
        return _report_routing(call, usage)
    if wanted not in _MODES:
        raise Refused(f"{chat.text(Say.NO_SUCH_ROUTE)} {usage}")
    chats.set_overrides(chat.key, _MODES[wanted], chats.overrides(chat.key).coder)
    return _report_routing(call)


def coder(call: Call) -> str:
    chat, chats, profiles = call.chat, call.store.chats, call.services.profiles
    names = ", ".join(f"`{profile.name}`" for profile in profiles.enabled())
    usage = chat.text(Say.CODER_USAGE if names else Say.NONE_ENABLED, names=names)
    if not (wanted := tidy(call.argument)):
        return _report_routing(call, usage)
    profile = enabled_profile(profiles.all(), call.argument) or enabled_profile(profiles.all(), wanted)
    if profile is None and wanted != "default":
        raise Refused(_report_routing(call, f"{chat.text(Say.NO_SUCH_CODER)} {usage}"))
    chats.set_overrides(chat.key, chats.overrides(chat.key).mode, profile.name if profile else None)
    return _report_routing(
        call, chat.text(Say.STILL_AI) if profile and call.choices.route.mode == "ai" else ""
    )


def routing_facts(services: Services, chat: Chat) -> dict[Phrase, str]:
    """The chat's agent, route and coder, and where each was chosen."""
    choices, profiles = services.choices(chat), services.profiles
    route, agent, coder = choices.route, choices.agent, chat.text(Say.NOT_SET)
    if route.profile:
        coder = _with_source(chat, route.profile, route.profile_from)
        if (profile := enabled_profile(profiles.all(), route.profile)) is None:
            coder += chat.text(Say.UNAVAILABLE)
        elif profile.falls_back_to_history:
            coder += chat.text(Say.FALLS_BACK)
    facts = {
        Say.AGENT: agent_title(services, agent) if agent else chat.text(Say.NEEDS_CODER),
        Say.ROUTE: _with_source(chat, route.mode, route.mode_from),
        Say.CODER: coder,
    }
    if profiles.trouble:
        facts[Say.PROFILES_FILE] = chat.text(Say.PROFILES_BROKEN, trouble=profiles.trouble)
    return facts


def _report_routing(call: Call, note: str = "") -> str:
    return "\n".join([*call.chat.rows(routing_facts(call.services, call.chat)), "", note]).strip()


def model(call: Call) -> str:
    typed, names = call.argument, call.choices.models
    if not (wanted := tidy(typed)):
        return _list_models(call)
    by_number = {str(number): name for number, name in enumerate(names, start=1)}
    found = typed if typed in names else (by_number | {tidy(name): name for name in names}).get(wanted)
    if found is None and wanted != "default":
        raise Refused(f"{call.chat.text(Say.NO_SUCH_MODEL)}\n\n{_list_models(call)}")
    call.store.chats.set_model(call.chat.key, found)
    return _report_model(call)


def model_with_source(chat: Chat, choices: Choices) -> str | None:
    """The chat's model and who chose it. None if that is left to the agent."""
    name, source = choices.model_in(choices.require_project())
    return name and _with_source(chat, name, source)


def _report_model(call: Call) -> str:
    text = call.chat.text
    said = text(Say.MODEL_IS, model=model_with_source(call.chat, call.choices) or text(Say.DEFAULT_MODEL))
    return said if _takes_model(call) else f"{said} {text(Say.MODEL_IS_FOR_CODEX)}"


def _list_models(call: Call) -> str:
    names = call.choices.models
    rows = "\n".join(f"{number}. `{name}`" for number, name in enumerate(names, start=1))
    usage = Say.MODEL_USAGE if call.services.settings.models or len(names) > 1 else Say.NO_MODELS
    return "\n\n".join(filter(None, (_report_model(call), rows, call.chat.text(usage))))


def _takes_model(call: Call) -> bool:
    return call.services.pool.agents.traits(call.choices.agent or "").takes_model


def _with_source(chat: Chat, value: str, source: Source) -> str:
    return chat.text(Say[f"FROM_{source.upper()}"], value=value)


def listen(call: Call) -> str:
    """Show or choose whether allowed users need a mention in this group or topic."""
    chat, chats = call.chat, call.store.chats
    if chat.key.kind == "private":
        raise Refused(chat.text(Say.LISTEN_IS_FOR_GROUPS))
    if call.argument:
        if (listens := _SWITCH.get(tidy(call.argument))) is None:
            raise Refused(chat.text(Say.LISTEN_USAGE))
        if not call.services.roster(chat).is_owner(call.message.ref.sender):
            raise Refused(chat.text(Say.LISTEN_IS_FOR_OWNER))
        chats.set_listens(chat.key, listens)
    return chat.text(Say.LISTENING if chats.listens(chat.key) else Say.NOT_LISTENING)
