"""Reading a merged forward. No I/O. It is imported only once one arrives, to spare an idle claw's memory."""

from collections.abc import Iterator
from itertools import islice

from claw.core.files import MAX_FILES, Attachment
from claw.core.inbound import Forward
from claw.links.clawmessenger.bodies import MAX_NAME_LENGTH, MERGED, read_material, read_name, read_text
from claw.links.clawmessenger.content import Content

MAX_FORWARDS = 200  # of one merged forward, with all that are nested in it


def read_merged(classname: str, content: Content) -> tuple[Forward, ...]:
    """What a merged forward holds, in reading order, with a note for whatever is missing."""
    if not content.items("msgList"):
        return (_summary(classname, content),)
    unread, forwards, room = _in_reading_order(content), [], MAX_FILES
    for each in islice(unread, MAX_FORWARDS):
        kept, surplus = each.attachments[:room], each.attachments[room:]
        room -= len(kept)
        notes = [f"[{file.name or 'a file'}, left out: a task takes {MAX_FILES} files]" for file in surplus]
        forwards.append(Forward(each.author, "\n".join(filter(None, [each.text, *notes])), kept))
    if next(unread, None):
        forwards.append(Forward("", f"(Forwarded messages after the first {MAX_FORWARDS} were left out.)"))
    return tuple(forwards)


def _in_reading_order(merged: Content) -> Iterator[Forward]:
    """Each forwarded message. One that is a merged forward itself is followed by those that it holds."""
    unread = merged.items("msgList")[::-1]
    while unread:
        entry = Content(unread.pop())
        classname, content = entry.text("objectName"), entry.child("content")
        author = read_name(content, entry.id("fromUserId"))
        if classname not in MERGED:
            text, files = read_material(classname, content)
            quoted = content.child("referMsg")
            if said := read_text(content.text("objName") or "RC:TxtMsg", quoted):
                text = "".join(f"> {line}\n" for line in said.splitlines()) + f"\n{text}"
            yield Forward(author, text, files)
        elif inner := content.items("msgList"):
            unread += reversed(inner)
            yield Forward(author, f"[a merged forward, whose messages follow: {len(inner)}]")
        else:
            yield _summary(classname, content)


def _summary(classname: str, merged: Content) -> Forward:
    """A merged forward whose messages are in a file. It does not say for sure who wrote which line."""
    names, lines = (_texts(merged, name) for name in ("nameList", "summaryList"))
    url, name = merged.text("remoteUrl").strip(), MERGED[classname]
    rest = f"The messages themselves are in {name}, if that is attached" if url else "The rest is missing"
    text = "\n".join([*lines, f"(This is only the app's summary of the forwarded messages. {rest}.)"])
    return Forward(", ".join(names)[:MAX_NAME_LENGTH], text, (Attachment(name, url),) if url else ())


def _texts(content: Content, name: str) -> list[str]:
    texts = (Content({name: each}).text(name) for each in content.items(name)[:MAX_FORWARDS])
    return [text for text in texts if text]
