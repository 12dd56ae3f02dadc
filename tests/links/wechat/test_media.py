"""Encrypted files, both ways."""

import random

import pytest

from claw.core.errors import ClawError
from claw.core.outbound import File
from claw.links.quotable import QuotableMessages
from claw.links.wechat.events import read_event
from claw.links.wechat.kind import WECHAT
from tests.links.wechat.rig import ACCOUNT, CHAT, PNG, channel_of, link_of

BIG = random.Random(0).randbytes(600_000)  # several pieces, and a whole number of blocks


async def fetched(wechat, said):
    [file] = read_event(said.wire, ACCOUNT, 0, QuotableMessages()).attachments
    async with WECHAT.make_link(channel_of(wechat)).download(file.handle) as chunks:
        return file.name, file.is_voice, b"".join([chunk async for chunk in chunks])


@pytest.mark.parametrize("full_urls", [True, False])
async def test_files_come_and_go_whichever_form_their_keys_and_addresses_have(
    claw, wechat, tmp_path, full_urls
):
    wechat.full_urls = full_urls
    async with claw.running():
        await claw.ask("hi")
        for name, media_type, content in ("图.png", "image/png", PNG), ("报告.bin", "", BIG):
            (path := tmp_path / name).write_bytes(content)
            await link_of(claw).send(CHAT, File(str(path), name, media_type, len(content)))
    assert [(each.kind, each.file) for each in wechat.sent[1:]] == [
        ("image", ("", PNG)),
        ("file", ("报告.bin", BIG)),
    ]
    for key_in in ("item", "media", "nowhere"):
        assert await fetched(wechat, wechat.send_image(PNG, key_in=key_in)) == ("", False, PNG)
    assert await fetched(wechat, wechat.send_file("报告.bin", BIG)) == ("报告.bin", False, BIG)
    assert await fetched(wechat, wechat.send_video(b"film")) == ("video.mp4", False, b"film")
    assert await fetched(wechat, wechat.send_voice(b"sound")) == ("", True, b"sound")


async def test_a_bad_key_or_a_foreign_address_is_refused(wechat):
    said = wechat.send_file("a.txt", b"words")
    media = said.item["file_item"]["media"]
    media["full_url"] = media["full_url"].replace("127.0.0.1", "localhost").replace("download", "elsewhere")
    assert (await fetched(wechat, said))[2] == b"words"  # by its parameter
    media["aes_key"] = "不是"
    with pytest.raises(ClawError, match="decrypted"):
        await fetched(wechat, said)
    del media["encrypt_query_param"]
    with pytest.raises(ClawError, match="none of WeChat's"):
        await fetched(wechat, said)
    assert {call.method for call in wechat.calls} == {"download"}
