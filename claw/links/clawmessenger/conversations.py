"""RongCloud's numbers for the kinds of chat, which the app's frames use too."""

from claw.core.keys import ChatKind
from claw.links.clawmessenger.rongcloud.records import Conversation

CONVERSATIONS: dict[ChatKind, Conversation] = {
    "private": Conversation.PRIVATE,
    "group": Conversation.GROUP,
    "room": Conversation.ROOM,
}
CHAT_KINDS: dict[int, ChatKind] = {number: kind for kind, number in CONVERSATIONS.items()}
