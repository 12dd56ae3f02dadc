"""Files in and out, through the installed command and the real Codex."""

import socket
import struct
import zlib

import httpx
import pytest

from claw.texts import Say
from tests.agents.binaries import dead_address
from tests.attachments.samples import encoded, quadrants
from tests.e2e.harness import OWNER
from tests.phrases import says


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)
    parts = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(b"\0\xff\0\0")), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


async def test_files_from_the_web_chat_reach_the_model_with_the_next_question(world):
    node = world.node(registered=False, env={"CLAW_WEB_TOKEN": "a-token-for-the-tests"})
    site = (await node.start_web()).partition("/#")[0]
    headers = {"authorization": "Bearer a-token-for-the-tests"}
    sent = {
        "截图 1.PNG": png(),
        "IMG_1.HEIC": encoded(quadrants(64, 48), "HEIF"),
        "broken.png": png()[:40],
        "main.py": b"print(1)",
    }
    async with httpx.AsyncClient(base_url=site, headers=headers, trust_env=False) as http:

        async def post(path, **how):
            return (await http.post(path, **how)).raise_for_status().json()

        chat, files = "/api/chats/" + (await post("/api/chats", json={}))["id"], []
        for name, content in sent.items():
            upload = await post(f"{chat}/files", params={"name": name}, content=content)
            files.append({"id": upload["id"], "name": name})
        await post(f"{chat}/messages", json={"id": "m1", "files": files})
        await post(f"{chat}/messages", json={"id": "m2", "text": "what is wrong here?"})
        request = await world.model_call("what is wrong here?")
    assert request.images == 2 and all(name in request.prompt for name in sent)


async def test_clawmessenger_refuses_a_script_and_names_the_setting(world, node):
    chat = node.chat()
    content = {"name": "main.py", "fileUrl": f"{dead_address()}/main.py"}
    await world.im.push(node.id, OWNER, content, classname="RC:FileMsg")
    reply = await chat.reply()
    assert "main.py" in reply and "attachments" in reply


async def test_results_go_out_and_a_local_address_is_never_fetched(world, node):
    chat = node.chat()
    (node.workspace / "chart.png").write_bytes(png())
    (node.workspace / "报告 1.txt").write_bytes(b"all well")
    (node.workspace.parent / "outside.txt").write_bytes(b"private")

    assert "on its way" in await chat.ask('[[tool:send_file {"path": "chart.png"}]]')
    await chat.say("/get “报告 1.txt”")
    assert says(await chat.ask("/get ../outside.txt"), Say.OUTSIDE)
    await node.until(lambda: any(s.classname == "RC:FileMsg" for s in world.im.sent), "the report")
    assert "RC:ImgMsg" in [sent.classname for sent in world.im.sent]
    assert list(world.im.files.values()) == [png(), b"all well"]

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for scheme, reasons in (("https", (Say.NOT_PUBLIC, Say.BAD_URL)), ("http", (Say.BAD_URL,))):
            content = {"name": "a.log", "fileUrl": f"{scheme}://127.0.0.1:{server.getsockname()[1]}/a.log"}
            await world.im.push(node.id, OWNER, content, classname="RC:FileMsg")
            reply = await chat.reply()
            assert any(says(reply, reason) for reason in reasons) and "a.log" in reply
        with pytest.raises(BlockingIOError):
            server.accept()
