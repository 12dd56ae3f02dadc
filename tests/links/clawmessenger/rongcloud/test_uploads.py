"""Sending files through RongCloud's storage providers."""

import base64

import pytest

from claw.core.link import SendLater, SendRefused
from claw.core.outbound import (
    File,
)
from claw.links.clawmessenger.rongcloud.navigation import Navigation
from claw.links.clawmessenger.rongcloud.records import UploadGrant
from claw.links.clawmessenger.rongcloud.uploads import targets
from tests.fakes.rongcloud import STORES
from tests.links.clawmessenger.rig import ALICE, open_rig

CONTENT = bytes(range(256)) * 1000


def staged(folder, name="报告 1.PDF", media_type="application/pdf", content=CONTENT):
    (folder / name).write_bytes(content)
    return File(str(folder / name), name, media_type, len(content))


async def test_each_provider_takes_a_file_after_the_one_before_it_failed(tmp_path):
    async with open_rig(stores=tuple(STORES)) as rig, rig.online():
        for store in STORES:
            await rig.link.send(ALICE, staged(tmp_path))
            sent = await rig.mock.next_sent()
            assert rig.mock.files[sent.content.pop("fileUrl").rpartition("/")[2]] == CONTENT
            assert sent.classname == "RC:FileMsg"
            assert sent.content == {"name": "报告 1.PDF", "size": len(CONTENT), "type": "pdf"}
            assert rig.mock.requests[-1]["path"].startswith(f"/upload/{store}")
            rig.mock.store_faults[store] = 503
        with pytest.raises(SendLater) as later:
            await rig.link.send(ALICE, staged(tmp_path))
        assert later.value.code == 503


async def test_an_image_is_shown_and_what_cannot_go_is_refused(tmp_path):
    async with open_rig() as rig, rig.online():
        await rig.link.send(ALICE, staged(tmp_path, "a.png", "image/png", b"pixels"))
        sent = await rig.mock.next_sent()
        assert (sent.classname, base64.b64decode(sent.content["content"])) == ("RC:ImgMsg", b"pixels")
        assert rig.mock.files[sent.content["imageUri"].rpartition("/")[2]] == b"pixels"
        rig.mock.store_faults["qiniu"] = 413
        for file in (staged(tmp_path), File(str(tmp_path / "gone"), "gone", "text/plain", 1)):
            with pytest.raises(SendRefused):
                await rig.link.send(ALICE, file)


@pytest.mark.parametrize(
    ("granted", "navigated", "urls"),
    [
        ('[{"qiniu": "a.example"}]', '[{"qiniu": "b.example"}]', ["https://a.example"]),
        ("", '[{"qiniu": "b.example"}]', ["https://b.example"]),
        ("broken", "", ["https://c.example"]),
        ('[{"qiniu": "http://a.example"}, {"qiniu": "http://127.0.0.1"}, {"other": "x"}]', "", []),
    ],
)
def test_the_grant_outranks_navigation_and_plain_http_is_never_used(granted, navigated, urls):
    navigation = Navigation(("wss://im.example",), "bot", 3, 0, navigated, "c.example")
    assert [
        target.url for target in targets(UploadGrant(providers=granted), navigation, "key", "text/plain")
    ] == urls
