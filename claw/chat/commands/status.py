"""`/status`: what a chat is doing, and with which thread, folder, branch, model, access and agent."""

from collections.abc import Coroutine
from functools import partial

import trio

from claw.chat.chat import Chat
from claw.chat.commands.access import level_with_source, with_obstacle
from claw.chat.commands.choices import routing_facts
from claw.chat.commands.job import Call, Conclusion, Response, Result
from claw.chat.commands.model import model_with_source
from claw.chat.job import Activity, Job
from claw.chat.limits import describe_limits
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.services import Services
from claw.config.settings import Project
from claw.core.access import Obstacle
from claw.core.capabilities import AgentRegistry
from claw.core.turns import AgentError
from claw.texts import Phrase, Say
from claw.workspace.location import top_of_repository


def status(call: Call) -> Result:
    services, chat, project = call.services, call.chat, call.choices.project

    def reply(branch: str, obstacle: Obstacle | None) -> str:
        return "\n".join(chat.rows(facts(services, chat, call.activity, obstacle, branch)))

    async def with_branch(project: Project) -> Response | Conclusion:
        from claw.chat.workflow.branch import describe_branch

        branch = await describe_branch(services, chat, project)
        result = await call.store.retry(lambda: with_obstacle(services, call.choices, partial(reply, branch)))
        return await result if isinstance(result, Coroutine) else result

    if project and top_of_repository(project.workspace.folder):
        return with_branch(project)
    return with_obstacle(services, call.choices, partial(reply, ""))


def facts(
    services: Services, chat: Chat, activity: Activity, obstacle: Obstacle | None, branch: str = ""
) -> dict[Phrase, str]:
    """What `/status` and an app's status screen show, by label. `obstacle` is that of the chat's agent."""
    choices, agents = services.choices(chat), services.pool.agents
    if (project := choices.project) is None:
        return {Say.PROJECT: chat.text(Say.PROJECT_MISSING)}
    agent, thread = choices.agent or "", choices.thread
    last_model = next((row.model for row in services.store.chats.threads(chat.key) if row.id == thread), None)
    unset = Say.DEFAULT_MODEL if agents.traits(agent).takes_model else Say.NOT_SET
    model = model_with_source(chat, choices) or last_model or chat.text(unset)
    commands = services.background(chat).describe()
    awaited = activity.working.waits_for if activity.working else []
    return {
        Say.STATE: _state(chat, agents, agent, activity.working),
        **({Say.WAITS_FOR: ("；" if chat.language == "zh" else "; ").join(awaited)} if awaited else {}),
        Say.QUEUE: str(len(activity.waiting)),
        **({Say.IN_BACKGROUND: commands} if commands else {}),
        Say.THREAD: f"`{thread}`" if thread else chat.text(Say.NO_THREAD),
        **({Say.PROJECT: f"`{project.label}`"} if len(services.settings.all_projects) > 1 else {}),
        Say.FOLDER: f"`{project.workspace.folder}`",
        **({Say.BRANCH: branch} if branch else {}),
        Say.MODEL: model,
        Say.ACCESS: level_with_source(chat, choices),
        Say.SANDBOX: describe_limits(services, chat, agent, project, obstacle),
        **routing_facts(services, chat),
        **Checkpoints(chat, services.store, services.questions).facts(),
        **services.races.facts(chat),
    }


def _state(chat: Chat, agents: AgentRegistry, agent: str, working: Job | None) -> str:
    if working and working.started_at is not None:
        return chat.text(Say.RUNNING, seconds=round(trio.current_time() - working.started_at))
    if trouble := agents.troubles().get(agent):
        return chat.explain(AgentError(trouble), agent)
    return chat.text(Say.WAITING if working else Say.IDLE)
