"""Marked secrets and words go through a real claw at `debug`, with errors forced, and turn up nowhere."""

import json
from contextlib import suppress

import httpx
import trio
from codex_cli_bin import bundled_codex_path

from claw import texts
from tests.agents import binaries
from tests.e2e.harness import OWNER, TIMEOUT, eventually
from tests.e2e.leaks import ANSWER, CONTENT, PROMPT, WORDS, Watch, leaks
from tests.e2e.test_channels import FeishuBot, TelegramBot
from tests.fakes.feishu import open_feishu
from tests.fakes.model import MODEL, Say, codex_env
from tests.fakes.paired import PairedService
from tests.fakes.telegram import ALICE, open_telegram
from tests.phrases import says

NODE_ID = "codex_marker4node"
ENVIRONMENT = {
    "CLAW_LOG_LEVEL": "debug",
    "CLAW_WEB_TOKEN": "marker4webtoken-0123456789",
    "ASSISTANT_KEY": "marker4assistantkey",
}
SECRETS = [ENVIRONMENT["CLAW_WEB_TOKEN"], ENVIRONMENT["ASSISTANT_KEY"]]
TASK = f"{PROMPT} [[say:{ANSWER}]]"
FAILING = f"{PROMPT} [[http:400]]"


def assistant(world):
    return {"baseUrl": f"{world.model.url}/v1", "model": MODEL, "apiKeyEnv": "ASSISTANT_KEY"}


def heads(*tokens):
    """What follows the @ in an IM token is public."""
    return [token.partition("@")[0] for token in tokens]


async def check(watch, secrets, replies):
    """Search while claw still runs, since closing the store would empty its WAL anyway."""
    node = watch.node
    watch.look()
    with suppress(AssertionError):  # the next line says what stayed
        await eventually(lambda: not leaks(watch.store(), WORDS), "the WAL to be emptied")
    assert leaks(watch.store(), [*WORDS, *secrets]) == []
    assert node.files("*-state.db-wal")
    assert {mode for name, mode in node.modes().items() if "tools" not in name} == {0o600}
    assert await node.stop() == 0
    levels = {json.loads(line)["level"].lower() for line in watch.read("*.log").splitlines()}
    assert {"debug", "warn"} <= levels
    assert leaks(watch.public() | watch.store(), [*WORDS, *secrets]) == []
    assert leaks({"replies": "\n".join(replies).encode()}, secrets) == []


async def trouble_on_clawmessenger(world, node):
    chat = node.chat()
    assert await chat.ask(TASK) == ANSWER
    assert f"HOME={node.home}" in await chat.ask(f"{PROMPT} [[shell:env; cat notes.txt]]")
    assert says(await chat.ask(FAILING), texts.Say.MODEL_ERROR)
    await node.chat("mallory").ask(PROMPT)
    await node.chat("mallory").say(PROMPT)  # ignored, which only the debug level records
    await world.im.push(node.id, OWNER, f'{{"content": "{PROMPT}', classname="command")
    await chat.say("/get notes.txt")
    await node.until(lambda: any(sent.classname == "RC:FileMsg" for sent in world.im.sent), "the file")
    unfetchable = {"name": "a.txt", "fileUrl": f"http://127.0.0.1:1/{CONTENT}"}
    await world.im.push(node.id, OWNER, unfetchable, classname="RC:FileMsg")
    assert "a.txt" in await chat.reply()
    world.im.expire_token(node.id)  # on the classic service, the refresh has the node id in its URL
    await world.im.cut(node.id)
    await chat.ask("/status")


async def trouble_on_telegram(bot):
    for method in ("sendMessageDraft", "sendMessage"):  # both forms of the preview
        bot.fake.fail(method, 400, f"Bad Request: {ANSWER} {bot.fake.token}")
    await bot.ask(TASK, expect=ANSWER)
    bot.fake.fail("getUpdates", 502, f"no route to /bot{bot.fake.token}")
    bot.fake.fail("getFile", 400, f"Bad Request: {bot.fake.token}")
    for name in ("lost.txt", "kept.txt"):
        bot.fake.send_document(name, CONTENT.encode())
        await bot.node.until(lambda name=name: any(name in sent.text for sent in bot.fake.sent), name)
    bot.fake.lose_reply()
    await bot.ask(FAILING, expect=texts.Say.MODEL_ERROR)
    await bot.ask("/status", expect=texts.Say.AGENT)
    await bot.revoke()


async def trouble_on_feishu(bot):
    await bot.fake.wait_online()
    bot.fake.expire_tokens()
    await bot.fake.send_file("ou_alice", "kept.txt", CONTENT.encode())
    await bot.ask(TASK, expect=ANSWER)
    bot.fake.lose_answer()
    await bot.ask(FAILING, expect=texts.Say.MODEL_ERROR)
    await bot.ask("/status", expect=texts.Say.AGENT)
    await bot.revoke()


async def trouble_in_the_web_chat(watch, link):
    """Returns its secrets. Its history is the control: the search must find the words until it is deleted."""
    site, _, code = link.partition("/#code=")
    async with httpx.AsyncClient(base_url=site, trust_env=False, timeout=TIMEOUT) as http:
        secret = (await http.post("/api/sign-in", json={"code": code})).json()["secret"]
        errors = [await http.post("/api/sign-in", json={"code": code})]
        errors.append(await http.get("/api/chats", headers={"authorization": f"Bearer {secret}x"}))
        http.headers["authorization"] = f"Bearer {secret}"
        chat = "/api/chats/" + (await http.post("/api/chats", json={})).json()["id"]
        errors.append(await http.post(f"{chat}/messages", content=f'{{"text": "{PROMPT}'))
        upload = await http.post(f"{chat}/files", params={"name": "a.txt"}, content=CONTENT.encode())
        files = [{"id": upload.json()["id"], "name": "a.txt"}]
        task = f"{PROMPT} [[shell:cat notes.txt]]"
        await http.post(f"{chat}/messages", json={"id": "m1", "text": task, "files": files})
        await http.post(f"{chat}/messages", json={"id": "m2", "text": TASK})
        with trio.fail_after(TIMEOUT):
            while (await http.get(f"{chat}/entries")).text.count(ANSWER) < 2:  # noqa: ASYNC110
                await trio.sleep(0.1)
        assert [marker for _, marker in leaks(watch.store(), WORDS)] == list(WORDS)
        (await http.delete(chat)).raise_for_status()
    assert [error.status_code for error in errors] == [401, 401, 400]
    assert leaks({"errors": b"".join(error.content for error in errors)}, [*WORDS, code, secret]) == []
    return [secret]


async def test_every_link(world):
    token = world.im.add_user(NODE_ID)
    async with (
        open_telegram(token="7000000001:AAmarker4telegram_0123456789abcdefg") as telegram,
        open_feishu(app_secret="marker4feishu0123456789abcdefghi") as feishu,
    ):
        lark = {"appId": feishu.app_id, "appSecret": feishu.app_secret, "allowFrom": ["ou_alice"]}
        channels = {
            "telegram": {"main": {"token": telegram.token, "apiUrl": telegram.url, "allowFrom": [ALICE]}},
            "feishu": {"main": lark | {"apiUrl": feishu.url}},
        }
        config = {"channels": channels, "webPort": 0, "maxConcurrent": 4}
        environment = ENVIRONMENT | {"CLAW_TOKEN": token, "ASSISTANT_KEY": ""}
        node = world.node(node_id=NODE_ID, config=config, env=environment)
        (node.workspace / "notes.txt").write_text(CONTENT)
        bots = TelegramBot(node, telegram, "main"), FeishuBot(node, feishu, "main")
        secrets = [*SECRETS, NODE_ID, *heads(token, node.config["token"]), *bots[0].secrets, *bots[1].secrets]
        watch, link = Watch(node), await node.start_web()
        await node.until(lambda: NODE_ID in world.im.links, "claw to connect")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(trouble_on_clawmessenger, world, node)
            nursery.start_soon(trouble_on_telegram, bots[0])
            nursery.start_soon(trouble_on_feishu, bots[1])
        secrets += await trouble_in_the_web_chat(watch, link)
        assert any(NODE_ID in request["path"] for request in world.im.requests)
        secrets += [*heads(node.config["token"]), *bots[1].secrets]
        replies = [sent.text for sent in (*telegram.sent, *feishu.sent)]
        await check(watch, secrets, replies + [sent.content["content"] for sent in node.chat().received])

    # Controls: the same search finds what is known to be there, and what is planted in each place.
    assert leaks({"config": node.config_file.read_bytes()}, [NODE_ID])
    assert leaks({"Codex": b"".join(path.read_bytes() for path in node.home.rglob("*.jsonl"))}, WORDS)
    known = {"log": "turn failed", "terminal": link, "status file": "feishu:main", "agents": "app-server"}
    assert all(leaks({name: data}, [known[name]]) for name, data in watch.public().items())
    assert leaks(watch.public(), [link.partition("=")[2]]) == [("terminal", link.partition("=")[2])]


async def test_every_type_of_agent_on_the_paired_service(world, tmp_path):
    service = PairedService(world.im)
    service.switches["allowPrivate"] = True
    users = [f"user-{kind}" for kind in ("cli", "codex", "claude", "acp", "assistant")]
    config = service.bound(OWNER) | {"assistant": assistant(world), "maxConcurrent": 6, "allowFrom": users}
    node = world.node(registered=False, config=config, env=ENVIRONMENT)
    (node.workspace / "notes.txt").write_text(CONTENT)
    script = 'task=$(cat); cat notes.txt; case "$task" in *http*) env >&2; exit 3;; esac; echo "$task"'
    programs = {
        "cli": {"command": "sh", "args": ["-c", script], "stdin_template": "{task}"},
        "codex": {"command": str(bundled_codex_path()), "env": codex_env(tmp_path / "c", world.model.url)},
        "claude": vars(binaries.claude(tmp_path / "l", world.model.url)),
        "acp": vars(binaries.opencode(tmp_path / "o", world.model.url)),
    }
    greedy = {"enabled": True, "allow": ["shell"], "inherit_env": list(ENVIRONMENT)}
    profiles = [{"name": f"my-{kind}", "type": kind, **greedy, **rest} for kind, rest in programs.items()]
    node.config_file.with_name("external_coding_tools.json").write_text(json.dumps({"profiles": profiles}))
    await node.start()
    watch = Watch(node)

    def answer_with_the_output(request):
        if request.tool_output:
            return Say(f"{ANSWER} {request.tool_output}")
        return None

    async def work_with(kind):
        chat = node.chat(f"user-{kind}")
        if kind != "assistant":
            await chat.ask(f"/coder my-{kind}")
            await chat.ask("/route direct")
        said = await chat.ask(TASK if kind == "assistant" else f"{PROMPT} [[shell:env; cat notes.txt]]")
        assert (ANSWER if kind == "assistant" else CONTENT) in "".join([said, *chat.unread])
        watch.look()
        await chat.say(FAILING)
        failure = texts.Say.COMMAND_FAILED if kind == "cli" else texts.Say.OTHER_MODEL_ERROR
        await node.until(lambda: says("\n".join(chat.unread), failure), f"{kind} to fail")
        await chat.say("/delete 1")
        await node.until(lambda: says("\n".join(chat.unread), texts.Say.DELETED), f"{kind}'s thread to go")

    await node.chat("mallory").ask(PROMPT)
    await node.chat("mallory").say(PROMPT)
    world.script = answer_with_the_output
    async with trio.open_nursery() as nursery:
        for kind in (*programs, "assistant"):
            nursery.start_soon(work_with, kind)
    secrets = [*SECRETS, *service.secrets(), *heads(config["token"])]
    world.im.expire_token(node.id)
    await world.im.cut(node.id)
    await node.chat().ask("/status")
    assert any(ENVIRONMENT["ASSISTANT_KEY"] in str(call.headers) for call in world.model.requests)
    replies = [json.dumps(sent.content) for sent in world.im.sent if sent.classname == "RC:TxtMsg"]
    await check(watch, [*secrets, *heads(node.config["token"])], replies)
    assert leaks(watch.public(), [node.id]) == []
