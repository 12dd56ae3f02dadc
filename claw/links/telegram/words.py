"""What a post says, and whether it names us. Pure."""

import re
from typing import NamedTuple

from claw.delivery.fences import code_block
from claw.links.telegram.wire import Entity, Post, User

_AFTER_MENTION = re.compile(r"[,:，：]?[^\S\n]*")


class Words(NamedTuple):
    text: str
    names_us: bool  # by a mention, or by a command that names no other bot
    for_another_bot: bool


def read(post: Post, bot: User) -> Words:
    """Take our name out, and put back what the app moved into entities: fences and links' addresses."""
    text = post.text or post.caption
    units, ours = text.encode("utf-16-le"), f"@{bot.username}".casefold()

    def cut(start: int, end: int | None = None) -> str:
        return units[2 * start : None if end is None else 2 * end].decode("utf-16-le", "replace")

    said, done, names_us, for_another_bot = "", 0, False, False
    for entity in sorted(post.entities or post.caption_entities, key=lambda entity: entity.offset):
        if entity.offset < done:
            continue
        end = entity.offset + entity.length
        before, marked = said + cut(done, entity.offset), cut(entity.offset, end)
        if _is_mention(entity, marked, bot):
            names_us, marked = True, ""
            if (gap := _AFTER_MENTION.match(cut(end))) and (not before or before[-1].isspace()):
                end += gap.end()
        elif entity.type == "bot_command":
            command, at, name = marked.partition("@")
            if (at + name).casefold() == ours:
                names_us, marked = True, command
            elif not before.strip():
                names_us, for_another_bot = names_us or not at, bool(at)
        elif entity.type == "text_link":
            marked = f"{marked} ({entity.url})"
        elif entity.type == "pre" and not (before + marked).lstrip().startswith("/"):
            marked = _fenced(marked, entity.language, before, cut(end))
        else:
            continue
        said, done = before + marked, end
    return Words((said + cut(done)).strip(), names_us, for_another_bot)


def _is_mention(entity: Entity, marked: str, bot: User) -> bool:
    if entity.type == "text_mention":
        return entity.user is not None and entity.user.id == bot.id
    return entity.type == "mention" and marked.casefold() == f"@{bot.username}".casefold()


def _fenced(code: str, language: str, before: str, after: str) -> str:
    lead = "\n" if before and not before.endswith("\n") else ""
    trail = "" if after.startswith("\n") else "\n"
    return lead + code_block(code.removesuffix("\n"), language) + trail
