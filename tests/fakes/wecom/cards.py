"""Template cards: what makes one valid, and what a person sees of it."""

import re

from tests.fakes.wecom.state import Code, require

MAX_BUTTONS, MAX_KEY = 6, 1024
TASK_ID = re.compile(r"[A-Za-z0-9_@-]{1,128}")
TITLE_SHOWS, DESCRIPTION_SHOWS, SUBTITLE_SHOWS = 26, 30, 112  # characters


def check_card(card):
    kind, buttons = card["card_type"], card.get("button_list", [])
    require(kind in ("button_interaction", "text_notice"), f"the fake has no {kind} card")
    require(card.get("main_title", {}).get("title") or card.get("sub_title_text"), "a card with no title")
    if kind == "button_interaction" or "task_id" in card:
        require(TASK_ID.fullmatch(card.get("task_id", "")), "a malformed task_id", Code.BAD_TASK_ID)
    if kind == "text_notice":
        require(not buttons, "a notice has no buttons")
        # The SDK's example leaves this out, but many people report that WeCom then refuses the card.
        action = card.get("card_action", {})
        leads_somewhere = action.get({1: "url", 2: "appid"}.get(action.get("type")))
        require(leads_somewhere, "a notice needs a card_action of type 1 or 2", Code.BAD_CARD_ACTION)
        return
    keys = [button["key"] for button in buttons]
    require(1 <= len(buttons) <= MAX_BUTTONS, f"a card with {len(buttons)} buttons")
    require(all(button["text"] for button in buttons), "a button with no label")
    require(all(0 < len(key.encode()) <= MAX_KEY for key in keys), "a button's key is empty or too long")
    require(len(set(keys)) == len(keys), "two buttons with one key")


def text_on(card):
    """WeCom takes longer texts than these, but its app cuts them off."""
    title = card.get("main_title", {})
    lines = [
        title.get("title", "")[:TITLE_SHOWS],
        title.get("desc", "")[:DESCRIPTION_SHOWS],
        card.get("sub_title_text", "")[:SUBTITLE_SHOWS],
    ]
    return "\n".join(filter(None, lines))
