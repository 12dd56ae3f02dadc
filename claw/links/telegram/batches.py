"""What one poll returns: its albums, and how far into it we have come. Pure."""

from collections.abc import Hashable, Sequence

from claw.links.telegram.wire import Update

LIMIT = 100  # updates in one poll: the API's most
ALBUM_SIZE = 10  # the most parts that one can have
ALBUM_FRESH = 10.0  # seconds after which no further part is expected


def grouped(updates: Sequence[Update]) -> list[list[Update]]:
    """Each update alone, but an album's together, in the place of its first."""
    groups: dict[Hashable, list[Update]] = {}
    for update in updates:
        groups.setdefault(_album(update) or update.update_id, []).append(update)
    return list(groups.values())


def growing(updates: Sequence[Update], now: float) -> list[Update]:
    """Those that belong to albums which may have more parts on the way."""
    return [
        update
        for group in grouped(updates)
        if (last := group[-1].message) and last.media_group_id
        if len(group) < ALBUM_SIZE and now - last.date < ALBUM_FRESH
        for update in group
    ]


def elsewhere(updates: Sequence[Update], parts: Sequence[Update]) -> list[Update]:
    """Those that need not wait for these parts: presses, and the messages of other chats."""
    chats = {part.message.chat.id for part in parts if part.message}
    return [update for update in updates if not (update.message and update.message.chat.id in chats)]


def without_cut_album(updates: Sequence[Update]) -> Sequence[Update]:
    """Leave an album at the end of a full batch to the next poll, which will bring the whole of it."""
    if len(updates) < LIMIT or not (album := _album(updates[-1])):
        return updates
    start = next(index for index, update in enumerate(updates) if _album(update) == album)
    return updates[:start] or updates


def bookmark(update: Update) -> str:
    """Names one update for good. Its id alone would not: ids start afresh after a silent week."""
    post, press = update.message, update.callback_query
    return f"{update.update_id}:{press.id if press else ''}:{post.message_id if post else ''}"


def after(updates: Sequence[Update], mark: str) -> Sequence[Update]:
    """Those that follow the bookmark, or all if it is not among them."""
    marks = [bookmark(update) for update in updates]
    return updates[marks.index(mark) + 1 :] if mark in marks else updates


def _album(update: Update) -> Hashable:
    post = update.message
    if post is None or not post.media_group_id:
        return None
    return post.chat.id, post.author, post.sender_chat, post.media_group_id
