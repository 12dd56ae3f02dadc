"""`/status`: what a chat is doing, and with which thread, folder, model, access and agent."""

import trio

from claw.chat.chat import Chat
from claw.chat.commands.access import level_with_source, with_obstacle
from claw.chat.commands.choices import routing_facts
from claw.chat.commands.job import Call, Result
from claw.chat.commands.model import model_with_source
from claw.chat.job import Activity, Job
from claw.chat.limits import describe_limits
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.services import Services
from claw.core.access import Obstacle
from claw.core.capabilities import AgentRegistry
from claw.core.turns import AgentError
from claw.texts import Phrase, Say


def status(call: Call) -> Result:
    def reply(obstacle: Obstacle | None) -> str:
        return "\n".join(call.chat.rows(facts(call.services, call.chat, call.activity, obstacle)))

    return with_obstacle(call.services, call.choices, reply)


def facts(services: Services, chat: Chat, activity: Activity, obstacle: Obstacle | None) -> dict[Phrase, str]:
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
        **({Say.PROJECT: f"`{project.label}`"} if services.settings.projects else {}),
        Say.FOLDER: f"`{project.workspace.folder}`",
        Say.MODEL: model,
        Say.ACCESS: level_with_source(chat, choices),
        Say.SANDBOX: describe_limits(services, chat, agent, project, obstacle),
        **routing_facts(services, chat),
        **Checkpoints(chat, services.store, services.questions).facts(),
    }


def _state(chat: Chat, agents: AgentRegistry, agent: str, working: Job | None) -> str:
    if working and working.started_at is not None:
        return chat.text(Say.RUNNING, seconds=round(trio.current_time() - working.started_at))
    if trouble := agents.troubles().get(agent):
        return chat.explain(AgentError(trouble), agent)
    return chat.text(Say.WAITING if working else Say.IDLE)
