"""Taking the bot's mention out of a group's message, which always has one.

A mention is only the text "@Name", and WeCom does not tell the bot's name. Unless the account's `botName`
does, the name has to be guessed. A guess leaves part of a name in a task rather than drop a word of the task.
"""

import re

from claw.links import commands
from claw.links.commands import command_name

_MENTION = r"[@＠](?:[A-Z][a-z]{1,16} (?:Bot|Code)(?!\S)|[^\s@＠]{1,64}+)"
# Beside a command, these words are the rest of a name too.
_LONG_MENTION = rf"{_MENTION}(?: (?:[Bb]ot|AI|Code|Agent|Assistant|\w{{0,4}}(?:助手|机器人))(?!\S)){{0,2}}+"

_BEFORE_COMMAND = re.compile(rf"\s*+(?:{_LONG_MENTION}\s*+){{0,8}}+")
_AFTER_COMMAND = re.compile(rf"{_LONG_MENTION}\s*+\Z")
# A task must stop whatever the bot is called, so any few words pass for its name.
_BEFORE_STOP = re.compile(rf"\s*+{_MENTION}(?: [^\s/／]++){{1,3}}+\s++(?=\S++\s*+\Z)")
_BEFORE_WORDS = re.compile(rf"\s*+{_MENTION}\s*+")
# Chinese has no spaces, so where none shows a name's end, as in "请@机器人帮我看看", the mention stays.
_AFTER_WORDS = re.compile(rf"(?:(?<=\s){_MENTION}\s*+|{_MENTION}\s++|[@＠][!-~]{{1,64}}+)\Z")


def without_mention(text: str, bot_name: str) -> str:
    """Other people's names stay, unless they precede a command."""
    exact = r"[@＠]" + r"\s+".join(map(re.escape, bot_name.lstrip("@＠").split())) + r"(?![a-z0-9])"
    if bot_name and (rest := commands.without_mention(text, exact, "")) != text:
        return command if command_name(command := _after(_BEFORE_COMMAND, rest)) else rest
    if command_name(rest := _after(_BEFORE_COMMAND, text)) and rest != text.lstrip():
        return rest
    if command_name(bare := _AFTER_COMMAND.sub("", text)):
        return bare.rstrip()
    if command_name(rest := _after(_BEFORE_STOP, text)) == "stop":
        return rest
    if (rest := _after(_BEFORE_WORDS, text)) != text:
        return text if rest.startswith(("@", "＠")) else rest
    return _AFTER_WORDS.sub("", text).rstrip() if text.count("@") + text.count("＠") == 1 else text


def _after(start: re.Pattern[str], text: str) -> str:
    return text[found.end() :] if (found := start.match(text)) else text
