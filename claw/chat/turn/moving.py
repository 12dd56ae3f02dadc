"""Taking a thread along to another folder, summing it up, and asking an agent something aside."""

from contextlib import suppress
from functools import partial

import trio
from msgspec.structs import replace

from claw.chat.agent_names import title_of
from claw.chat.chat import Chat
from claw.chat.parsing import quoted_block
from claw.chat.services import Services
from claw.chat.turn.prompt import Setup
from claw.chat.turn.usage import UsageMeter
from claw.config.profiles import enabled_profile
from claw.config.settings import Project
from claw.core.capabilities import background_commands, obstacle_for
from claw.core.files import quoted
from claw.core.inbound import Event
from claw.core.turns import AgentError, TurnEvent, TurnRequest, TurnStarted
from claw.texts import Say

ASIDE_WAIT = 180  # seconds
MAX_SUMMARY = 20_000  # characters

SUMMARISE = (
    "This conversation will go on in a new thread. Summarise it for that thread: what the user wants, what "
    "has been decided and done, any plan in full, and what is left. Use no tool, and change nothing."
)
_MOVED = "\n\n[You now work in {folder}, another checkout of the project. Leave the earlier folder alone.]"
_SUMMARY_LABEL = "A summary of this conversation so far, which took place in another checkout of the project"


async def after_moving(services: Services, chat: Chat, event: Event, setup: Setup) -> Setup:
    """For a turn whose thread last worked elsewhere. If that cannot move, a new one gets a summary."""
    takes_notes = setup.purpose in ("task", "plan")  # a command would take one for its argument
    stored = partial(services.store.chat_folders.summary_of, chat.key, setup.thread or "")
    summary = await services.store.retry(stored) if takes_notes else ""
    if _moves_threads(services, setup.agent):
        moved = _MOVED.format(folder=quoted(setup.workspace.folder)) * takes_notes
        return replace(setup, text=setup.text + moved + summary_note(summary))
    if takes_notes and not summary and setup.thread_folder and setup.thread_folder.is_dir():
        there = replace(setup.workspace, folder=setup.thread_folder)
        request = TurnRequest(SUMMARISE, there, setup.thread, setup.model, effort=setup.effort)
        summary = (await ask_aside(services, chat, event, setup.agent, request))[:MAX_SUMMARY]
    said = Say.NEW_THREAD_WITH_SUMMARY if summary else Say.NEW_THREAD_WITHOUT_SUMMARY
    chat.notify(event, chat.text(said, agent=title_of(setup.agent)))
    return replace(setup, thread=None, text=setup.text + summary_note(summary))


def summary_note(summary: str) -> str:
    return quoted_block(_SUMMARY_LABEL, summary) if summary else ""


async def summarise_chat(services: Services, chat: Chat, event: Event, project: Project, thread: str) -> str:
    """What the chat's agent makes of its current thread. Empty if asking could write, or end a command."""
    store, choices = services.store, services.choices(chat)
    if stored := await store.retry(partial(store.chat_folders.summary_of, chat.key, thread)):
        return stored
    agent = await store.retry(lambda: choices.agent)
    # A read-only turn may need a new sandbox, which would end the thread's background commands.
    if not agent or background_commands(services.pool.agents, agent, thread):
        return ""
    folder = project.workspace.folder
    if not _moves_threads(services, agent):
        last_folder = await store.retry(partial(store.chat_folders.of_thread, chat.key, thread))
        folder = last_folder or project.own_folder
    if not (folder.is_dir() and await can_only_read(services, agent)):
        return ""
    model, effort = await store.retry(partial(choices.model_for, agent, project))
    request = TurnRequest(SUMMARISE, replace(project.workspace, folder=folder), thread, model, effort=effort)
    async with services.pool.slot(lambda _: None):
        return (await ask_aside(services, chat, event, agent, request))[:MAX_SUMMARY]


async def can_only_read(services: Services, agent: str) -> bool:
    """Whether the agent can be kept from writing."""
    agents = services.pool.agents
    return agents.reads_only(agent) or await obstacle_for(agents, agent) is None


async def ask_aside(
    services: Services,
    chat: Chat,
    event: Event,
    agent: str,
    request: TurnRequest,
    *,
    wait: float = ASIDE_WAIT,
) -> str:
    """Have the agent write something for claw, read-only where that can be enforced. Empty if it fails."""
    store, usage = services.store, UsageMeter(services, chat, event, agent)
    new_threads: list[str] = []

    def on_event(news: TurnEvent) -> None:
        usage.take(news)
        if isinstance(news, TurnStarted) and request.thread is None:
            new_threads.append(news.thread)

    if await can_only_read(services, agent):
        request = replace(request, workspace=request.workspace.at("read"))
    try:
        with trio.move_on_after(wait), suppress(AgentError):
            return (await services.pool.agents.named(agent).run_turn(request, on_event)).strip()
        return ""
    finally:
        usage.record(is_delegated=True)
        for thread in new_threads:  # claw keeps the words of an agent that cannot remember
            store.save(chat.key, partial(store.chats.forget_thread, chat.key, thread), optional=True)


def _moves_threads(services: Services, agent: str) -> bool:
    """Nothing says where a plain command's own session would work."""
    traits = services.pool.agents.traits(agent)
    profile = enabled_profile(services.profiles.all(), agent) if traits.is_profile else None
    return traits.moves_threads and not (
        profile and profile.type == "cli" and profile.session_mode == "native"
    )
