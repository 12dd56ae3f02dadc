"""Questions as the app's cards, and its clicks as the commands that they stand for.

A button carries all that its click means, so nothing has to be remembered.
"""

import re

from claw.core.outbound import Button, Question, Settled
from claw.core.turns import Consent
from claw.links.clawmessenger.content import Content

CARD, UPDATE, CLICK = "card_message", "card_update", "card_action"
_SCHEMA = "1.0.0"
_OURS = "claw_command"
_ROW = 10  # buttons
_TITLE_LENGTH = 60
_CLAUSE_END = re.compile(r"[\n,:，：]")
_REPLIES: dict[Consent, str] = {"once": "once", "thread": "always", "deny": "reject"}
_COMMANDS = {"once": "/allow {}", "always": "/allow {} thread", "reject": "/deny {}"}
_VARIANTS: dict[Consent | None, str] = {"once": "primary", "deny": "danger"}
_QUESTION_ID = re.compile(r"[A-Za-z0-9]{1,50}")
_COMMAND = re.compile(r"/.{1,63}")


def make_card(question: Question, now: int) -> dict[str, object]:
    buttons = [_button(question, number, button) for number, button in enumerate(question.buttons)]
    controls: list[dict[str, object]]
    if all(_permission_reply(question, button) for button in question.buttons):
        title: str = _CLAUSE_END.split(question.markdown.strip(), maxsplit=1)[0].strip("#*` ")[:_TITLE_LENGTH]
        about = {"permissionId": question.id, "permission": "shell", "title": title or "claw", "patterns": []}
        controls = [{"kind": "permission", **about, "buttons": buttons}]
    else:
        rows = (buttons[start : start + _ROW] for start in range(0, len(buttons), _ROW))
        controls = [{"kind": "buttonRow", "buttons": row} for row in rows]
    return {"msg_type": CARD, "schema": _SCHEMA, "timestamp": now, "card": _card(question, controls)}


def make_update(settled: Settled, now: int) -> dict[str, object]:
    card = _card(settled, [{"kind": "note", "text": settled.outcome}])
    return {"msg_type": UPDATE, "cardId": settled.id, "mode": "replace", "timestamp": now, "card": card}


def as_text(item: Question | Settled) -> str:
    """For where no card can go."""
    if isinstance(item, Settled):
        return item.outcome
    return "\n".join([item.markdown, "", *(f"- {b.label}: `{b.command}`" for b in item.buttons)])


def pressed_command(frame: Content) -> str | None:
    """What a `card_action` types, if it comes from one of our buttons."""
    action = frame.child("action")
    if action.text("type") == "permission":
        question, command = action.text("permission_id"), _COMMANDS.get(action.text("reply"))
        return command.format(question) if command and _QUESTION_ID.fullmatch(question) else None
    command = action.child("payload").text("command")
    is_ours = action.text("type") == "custom" and action.text("kind") == _OURS
    return command if is_ours and _COMMAND.fullmatch(command) else None


def _card(item: Question | Settled, controls: list[dict[str, object]]) -> dict[str, object]:
    sections = [{"kind": "markdown", "content": item.markdown}, *controls]
    return {"schema": _SCHEMA, "id": item.id, "header": {"title": "claw"}, "sections": sections}


def _button(question: Question, number: int, button: Button) -> dict[str, object]:
    action: dict[str, object] = {"type": "custom", "kind": _OURS, "payload": {"command": button.command}}
    if reply := _permission_reply(question, button):
        action = {"type": "permission", "permissionId": question.id, "reply": reply}
    variant = _VARIANTS.get(button.consent, "default")
    return {"id": f"button_{number}", "label": button.label, "variant": variant, "action": action}


def _permission_reply(question: Question, button: Button) -> str | None:
    """None unless a click on it would be read back as this very command."""
    reply = _REPLIES[button.consent] if button.consent else None
    return reply if reply and _COMMANDS[reply].format(question.id) == button.command else None
