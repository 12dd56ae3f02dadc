"""The manual's Caddyfile, in a real Caddy on loopback, with certificates of the test's own."""

import json
import shutil
import socket
import ssl
import subprocess

import httpx
import pytest
import trio
import trustme
from trio_websocket import wrap_client_stream

from tests.e2e.harness import eventually
from tests.e2e.test_scripts import TOKEN, free_port
from tests.manual import example

PAGE, HOOKS = "claw.example.com", "hooks.example.com"
OFFLINE = "{\nadmin off\nauto_https off\nocsp_stapling off\nservers {\nprotocols h1 h2\n}\n}\n"


def caddyfile(port, claws_port, certificate, proxy_options):
    text = example("web.md", "Through an HTTPS tunnel", "caddyfile")
    text = text.replace(".com", f".com:{port}").replace("8765", f"{claws_port} {proxy_options}")
    return OFFLINE + text.replace("{\n", f"{{\nbind 127.0.0.1\ntls {certificate} {certificate}\n", 1)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(not shutil.which("caddy"), reason="Caddy is not installed")
@pytest.mark.parametrize(
    "options", ["", "{\nheader_up Host {upstream_hostport}\n}"], ids=["as is", "new Host"]
)
async def test_one_name_gets_the_page_and_the_other_only_webhooks(world, tmp_path, options):
    port, claws_port = free_port(), free_port()
    config = {"webHosts": [PAGE], "hookHosts": [HOOKS], "webPort": claws_port, "webToken": TOKEN}
    node = world.node(config=config)
    await node.start()
    secret = json.loads((await node.cli("hook", "add", "ci", "--prompt", "Look", "--json")).output)["secret"]

    authority, trusting = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trusting)
    authority.issue_cert(PAGE, HOOKS).private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    (tmp_path / "Caddyfile").write_text(caddyfile(port, claws_port, tmp_path / "both.pem", options))

    async def status(name, method, path, token, **headers):
        headers |= {"host": f"{name}:{port}", "authorization": f"Bearer {token}"}
        async with httpx.AsyncClient(verify=trusting, trust_env=False) as http:
            url, sni = f"https://127.0.0.1:{port}{path}", {"sni_hostname": name}
            return (await http.request(method, url, headers=headers, extensions=sni)).status_code

    command, env = [shutil.which("caddy"), "run"], {"HOME": str(tmp_path)}
    caddy = await trio.lowlevel.open_process(command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL)
    try:
        await eventually(lambda: listens(port), "Caddy to listen")
        chat, origin = node.chat(), f"https://{PAGE}:{port}"
        for path in "/", "/static/icon.svg", "/api/chats", "/hooks/%2e%2e/api/chats":
            assert await status(HOOKS, "GET", path, TOKEN, **{"x-forwarded-host": PAGE}) in (403, 405)
        assert await status(PAGE, "GET", "/", "none") == 200
        assert await status(PAGE, "POST", "/api/chats", TOKEN, origin=origin) == 200
        assert await status(HOOKS, "POST", "/hooks/ci", TOKEN) == 401
        assert await status(HOOKS, "POST", "/hooks/ci", secret) == 202
        assert "echo: Look" in await chat.reply()

        stream = trio.SSLStream(
            await trio.open_tcp_stream("127.0.0.1", port),
            trusting,
            server_hostname=PAGE,
            https_compatible=True,
        )
        async with trio.open_nursery() as nursery:
            how = {
                "subprotocols": ["claw", f"bearer.{TOKEN}"],
                "extra_headers": [(b"origin", origin.encode())],
            }
            events = await wrap_client_stream(nursery, stream, f"{PAGE}:{port}", "/api/events", **how)
            assert json.loads(await events.get_message())["type"] == "hello"
            await events.aclose()
    finally:
        caddy.kill()
        with trio.CancelScope(shield=True):
            await caddy.wait()
