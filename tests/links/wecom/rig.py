"""Steps that WeCom's tests share."""

import json
from pathlib import Path

import trio

from claw.links.wecom.kind import WECOM
from tests.fakes.wecom import ALICE


def channel_of(wecom, **credentials):
    return WECOM.channel(
        "work", {"app_id": wecom.bot_id, "app_secret": wecom.secret} | credentials, wecom.url
    )


async def answer(wecom, words, chat=ALICE):
    """Wait for a message of the bot's that has these words."""
    return await wecom.until(lambda: next((each for each in wecom.shown(chat) if words in each.text), None))


async def skip(clock, seconds):
    """Let time pass in steps that are still shorter than the link's timeouts."""
    usual, clock.step = clock.step, 2
    await trio.sleep(seconds)
    clock.step = usual


def files_in(prompt):
    paths = (Path(json.loads(row[2:])) for row in prompt.splitlines() if row.startswith('- "'))
    return {path.name: path.read_bytes() for path in paths}
