"""`/project`, `/route`, `/coder` and `/listen`: showing and changing what a chat has chosen."""

from functools import partial

from claw.chat.agent_names import label_of, title_of
from claw.chat.chat import MAX_BUTTONS, Chat, Refused
from claw.chat.choices import with_source
from claw.chat.commands.agent import set_route, typed_name
from claw.chat.commands.job import Call, Conclusion, Result
from claw.chat.commands.menus import button, is_key_for, key_for, reply_with_menu
from claw.chat.commands.model import model_with_source
from claw.chat.parsing import tidy
from claw.chat.services import Services
from claw.config.file import folded
from claw.config.profiles import enabled_profile
from claw.config.settings import DEFAULT_PROJECT, Project
from claw.core.turns import BUILTIN
from claw.store.chats import Mode
from claw.texts import Phrase, Say, sentences

FOUND_LISTED = 20  # of the repositories under `projectRoots`

_MODES: dict[str, Mode | None] = {"ai": "ai", "direct": "direct", "default": None}

_SWITCH = {"on": True, "开": True, "开启": True, "off": False, "关": False, "关闭": False}


def project(call: Call) -> Result:
    """For the owner it first looks under `projectRoots`, where a repository may have been cloned just now."""

    async def after_looking() -> Conclusion:
        await call.services.find_projects()
        return partial(_choose_project, call)

    may_find = call.services.settings.project_roots and call.is_from_owner
    return after_looking() if may_find else _choose_project(call)


def _offered_projects(call: Call) -> list[Project]:
    """Only the owner moves a chat to a repository that the config file does not name."""
    is_owner, here = call.is_from_owner, call.choices.project
    return [each for each in call.choices.projects if is_owner or not each.is_found or each == here]


def _choose_project(call: Call) -> str | None:
    if call.argument and (chosen := _find_project(call)):
        call.store.chats.move(call.chat.key, chosen.place)
        return _report_move(call, chosen)
    _list_projects(call, refusal=call.chat.text(Say.NO_SUCH_PROJECT) if call.argument else "")
    return None


def _find_project(call: Call) -> Project | None:
    projects, wanted = _offered_projects(call), _wanted_name(call)
    by_name = {folded(each.label): each for each in projects}
    exact = next((each for each in projects if is_key_for(call.argument, each.label)), None)
    by_folder = [each for each in projects if each.is_found and folded(each.own_folder.name) == wanted]
    return exact or by_name.get(wanted) or (by_folder[0] if len(by_folder) == 1 else None)


def _wanted_name(call: Call) -> str:
    wanted = tidy(call.argument).strip("\"'“”‘’「」《》 ")
    return DEFAULT_PROJECT if wanted == "默认" else wanted


def _report_move(call: Call, chosen: Project) -> str:
    chat, choices = call.chat, call.choices
    said = [chat.text(Say.MOVED, project=_describe(chosen))]
    said.append(
        chat.text(Say.CONTINUES_THREAD, id=choices.thread) if choices.thread else chat.text(Say.STARTS_THREAD)
    )
    if pending := call.store.pending_files.files(chat.key):
        said.append(chat.text(Say.FILES_STILL_PENDING, names=chat.names(pending)))
    facts = {Say.AGENT: routing_facts(call.services, chat)[Say.AGENT]}
    if shown := model_with_source(chat, choices):
        facts[Say.MODEL] = shown
    return "\n".join([sentences(*said), "", *chat.rows(facts)])


def _list_projects(call: Call, refusal: str = "") -> None:
    text, here, offered = call.chat.text, call.choices.project, _offered_projects(call)
    found = [each for each in offered if each.is_found and each != here]
    found = [each for each in found if _wanted_name(call) in folded(each.label)] or found
    projects = [*(each for each in offered if not each.is_found or each == here), *found[:FOUND_LISTED]]
    rows = [f"- {_describe(each)}{text(Say.CURRENT) if each == here else ''}" for each in projects]
    if len(found) > FOUND_LISTED:
        rows.append(f"- {text(Say.MORE_REPOSITORIES, count=len(found) - FOUND_LISTED)}")
    buttons = [
        button(each.label, f"/project {key_for(each.label)}", is_current=each == here)
        for each in projects[:MAX_BUTTONS]
    ]
    parts = [refusal, text(Say.PROJECTS if here else Say.PROJECT_MISSING), "\n".join(rows)]
    if len(call.services.settings.all_projects) == 1:
        parts.append(text(Say.NO_PROJECTS))
    elif not call.chat.shows_offers or len(projects) > MAX_BUTTONS:
        parts.append(text(Say.PROJECT_USAGE))
    menu = (text(Say.WHICH_PROJECT), buttons if list(projects) != [here] else [])
    reply_with_menu(call, parts, menu, urgent=not refusal, ending="refused" if refusal else "answered")


def _describe(project: Project) -> str:
    return f"`{project.label}` · `{project.workspace.folder}` · {project.workspace.level}"


def route(call: Call) -> str:
    chat, chats = call.chat, call.store.chats
    usage = chat.text(Say.ROUTE_USAGE)
    if not (wanted := tidy(call.argument)):
        return _report_routing(call, usage)
    if wanted not in _MODES:
        raise Refused(f"{chat.text(Say.NO_SUCH_ROUTE)} {usage}")
    set_route(call, _MODES[wanted], chats.overrides(chat.key).coder)
    return _report_routing(call)


def coder(call: Call) -> str:
    chat, chats, profiles = call.chat, call.store.chats, call.services.profiles
    names = chat.listed(f"`{profile.name}`" for profile in profiles.enabled())
    usage = chat.text(Say.CODER_USAGE if names else Say.NONE_ENABLED, names=names)
    if not (wanted := tidy(call.argument)):
        return _report_routing(call, usage)
    profile = enabled_profile(profiles.all(), call.argument) or enabled_profile(profiles.all(), wanted)
    if profile is None and wanted != "default":
        raise Refused(_report_routing(call, f"{chat.text(Say.NO_SUCH_CODER)} {usage}"))
    set_route(call, chats.overrides(chat.key).mode, profile.name if profile else None)
    if profile is None or call.choices.route.mode != "ai":
        return _report_routing(call)
    main, name = title_of(call.services.pool.agents.main), typed_name(call, profile.name)
    return f"{chat.text(Say.STILL_AI, main=main, name=name)}\n\n{_report_routing(call)}"


def routing_facts(services: Services, chat: Chat) -> dict[Phrase, str]:
    """The chat's agent, route and coder, and where each was chosen."""
    choices, profiles = services.choices(chat), services.profiles
    route, agent, coder = choices.route, choices.agent, chat.text(Say.NOT_SET)
    if route.profile == BUILTIN:
        coder = with_source(chat, label_of(BUILTIN), route.profile_from)
    elif route.profile:
        coder = with_source(chat, route.profile, route.profile_from)
        if (profile := enabled_profile(profiles.all(), route.profile)) is None:
            coder += chat.text(Say.UNAVAILABLE)
        elif profile.falls_back_to_history:
            coder += chat.text(Say.FALLS_BACK)
    facts = {
        Say.AGENT: title_of(agent) if agent else chat.text(Say.NEEDS_CODER),
        Say.ROUTE: with_source(chat, route.mode, route.mode_from),
        Say.CODER: coder,
    }
    if profiles.trouble:
        facts[Say.PROFILES_FILE] = chat.text(Say.PROFILES_BROKEN, trouble=profiles.trouble_in(chat.language))
    return facts


def _report_routing(call: Call, note: str = "") -> str:
    return "\n".join([*call.chat.rows(routing_facts(call.services, call.chat)), "", note]).strip()


def listen(call: Call) -> str:
    """Show or choose whether allowed users need a mention in this group or topic."""
    chat, chats = call.chat, call.store.chats
    if chat.key.kind == "private":
        raise Refused(chat.text(Say.LISTEN_IS_FOR_GROUPS))
    if call.argument:
        if (listens := _SWITCH.get(tidy(call.argument))) is None:
            raise Refused(chat.text(Say.LISTEN_USAGE))
        if not call.is_from_owner:
            raise Refused(chat.text(Say.LISTEN_IS_FOR_OWNER))
        chats.set_listens(chat.key, listens)
    return chat.text(Say.LISTENING if chats.listens(chat.key) else Say.NOT_LISTENING)
