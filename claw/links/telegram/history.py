"""What the link remembers of recent messages, to read their edits and the later pieces of a paste.

It is kept in memory alone. After a restart no message still waits, so nothing is lost that an edit needs.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from claw.core.recent import Recent
from claw.links.telegram.contents import media_of
from claw.links.telegram.wire import Post
from claw.links.telegram.words import Seam

MAX_POSTS = 1024  # an older one's edit is handed on even if it changes nothing
MAX_ALBUM_PARTS = 500  # fifty full albums; an edit to an older one is taken for that of a lone picture
MAX_PASTES = 64  # that are arriving at once
PASTE_GAP = 2  # seconds between the dates of a paste's pieces, at most


class Known(NamedTuple):
    """A post as it was last read."""

    words: bytes  # a digest
    files: bytes  # likewise
    seam: Seam
    edit: int | None = None  # the update that made it so, if that was an edit
    had_new_files: bool = False  # in that edit


class History:
    """The latest posts of allowed users, by `Post.place`."""

    def __init__(self) -> None:
        self.posts = Recent[tuple[int, int], Known](MAX_POSTS)
        self._albums = Recent[tuple[int, int], list[Post]](MAX_ALBUM_PARTS)  # its parts share one list
        self._cut = Recent[tuple[int, str], tuple[Post, Seam]](MAX_PASTES)  # by chat and sender

    def seam_before(self, post: Post) -> Seam:
        if known := self.posts.get(post.place):
            return known.seam
        last, seam = self._cut.get((post.chat.id, post.sender), (None, None))
        follows = last and last.message_id < post.message_id and post.date - last.date <= PASTE_GAP
        return seam if follows and post.text and not post.forward_origin else None

    def add(self, posts: Sequence[Post], before: Seam, after: Seam) -> None:
        """Note a new message, or an album, with the seams at its two ends."""
        album = list(posts)
        for post in posts:
            self.posts[post.place] = Known(*_digests(post), before)
            if post.media_group_id:
                self._albums[post.place] = album
        writer = posts[0].chat.id, posts[0].sender
        if after is None:
            self._cut.pop(writer, None)
        else:
            self._cut[writer] = posts[0], after

    def change(self, post: Post, update_id: int) -> Known | None:
        """Note an edit. None if it changes nothing, unless it is one that did and has come again."""
        words, files = _digests(post)
        known = self.posts.get(post.place)
        if known and (known.words, known.files) == (words, files):
            return known if known.edit == update_id else None
        has_new_files = known is not None and known.files != files
        self.posts[post.place] = Known(words, files, known.seam if known else None, update_id, has_new_files)
        if album := self._albums.get(post.place):
            album[:] = [post if part.place == post.place else part for part in album]
        return self.posts[post.place]

    def album_of(self, post: Post) -> Sequence[Post]:
        """All that was handed on as one message with this post, as it reads now."""
        return self._albums.get(post.place) or [post]


def _digests(post: Post) -> tuple[bytes, bytes]:
    words = post.text, post.entities, post.caption, post.caption_entities, post.rich_message
    return _digest(words), _digest([media.file_unique_id for media, _, _ in media_of(post)])


def _digest(value: object) -> bytes:
    return hashlib.blake2s(msgspec.json.encode(value), digest_size=8).digest()
