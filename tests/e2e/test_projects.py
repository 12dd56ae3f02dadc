"""Two chats work in two projects, each with its own sandbox, model and thread."""

import json

import trio

from claw.texts import Say
from tests.e2e.harness import OWNER
from tests.phrases import says


def command(line):
    return f"[[shell:{line}]]"


async def test_codex_works_in_each_chats_project(world):
    node = world.node()
    shop, blog = (node.workspace.parent / name for name in ("shop", "博客"))
    for folder in (shop, blog):
        await trio.run_process(["git", "init", "-q", folder])
    (node.workspace / "home.txt").write_text("of the default folder")
    node.configure(
        projects={
            "shop": {"folder": str(shop), "model": "shop-model"},
            "博客": {"folder": str(blog), "sandbox": "read-only"},
        },
        allowFrom=[OWNER, "colleague"],
        additionalDirs=[str(node.workspace)],
    )
    await node.start()
    chat, other = node.chat(), node.chat("colleague")
    await chat.ask("/project shop")
    await other.ask("/project 博客")
    await chat.ask(command("echo cart > cart.txt"))
    assert says(await chat.reply(), Say.ONE_FILE_CHANGED)
    await other.ask(command("echo post > post.txt; pwd"))
    assert "post.txt" in await other.reply()  # what was blocked
    assert (shop / "cart.txt").read_text() == "cart\n"
    assert not (blog / "post.txt").exists()
    assert "+cart" in await chat.ask("/diff")
    assert "+cart" not in await other.ask("/diff")
    assert says(await other.ask("/get ../shop/cart.txt"), Say.OUTSIDE)
    sending = json.dumps({"path": str(node.workspace / "home.txt")})
    assert says(await chat.ask(f"[[tool:send_file {sending}]]"), Say.OUTSIDE)

    await chat.ask("/project default")
    assert await chat.ask("at home") == "echo: at home"
    await chat.ask("/project shop")
    assert await node.stop() == 0
    await node.start()
    await chat.ask("back in the shop")
    call = await world.model_call("back in the shop")
    history = json.dumps(call.body)
    assert call.body["model"] == "shop-model"
    assert "cart.txt" in history and "at home" not in history and "post.txt" not in history
