import os
import shutil
from functools import partial

import pytest
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.files import MAX_FILES
from claw.core.outbound import File
from claw.web.entries import key_of
from claw.web.files import LIMITS, attachment_of
from claw.web.link import WebLink
from tests.attachments.slow_disk import no_disk_work_on_the_loop, stalled
from tests.attachments.test_policy import PNG
from tests.web.rig import context_in, eventually, open_rig

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def kept(home):
    return list(home.glob("claw-attachments/web/*/*"))


async def upload(rig, chat, name, content):
    return await rig.http.post(f"/api/chats/{chat}/files", params={"name": name}, content=content)


async def test_an_upload_comes_back_as_opaque_bytes_and_goes_with_its_chat(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        chat, other = await rig.new_chat(), await rig.new_chat()
        for name, content, picture in ("截图 1.PNG", PNG, "image/png"), ("../drawing.png", SVG, ""):
            file = (await upload(rig, chat, name, content)).json()
            assert (file["name"], file["size"], file["picture"]) == (name, len(content), picture)
            back = await rig.http.get(f"/api/chats/{chat}/files/{file['id']}")
            assert (back.content, back.headers["content-type"]) == (content, "application/octet-stream")
            assert back.headers["content-disposition"].startswith("attachment")
            assert (await rig.http.get(f"/api/chats/{other}/files/{file['id']}")).status_code == 410
        assert [path.stat().st_mode & 0o777 for path in kept(tmp_path)] == [0o600, 0o600]
        await rig.http.delete(f"/api/chats/{chat}")
        assert kept(tmp_path) == []


async def test_bad_uploads_and_messages_are_refused_and_leave_nothing(store, tmp_path, monkeypatch):
    monkeypatch.setattr("claw.web.routes.chats.MAX_FILE_BYTES", 2**20)
    gone = {"id": "0" * 32, "name": "old.log"}
    async with open_rig(store, tmp_path) as rig:
        chat = await rig.new_chat()
        assert (await upload(rig, chat, "big.log", b"x" * (2**20 + 1))).status_code == 413
        for files, status in [
            ([], 400),
            ([{**gone, "id": "../../../claw.json"}], 400),
            ([gone] * (MAX_FILES + 1), 400),
            ([gone], 410),
        ]:
            refusal = await rig.http.post(f"/api/chats/{chat}/messages", json={"id": "m", "files": files})
            assert refusal.status_code == status
        assert "old.log" in refusal.json()["detail"]
        assert (kept(tmp_path), await rig.entries(chat)) == ([], [])


@pytest.mark.parametrize(("bound", "value"), [("max_bytes", 15), ("max_files", 1), ("max_age", 50)])
async def test_the_oldest_file_expires(store, tmp_path, monkeypatch, bound, value):
    monkeypatch.setattr("claw.web.files.LIMITS", replace(LIMITS, **{bound: value}))
    async with open_rig(store, tmp_path) as rig:
        chat = await rig.new_chat()
        await upload(rig, chat, "old.log", b"0123456789")
        (old,) = kept(tmp_path)
        os.utime(old, (0, old.stat().st_mtime - 100))
        new = (await upload(rig, chat, "new.log", b"0123456789")).json()
        assert [path.name for path in kept(tmp_path)] == [new["id"]]


async def test_a_sent_file_is_kept_once_and_outlives_its_staged_copy(store, tmp_path):
    link = WebLink(context_in(tmp_path, store), None)
    key, staged = key_of(store.web_chats.create()), tmp_path / "staged"
    staged.write_bytes(PNG)
    store.unsent.add(key, item := File(str(staged), "chart.png", "image/png", len(PNG)))
    for _ in range(2):
        await link.send(key, item)
    staged.unlink()
    (entry,), (path,) = store.web_chats.before(key.peer, 100, 100), kept(tmp_path)
    handle = attachment_of(key.peer, entry.files[0]).handle
    async with link.download(handle) as chunks:
        assert b"".join([chunk async for chunk in chunks]) == PNG
    path.unlink()
    with pytest.raises(ClawError, match="expired"):
        async with link.download(handle):
            pass


async def test_a_start_finds_stored_files_and_deletes_those_of_chats_that_are_gone(store, tmp_path):
    chat, root = store.web_chats.create(), tmp_path / "claw-attachments/web"
    for folder in chat, "deleted":
        (root / folder).mkdir(parents=True)
        (root / folder / ("0" * 32)).write_text("words")
    async with open_rig(store, tmp_path) as rig:
        await eventually(lambda: not (root / "deleted").exists())
        assert (await rig.http.get(f"/api/chats/{chat}/files/{'0' * 32}")).text == "words"


async def test_no_route_works_on_the_disk_in_the_event_loop(store, tmp_path):
    (tmp_path / "claw-attachments/web/deleted").mkdir(parents=True)
    with no_disk_work_on_the_loop():
        async with open_rig(store, tmp_path) as rig:
            chat = await rig.new_chat()
            file = (await upload(rig, chat, "a.log", b"words")).json()
            await rig.http.post(
                f"/api/chats/{chat}/messages", json={"id": "m", "text": "see", "files": [file]}
            )
            await eventually(lambda: rig.agent.prompts)
            assert (await rig.http.delete(f"/api/chats/{chat}")).is_success


async def test_the_page_works_while_a_chats_files_are_slow_to_go(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        slow, other = await rig.new_chat(), await rig.new_chat()
        await upload(rig, slow, "a.log", b"words")
        async with stalled(shutil, "rmtree", partial(rig.http.delete, f"/api/chats/{slow}")):
            file = (await upload(rig, other, "b.log", b"words")).json()
        assert [path.name for path in kept(tmp_path)] == [file["id"]]


async def test_an_upload_that_a_deletion_overtakes_leaves_nothing(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        chat = await rig.new_chat()

        async def upload_in_vain():
            assert (await upload(rig, chat, "a.log", b"words")).status_code == 404

        async with stalled(os, "mkdir", upload_in_vain):
            await rig.http.delete(f"/api/chats/{chat}")
        assert not list(tmp_path.glob("claw-attachments/web/*"))


async def test_a_repeat_that_overtakes_a_message_with_files_gets_the_same_entry(store, tmp_path):
    async with open_rig(store, tmp_path) as rig:
        chat, numbers = await rig.new_chat(), []
        body = {"id": "m", "files": [(await upload(rig, chat, "a.log", b"words")).json()]}

        async def send():
            numbers.append((await rig.http.post(f"/api/chats/{chat}/messages", json=body)).json()["seq"])

        async with stalled(os, "fstat", send):
            await send()
        assert numbers[0] == numbers[1]
