"""Plans and to-do lists, in the forms in which ACP agents send them."""

from contextlib import suppress
from pathlib import PurePath

import msgspec

from claw.agents.acp.wire import PlanEntry, Update
from claw.agents.reporting import MAX_TODOS, todo_of
from claw.core.turns import Todos


def writes_todos(call: Update) -> bool:
    """Whether a call that has not ended is one of OpenCode's tool for to-dos."""
    return call.title == "todowrite"


def todos_in(update: Update, call: Update) -> Todos | None:
    """The list in a `plan` update, or in a call of OpenCode's tool. `call` is what was known of that."""
    entries = update.entries if update.session_update == "plan" else None
    if update.status == "completed" and writes_todos(call):
        with suppress(msgspec.ValidationError, LookupError, TypeError):
            entries = msgspec.convert((update.raw_input or call.raw_input)["todos"], list[PlanEntry])
    if entries is None:
        return None
    kept = [each for each in entries if each.content.strip() and each.status != "cancelled"][:MAX_TODOS]
    return Todos(tuple(todo_of(each.content, each.status) for each in kept))


def is_plan_file(name: str, session: str) -> bool:
    """Whether it is where Gemini CLI or Kimi Code keeps a session's plan, among its own files."""
    path = PurePath(name)
    return path.suffix == ".md" and path.parent.name == "plans" and session in path.parts


def presented_plan(asked: Update, written: str) -> str | None:
    """The plan, if this request for permission asks to leave plan mode and carry it out.

    `written` is the text of the session's plan file, since Gemini CLI only names that.
    """
    texts = [each.content.text for each in asked.content] if isinstance(asked.content, list) else []
    shown = next(filter(None, texts), "")
    match asked:
        case Update(kind="switch_mode", raw_input={"plan": str(plan)}):
            return plan
        case Update(kind=None, title="ExitPlanMode"):  # Kimi Code
            return shown.partition("\n\n")[2] if shown.startswith("Plan saved to: ") else written
        case Update(kind="other") if asked.tool_call_id.startswith("exit_plan_mode__"):  # Gemini CLI
            return written
    return None
