"""Encrypted files in, and uploads out."""

import io
import os
import zipfile

import pytest

from claw.core.errors import ClawError
from claw.links.wecom.kind import WECOM
from claw.links.wecom.media import IncomingFiles
from claw.texts import Say
from tests.fakes.wecom import GROUP, MALLORY, Code
from tests.fakes.wecom.people import PNG
from tests.links.contract import eventually
from tests.links.wecom.rig import answer, files_in, skip
from tests.phrases import says


async def test_a_file_that_waits_longer_than_its_address_lasts_still_arrives(claw, wecom, idle_clock):
    content = "内容\n".encode() * 100_000
    async with claw.running():
        wecom.say("draft")
        await answer(wecom, "first words")
        wecom.send_file("theirs.txt", b"a stranger's", user=MALLORY)
        wecom.fail(503, "download")
        wecom.say("read it", quote=wecom.file("报告 1+1.txt", content))
        await wecom.until(lambda: 200 in wecom.downloads)
        await skip(idle_clock, 400)
        claw.agent.go_on.set()
        await answer(wecom, "read it")
        assert files_in(claw.agent.prompts[1]) == {"报告 1+1.txt": content}
    assert wecom.downloads == [503, 200]


async def test_a_wrong_key_and_an_expired_address_are_each_explained(claw, wecom, idle_clock):
    async with claw.running():
        file = wecom.file("a.txt", b"words")
        file["file"]["aeskey"] = "short"
        wecom.post(file)
        await answer(wecom, "could not be decrypted")
        wecom.url_life = -1
        wecom.send_file("b.txt", b"words")
        await answer(wecom, "send the file again")
    assert claw.agent.prompts == []


@pytest.mark.parametrize("url", ["https://files.invalid/a", "https://myqcloud.com.invalid/a", "nonsense"])
async def test_an_address_that_is_not_wecoms_is_never_opened(url, monkeypatch):
    monkeypatch.setattr("claw.net.http.stream", lambda url: pytest.fail("it was opened"))
    with pytest.raises(ClawError, match="none of WeCom's"):
        async with IncomingFiles(WECOM.channel("work", {})).download(f"key {url}"):
            pass


async def test_a_refused_picture_goes_as_a_file_and_an_upload_outlasts_a_busy_server(claw, wecom, idle_clock):
    picture = PNG + os.urandom(1_200_000)
    (claw.project / "shot.png").write_bytes(picture)
    wecom.max_image = 2**20
    wecom.fail(Code.BUSY, "aibot_upload_media_chunk")
    async with claw.running():
        wecom.say("/get shot.png")
        sent = await eventually(lambda: next((each for each in wecom.sent if each.file), None))
        assert (sent.kind, sent.file) == ("file", ("shot.png", picture))


async def test_a_tiny_file_goes_as_an_archive_and_a_huge_one_is_explained(claw, wecom, idle_clock):
    (claw.project / "答案.txt").write_text("42\n")
    (claw.project / "huge.bin").write_bytes(bytes(21 * 2**20))
    async with claw.running():
        wecom.say("/get 答案.txt")
        name, content = await wecom.until(lambda: next((each.file for each in wecom.sent if each.file), None))
        assert (name, zipfile.ZipFile(io.BytesIO(content)).read("答案.txt")) == ("答案.txt.zip", b"42\n")
        wecom.say("/get huge.bin")
        assert says((await answer(wecom, "huge.bin")).text, Say.FILE_TOO_LARGE_FOR_IM)


async def test_in_a_group_a_user_passes_a_file_on_by_quoting_it(claw, wecom, idle_clock):
    async with claw.running():
        wecom.say("read it", group=GROUP, user=MALLORY, quote=wecom.file("theirs.txt", b"a stranger's"))
        wecom.say("read it", group=GROUP, quote=wecom.file("报告.txt", b"words"))
        await answer(wecom, "echo: read it", GROUP)
        assert files_in(claw.agent.prompts[0]) == {"报告.txt": b"words"}
    assert wecom.downloads == [200]
