"""`/help`: the everyday commands, all of them, one command in full, or the agent's own commands.

An agent's commands are named and described by anybody, so their words are only ever shown as code spans.
"""

from collections.abc import Sequence
from itertools import accumulate
from textwrap import wrap

from claw.chat.chat import NAME_SHOWN, Chat, Refused, one_line
from claw.chat.commands.job import Call, Result
from claw.chat.features import own_commands
from claw.chat.foreign_commands import WELL_KNOWN, why_unavailable
from claw.chat.parsing import command_in, nearest, tidy
from claw.core.features import OwnCommand, OwnCommands
from claw.delivery.markdown_blocks import encodable
from claw.texts import Phrase, Say, paragraphs
from claw.texts.help import COMMAND_HELP, HELP_BY_ANY_NAME, THREAD_HELP, CommandHelp

MAX_DESCRIBED = 12  # of an agent's commands; more are only named
MAX_NAMED_BYTES = 2_500  # of those names together, so that they fit one message on every link
MAX_UNLOADED_BYTES = 300  # likewise, of those that need more access
ABOUT_IN_LIST, ABOUT_ALONE = 60, 120  # characters of a command's description
MAX_HINT = 30  # characters of what it takes

_GROUPS = tuple(dict.fromkeys(command.group for command in COMMAND_HELP.values()))


def show_help(call: Call) -> Result:
    typed = command_in(call.message)
    words = call.argument.split(maxsplit=1)
    if not words or (typed and typed.name == "start"):  # what follows /start comes from a link
        return _overview(call.chat)
    topic = tidy(words[0]).replace("!", "/")
    if topic in ("all", "全部", "所有"):
        return _all_commands(call.chat)
    name, means_own = topic.lstrip("/"), topic.startswith("//")
    if name == THREAD_HELP.name and call.chat.abilities.opens_threads and not means_own:
        return _explain(call.chat, THREAD_HELP)
    if (command := HELP_BY_ANY_NAME.get(name)) is None or means_own:
        return _explain_own(call, name, means_own=means_own)
    if command.name == "agent":
        return _list_own(call, tidy(words[1]) if words[1:] else "")
    return _explain(call.chat, command)


# claw's commands.


def _overview(chat: Chat) -> str:
    """The everyday commands. It has no bullets, whose spacing would push it off a small phone's screen."""
    groups = (_group(chat, group) for group in _GROUPS if group != Say.HELP_OTHERS)
    return "\n\n".join([chat.text(Say.HELP), *groups, chat.text(Say.HELP_THE_REST)])


def _all_commands(chat: Chat) -> str:
    return "\n\n".join([*(_group(chat, group, "- ") for group in _GROUPS), chat.text(Say.HELP_FURTHER)])


def _group(chat: Chat, group: Phrase, bullet: str = "") -> str:
    """A bare command is one that apps let people tap, so only an argument that is needed is shown."""
    commands = [*COMMAND_HELP.values(), *([THREAD_HELP] if chat.abilities.opens_threads else [])]
    rows = (bullet + _row(chat, each, brief=True) for each in commands if each.group == group)
    return "\n".join([f"**{chat.text(group)}**", *rows])


def _row(chat: Chat, command: CommandHelp, *, brief: bool = False) -> str:
    usage = chat.as_typed(command.usage(chat.language))
    is_bare = command.argument is None or (brief and "<" not in usage)
    shown = chat.as_typed(f"/{command.name}") if is_bare else f"`{usage}`"
    return chat.text(Say.HELP_ROW, usage=shown, about=chat.text(command.about))


def _explain(chat: Chat, command: CommandHelp) -> str:
    parts = [_row(chat, command), chat.text(command.details)]
    if command.aliases:
        names = " ".join(chat.as_typed(f"/{alias}") for alias in command.aliases)
        parts.append(chat.text(Say.HELP_ALIASES, names=names))
    return "\n\n".join(parts)


# The agent's commands.


async def _look_up(call: Call) -> tuple[str, OwnCommands]:
    """What the chat calls its agent, and that agent's commands. Raises `Refused`."""
    choices, agents = call.choices, call.services.pool.agents
    if (agent := await call.store.retry(lambda: choices.agent)) is None:
        raise Refused(call.chat.text(Say.NEEDS_CODER))
    request = await call.store.retry(lambda: choices.next_request(agent))
    found = await own_commands(agents, call.chat, agent, request)
    return agents.traits(agent).title, found


async def _list_own(call: Call, word: str) -> str:
    """It ends with the help for `/agent`, which whoever types `/help agent` may have meant."""
    chat = call.chat
    try:
        listing = _listing(chat, *await _look_up(call), word)
    except Refused as why:
        listing = str(why)
    return listing if word else f"{listing}\n\n{_row(chat, COMMAND_HELP['agent'])}"


def _listing(chat: Chat, agent: str, own: OwnCommands, word: str) -> str:
    shared = [name for name, has in (("compact", own.can_compact), ("review", own.can_review)) if has]
    shared = [name for name in shared if word in name]
    offered = [each for each in own.offered if word in f"{each.name} {each.about}".lower()]
    unloaded = [OwnCommand(name) for name in own.needs_edit if word in name.lower()]
    names = _names(chat, unloaded, MAX_UNLOADED_BYTES)
    need_edit = chat.text(Say.OTHERS_NEED_EDIT, names=names) if unloaded else ""
    if not (shared or offered):
        phrase = Say.HELP_OWN_NO_MATCH if word and own.offered else Say.HELP_OWN_NONE
        return need_edit or chat.text(phrase, agent=agent, word=chat.name(word))
    offered.sort(key=lambda each: each.name.lower())
    rows = [_row(chat, COMMAND_HELP[name]) for name in shared]
    if is_short := len(offered) <= MAX_DESCRIBED:
        rows += (_own_row(chat, each) for each in offered)
    parts = [chat.text(Say.HELP_OWN, agent=agent), "\n".join(f"- {row}" for row in rows)]
    if not is_short:
        parts += [_names(chat, offered, MAX_NAMED_BYTES), chat.text(Say.HELP_OWN_FURTHER)]
    if any(map(_is_shadowed, offered)):
        parts.append(chat.text(Say.HELP_OWN_SHADOWED))
    return paragraphs(*parts, need_edit)


def _names(chat: Chat, commands: Sequence[OwnCommand], max_bytes: int) -> str:
    """Several share a code span, since Telegram takes only a hundred spans in a message."""
    sizes = accumulate(len(encodable(_spelling(command)).encode()) + 1 for command in commands)
    count = sum(size <= max_bytes for size in sizes)
    names = (chat.as_typed(_spelling(command)) for command in commands[:count])
    runs = wrap(" ".join(names), NAME_SHOWN, break_on_hyphens=False)
    rest = [chat.text(Say.HELP_OWN_MORE, count=len(commands) - count)] if count < len(commands) else []
    return " ".join([*map(chat.name, runs), *rest])


async def _explain_own(call: Call, name: str, *, means_own: bool) -> str:
    """For a name that is not claw's: the agent's command, or else the nearest that exists."""
    chat, typed = call.chat, call.chat.command(f"/{name}")
    try:
        agent, own = await _look_up(call)
    except Refused:
        if means_own or not nearest(name, HELP_BY_ANY_NAME):
            raise
        agent, own = "", OwnCommands()
    offered = {command.name.lower(): command for command in own.offered}
    if command := offered.get(name):
        heading = chat.text(Say.HELP_OWN_ONE, usage=_own_usage(chat, command), agent=agent)
        return paragraphs(heading, _about(chat, command, ABOUT_ALONE))
    if name in map(str.lower, own.needs_edit):
        return chat.text(Say.COMMAND_NEEDS_EDIT, agent=agent, command=typed)
    if (is_withheld := name in map(str.lower, own.withheld)) or (agent and name in WELL_KNOWN):
        return why_unavailable(chat, name, agent, is_withheld=is_withheld)
    if near := nearest(name, [*HELP_BY_ANY_NAME, *offered, *own.needs_edit]):
        raise Refused(chat.text(Say.HELP_NEAR_MISS, name=typed, meant=chat.command(f"/help {near}")))
    raise Refused(chat.text(Say.HELP_UNKNOWN, name=typed))


def _own_row(chat: Chat, command: OwnCommand) -> str:
    usage, about = _own_usage(chat, command), _about(chat, command, ABOUT_IN_LIST)
    return chat.text(Say.HELP_ROW, usage=usage, about=about) if about else usage


def _own_usage(chat: Chat, command: OwnCommand) -> str:
    return chat.command(f"{_spelling(command)} {one_line(command.argument, MAX_HINT)}")


def _about(chat: Chat, command: OwnCommand, length: int) -> str:
    about = one_line(command.about, length)
    return about and chat.name(about)


def _spelling(command: OwnCommand) -> str:
    return f"//{command.name}" if _is_shadowed(command) else f"/{command.name}"


def _is_shadowed(command: OwnCommand) -> bool:
    return command.name.lower() in HELP_BY_ANY_NAME
