"""Downloads."""

import msgspec
import pytest

from claw.core.errors import ClawError
from claw.links.slack.api import Api
from claw.links.slack.events import Bot, read_message
from claw.links.slack.wire import Post
from tests.fakes.slack import ALICE, BOT, BOT_ID, direct
from tests.links.slack.rig import channel_of

PAGE = b"<!DOCTYPE html><p>mine"


async def fetch(slack, file):
    async with Api(channel_of(slack)).download(file.id) as chunks:
        return b"".join([chunk async for chunk in chunks])


async def test_a_snippet_may_be_a_web_page_but_the_sign_in_page_is_no_file(slack):
    snippet = slack.add_file("a.txt", PAGE, mode="snippet")
    assert await fetch(slack, snippet) == PAGE
    other = slack.add_file("b.txt", PAGE, size=5)
    with pytest.raises(ClawError, match="sign-in page"):
        await fetch(slack, other)


async def test_the_token_goes_to_no_other_address(slack, monkeypatch):
    monkeypatch.setattr("claw.links.slack.api.download", lambda url, _: pytest.fail(url))
    for url in "https://files.slack.com.example/a", "http://files.slack.com/a", f"{slack.url}@x.example/", "":
        with pytest.raises(ClawError, match="not stored at Slack"):
            await fetch(slack, slack.add_file("a.txt", b"a", url_private_download=url))


async def test_a_voice_clip_is_a_voice_note_and_a_song_is_a_file(slack):
    def is_voice(message):
        post = msgspec.convert(slack.as_json(message) | {"channel": direct(ALICE), "bot_id": None}, Post)
        return read_message(post, Bot("slack:work", BOT, BOT_ID), 0, {}, None).attachments[0].is_voice

    assert (is_voice(slack.send_voice()), is_voice(slack.send_file("song.m4a", b"a"))) == (True, False)
