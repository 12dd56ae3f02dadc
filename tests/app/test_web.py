import socket
from contextlib import asynccontextmanager, closing

import httpx
import pytest
import trio
from msgspec.structs import replace

from claw.app.health import report
from claw.app.web import WebChatStarter
from claw.config.paths import Paths
from claw.config.settings import ClawMessengerAccount, WebChat
from claw.store.script_requests import Send
from claw.triggers.addresses import SCRIPTS_CHAT
from claw.web import startup
from tests.fakes.world import open_world
from tests.web.rig import eventually
from tests.web.routes.test_hooks import HOOK


@pytest.fixture
def taken(monkeypatch):
    """A port that another program has. The default port is any free one."""
    monkeypatch.setattr("claw.config.settings.DEFAULT_WEB_PORT", 0)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@asynccontextmanager
async def page_off(home):
    node = ClawMessengerAccount(token="set-up")
    async with open_world(clawmessenger=node, paths=Paths(home / "claw.json")) as world:
        with closing(WebChatStarter(world.app, {})) as web:
            web.answer_request()
            assert "web" not in world.app.links
            yield world, web


def set_web(world, **fields):
    world.app.services.settings = replace(world.app.services.settings, web=WebChat(**fields))


async def status_at(port, **headers):
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        return (await http.get(f"http://127.0.0.1:{port}/api/health", headers=headers)).status_code


async def test_a_scripts_request_switches_the_web_chat_on(taken, tmp_path):
    async with page_off(tmp_path) as (world, web):
        world.store.script_requests.add("s", SCRIPTS_CHAT, Send("done"), "", keeps_answer=False)
        web.answer_request()
        await eventually(lambda: world.store.web_chats.before(SCRIPTS_CHAT.peer, 10**9, 1))


async def test_a_hooks_port_that_is_taken_shows_in_the_status_until_it_is_free(taken, tmp_path, monkeypatch):
    monkeypatch.setattr("claw.config.settings.DEFAULT_WEB_PORT", port := taken.getsockname()[1])
    async with page_off(tmp_path) as (world, web):
        request = startup.request_start(world.store)  # `claw web` alone is told, and leaves no problem
        web.answer_request()
        assert "is in use" in startup.answer_to(world.store, request).trouble
        assert "web" not in world.app.links
        world.store.hooks.add(HOOK)
        web.answer_request()
        await eventually(lambda: f"port {port} is in use" in str(report(world.app).problems))
        taken.close()
        web.answer_request()
        assert await status_at(port) == 401 and not report(world.app).problems


async def test_the_page_follows_the_settings(taken, tmp_path):
    async with page_off(tmp_path) as (world, web):
        set_web(world, chosen_port=0, token="first")
        web.answer_request()
        assert "web" in world.app.links
        first, second = web.start(), taken.getsockname()[1]
        assert await status_at(first, authorization="Bearer first") == 200

        set_web(world, chosen_port=second, token="second", hosts=("page.test",))
        web.answer_request()
        assert f"stays on port {first}" in str(report(world.app).problems)
        assert await status_at(first, authorization="Bearer first") == 401
        taken.close()
        web.answer_request()
        assert await status_at(second, authorization="Bearer second", host="page.test") == 200
        with pytest.raises(OSError):
            await trio.open_tcp_stream("127.0.0.1", first)
