"""Questions as the app's cards, and its clicks as the commands that they stand for. No I/O.

A button carries all that its click means, so nothing has to be remembered.
"""

import re
from itertools import islice

import msgspec

from claw.core.outbound import Button, Question, Settled, Slice
from claw.core.turns import Consent
from claw.delivery.buttons import in_rows
from claw.links.clawmessenger.content import Content

_CARD, _UPDATE, CLICK = "card_message", "card_update", "card_action"
_SCHEMA = "1.0.0"
_ACTION_KIND = "claw_command"  # marks claw's own buttons
_MAX_TITLE_LENGTH = 60
_CLAUSE_END = re.compile(r"[\n,:?，：？]")
_PERMISSION_REPLIES: dict[Consent, str] = {"once": "once", "thread": "always", "deny": "reject"}
_REPLY_COMMANDS = {"once": "/allow {}", "always": "/allow {} thread", "reject": "/deny {}"}
_VARIANTS: dict[Consent | None, str] = {"once": "primary", "deny": "danger"}
_QUESTION_ID = re.compile(r"[A-Za-z0-9]{1,50}")
_COMMAND = re.compile(r"/.{1,63}")


def encode(item: Question | Settled, now: int) -> Slice:
    """A question's card, or the update that puts the outcome in place of its buttons."""
    if isinstance(item, Question):
        return Slice(_CARD, msgspec.json.encode(make_card(item, now)))
    card = _card(item, [{"kind": "note", "text": item.outcome}])
    update = {"msg_type": _UPDATE, "cardId": item.id, "mode": "replace", "timestamp": now, "card": card}
    return Slice(_UPDATE, msgspec.json.encode(update))


def make_card(question: Question, now: int) -> dict[str, object]:
    """An approval gets the app's own permission card, and any other question gets rows of buttons."""
    buttons = [_button(question, number, button) for number, button in enumerate(question.buttons)]
    controls: list[dict[str, object]]
    if buttons and all(_permission_reply(question, button) for button in question.buttons):
        first_clause: str = _CLAUSE_END.split(question.markdown.strip(), maxsplit=1)[0]
        title = first_clause.strip("#*` ")[:_MAX_TITLE_LENGTH] or "claw"
        about = {"permissionId": question.id, "permission": "shell", "title": title, "patterns": []}
        controls = [{"kind": "permission", **about, "buttons": buttons}]
    else:
        rest = iter(buttons)
        controls = [
            {"kind": "buttonRow", "buttons": list(islice(rest, len(row)))}
            for row in in_rows(question.buttons)
        ]
    return {"msg_type": _CARD, "schema": _SCHEMA, "timestamp": now, "card": _card(question, controls)}


def pressed_command(click: Content) -> str | None:
    """The command that a click stands for, or None if the button is not one of claw's."""
    action = click.child("action")
    if action.text("type") == "permission":
        question, command = action.text("permission_id"), _REPLY_COMMANDS.get(action.text("reply"))
        return command.format(question) if command and _QUESTION_ID.fullmatch(question) else None
    command = action.child("payload").text("command")
    is_ours = action.text("type") == "custom" and action.text("kind") == _ACTION_KIND
    return command if is_ours and _COMMAND.fullmatch(command) else None


def _card(item: Question | Settled, controls: list[dict[str, object]]) -> dict[str, object]:
    words = [{"kind": "markdown", "content": item.markdown}] if item.markdown else []  # lost in a restart
    sections = [*words, *controls]
    return {"schema": _SCHEMA, "id": item.id, "header": {"title": "claw"}, "sections": sections}


def _button(question: Question, number: int, button: Button) -> dict[str, object]:
    action: dict[str, object] = {
        "type": "custom",
        "kind": _ACTION_KIND,
        "payload": {"command": button.command},
    }
    if reply := _permission_reply(question, button):
        action = {"type": "permission", "permissionId": question.id, "reply": reply}
    variant = _VARIANTS.get(button.consent, "default")
    return {"id": f"button_{number}", "label": button.label, "variant": variant, "action": action}


def _permission_reply(question: Question, button: Button) -> str | None:
    """The button's reply on a permission card, or None if a click would not give the same command back."""
    reply = _PERMISSION_REPLIES[button.consent] if button.consent else None
    return reply if reply and _REPLY_COMMANDS[reply].format(question.id) == button.command else None
