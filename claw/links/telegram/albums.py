"""Telling when an album is whole. Nothing here does I/O.

Telegram sends each picture of an album as an update of its own, and none says that it is the last.
"""

from collections.abc import Callable, Container, Hashable, Sequence
from typing import NamedTuple

from claw.links.telegram.wire import Update

ALBUM_SIZE = 10  # the most parts that one can have
ALBUM_FRESH = 10.0  # seconds after which no further part is expected


class _Growth(NamedTuple):
    """How many parts of an album have come, and when the latest did."""

    parts: int
    at: float


class Sorted(NamedTuple):
    """A batch of updates in groups, each of which is one update or an album's."""

    ready: list[list[Update]]
    awaited: list[list[Update]]  # the albums that have just begun to hold up their chats


class Albums:
    """The albums that are still arriving. One is whole once `pause` seconds have brought no further part.

    Only a sender whom `allows` accepts is waited for, so that strangers cannot keep claw polling.
    """

    def __init__(self, pause: float, allows: Callable[[str], bool]) -> None:
        self._allows = allows
        self._pause = pause
        self._growth: dict[Hashable, _Growth] = {}  # only of the latest batch's albums
        self._awaited: set[Hashable] = set()  # likewise

    def sort(self, updates: Sequence[Update], *, is_cut: bool, now: float, server_now: float) -> Sorted:
        """Find what can be read now. An unfinished album waits, and so does all behind it in its chat.

        `is_cut` says that more updates follow this batch, so an album at its end waits for the next one.
        """
        groups = group_albums(updates)
        self._note_growth(groups, now)
        ready: list[list[Update]] = []
        waiting: dict[int, list[Update]] = {}  # by chat: the first album that waits there
        for index, group in enumerate(groups):
            post, album = group[-1].post, _album(group[-1])
            if post and album and len(group) < ALBUM_SIZE and self._allows(post.sender):
                may_grow = now - self._growth[album].at < self._pause and server_now - post.date < ALBUM_FRESH
                if may_grow or (is_cut and index > 0 and group[-1] is updates[-1]):
                    waiting.setdefault(post.chat.id, group)
            if not (post and post.chat.id in waiting):
                ready.append(group)
        before, self._awaited = self._awaited, {_album(group[0]) for group in waiting.values()}
        return Sorted(ready, [group for group in waiting.values() if _album(group[0]) not in before])

    def _note_growth(self, groups: Sequence[Sequence[Update]], now: float) -> None:
        before, self._growth = self._growth, {}
        for group in groups:
            if album := _album(group[0]):
                known = before.get(album)
                self._growth[album] = (
                    known if known and known.parts >= len(group) else _Growth(len(group), now)
                )


def group_albums(updates: Sequence[Update]) -> list[list[Update]]:
    """Each update alone, but an album's together, in the place of its first."""
    groups: dict[Hashable, list[Update]] = {}
    for update in updates:
        groups.setdefault(_album(update) or update.update_id, []).append(update)
    return list(groups.values())


def confirmable(updates: Sequence[Update], recorded: Container[int]) -> Sequence[Update]:
    """The updates at the start of a batch that are recorded, without an album that goes on behind them.

    An album is known by its first part. Were that confirmed alone, the rest would come back as a new message.
    """
    end = next((at for at, update in enumerate(updates) if update.update_id not in recorded), len(updates))
    unconfirmed = {_album(update) for update in updates[end:]}
    for at in reversed(range(end)):
        if (album := _album(updates[at])) and album in unconfirmed:
            unconfirmed.update(map(_album, updates[at:end]))
            end = at
    return updates[:end]


def _album(update: Update) -> Hashable:
    post = update.message
    if post is None or not post.media_group_id:
        return None
    return post.chat.id, post.author, post.sender_chat, post.media_group_id
