"""What a post holds: its words, its files, and a trace of what claw cannot read. Nothing here does I/O."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from claw.core.files import Attachment
from claw.core.inbound import Forward, Quote
from claw.links.telegram.markup import Formatted, as_typed, read_entities
from claw.links.telegram.rich import rich_media, rich_words
from claw.links.telegram.wire import Contents, Media, Post, Selection, User

_SUFFIXES = {
    "audio/flac": ".flac",
    "audio/mp4": ".m4a",
    "audio/ogg": ".ogg",
    "audio/x-wav": ".wav",
    "image/gif": ".gif",
    "video/quicktime": ".mov",
    "video/webm": ".webm",
}
_NAMED_ONLY = ("game", "giveaway", "giveaway_winners", "invoice", "paid_media", "story")


def words_of(post: Post) -> Formatted:
    if post.rich_message is not None and not post.text:
        return rich_words(post.rich_message)
    return read_entities(post.text or post.caption, post.entities or post.caption_entities)


def files_of(contents: Contents) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(name, handle=media.file_id, size=media.file_size, is_voice=is_voice)
        for media, name, is_voice in media_of(contents)
    )


def media_of(contents: Contents) -> list[tuple[Media, str, bool]]:
    """Each file, its name, and whether it is a voice note. A photo has no name."""
    if contents.voice:
        return [(contents.voice, "voice.ogg", True)]
    if contents.video_note:
        return [(contents.video_note, "voice.mp4", True)]
    if contents.audio:
        return [(contents.audio, _name(contents.audio, "audio", ".mp3"), False)]
    if contents.video:
        return [(contents.video, _name(contents.video, "video", ".mp4"), False)]
    if contents.animation:  # it comes as a document too
        return [(contents.animation, _name(contents.animation, "animation", ".mp4"), False)]
    if media := contents.document or max(contents.photo, key=lambda s: s.width * s.height, default=None):
        return [(media, media.file_name, False)]
    return [found for block in rich_media(contents.rich_message) for found in media_of(block)]


def _name(media: Media, kind: str, usual_suffix: str) -> str:
    return media.file_name or (media.title or kind) + _SUFFIXES.get(media.mime_type, usual_suffix)


def trace_of(contents: Contents) -> str:
    """A line for the agent about a thing that is neither words nor a file. Empty if there is none."""
    for kind, thing, fields in (
        ("Sticker", contents.sticker, ("emoji",)),
        ("Poll", contents.poll, ("question", "description", "options")),
        ("Checklist", contents.checklist, ("title", "tasks")),
        ("Place", contents.venue, ("title", "address")),
        ("Location", contents.location, ("latitude", "longitude")),
        ("Contact", contents.contact, ("first_name", "last_name", "phone_number")),
        ("Dice", contents.dice, ("emoji", "value")),
        *((name.replace("_", " ").capitalize(), getattr(contents, name), ("title",)) for name in _NAMED_ONLY),
    ):
        if thing is not None:
            facts = ", ".join(_facts(thing, fields))
            return f"[{kind}: {facts}]" if facts else f"[{kind}]"
    return ""


def _facts(thing: Any, fields: Sequence[str]) -> list[str]:
    facts = []
    for value in map(thing.get, fields) if isinstance(thing, dict) else ():
        if isinstance(value, list):  # a poll's options, or a checklist's tasks
            facts += [str(entry["text"]) for entry in value if isinstance(entry, dict) and "text" in entry]
        elif isinstance(value, str | int | float):
            facts.append(str(value))
    return facts


def _text_and_trace(post: Post) -> str:
    """Someone else's post, whole. Our name stays in it, and nothing in it is a command."""
    return "\n".join(filter(None, (trace_of(post), as_typed(words_of(post)))))


def forwards_in(posts: Sequence[Post]) -> tuple[Forward, ...]:
    """One forward for each run of posts by one author, so that an album is one."""
    runs = groupby(posts, lambda post: post.forward_origin.name if post.forward_origin else "")
    forwards = (_forward(author, list(run)) for author, run in runs)
    return tuple(forward for forward in forwards if forward.text or forward.attachments)


def _forward(author: str, posts: Sequence[Post]) -> Forward:
    text = "\n".join(filter(None, map(_text_and_trace, posts)))
    return Forward(author, text, tuple(file for post in posts for file in files_of(post)))


def quote_in(post: Post, bot: User) -> Quote | None:
    """What a post replies to, in its own chat or another."""
    if earlier := post.replied_to:
        sender, files = earlier.sender, files_of(earlier)
        text = _selected(post.quote, words_of(earlier)) if post.quote else _text_and_trace(earlier)
    else:
        text = _selected(post.quote, Formatted("")) if post.quote else ""
        sender, files = "", ()
        if external := post.external_reply:
            sender, files, text = external.origin.sender, files_of(external), text or trace_of(external)
    return Quote(sender, text, files, is_ours=sender == str(bot.id)) if text or files else None


def _selected(selection: Selection, whole: Formatted) -> str:
    """A selection keeps only its styles. So its code and links are taken from the whole text, if known."""
    before = whole.text.encode("utf-16-le")[: 2 * selection.position].decode("utf-16-le", "ignore")
    start = len(before) if whole.text.startswith(selection.text, len(before)) else -1
    if start < 0 and (start := whole.text.find(selection.text)) < 0:
        return as_typed(read_entities(selection.text, selection.entities))
    return as_typed(whole.without([(0, start), (start + len(selection.text), len(whole.text))]))
