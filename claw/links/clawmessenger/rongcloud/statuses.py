"""The statuses with which RongCloud answers a request."""

DELIVERED_WITH_WORDS_REPLACED = 21502
NOT_IN_ROOM = 23406
KICKED_FROM_ROOM = 23409
NO_SUCH_ROOM = 23410
ROOM_FULL = 23411

TOO_FAST = frozenset({20604, 20607})
FINAL = frozenset(
    {
        405,  # on the recipient's black list
        407,  # not on the recipient's white list
        20106,  # muted in private chats
        20113,  # failed content review
        20115,  # too large
        21501,  # holds a blocked word
        22406,  # not in the group
        22408,  # muted in the group
        23408,  # muted in the room
        30016,  # too large
        KICKED_FROM_ROOM,
        ROOM_FULL,
    }
)
