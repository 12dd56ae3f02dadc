from importlib import import_module
from unittest.mock import patch

import pytest
import trio
import wsproto
from trio_websocket import ConnectionClosed, ConnectionRejected
from wsproto.extensions import PerMessageDeflate

from claw.store import access
from claw.store.database import StoreError
from claw.web.routes import ON_DEMAND, ROUTES
from tests.web.rig import next_event, open_rig


async def refusal(opening):
    with pytest.raises(ConnectionRejected) as caught:
        async with opening:
            pass
    return caught.value.status_code


async def test_every_route_needs_the_secret(store):
    later = [route for name in ON_DEMAND for route in import_module(f"claw.web.routes.{name}").ROUTES]
    closed = [r for r in (*ROUTES, *later) if r.path.startswith("/api") and r.path != "/api/sign-in"]
    async with open_rig(store) as rig:
        for route in closed:
            for method in getattr(route, "methods", None) or ():
                for header in "", "Bearer wrong", f"Bearer {store.sign_ins.issue_code()}":
                    response = await rig.http.request(method, route.path, headers={"authorization": header})
                    assert response.status_code == 401
        assert await refusal(rig.events("wrong")) == 401
        page = await rig.http.get("/", headers={"authorization": ""})
        assert page.status_code == 200
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert (await rig.http.get("/static/%2e%2e/guard.py")).status_code == 404


async def test_a_code_works_once_and_signing_out_ends_the_socket(store, monkeypatch):
    code = store.sign_ins.issue_code()
    monkeypatch.setattr(access, "SIGN_IN_LIFETIME", -1)
    async with open_rig(store) as rig:
        secret = (await rig.http.post("/api/sign-in", json={"code": code})).json()["secret"]
        for bad in code, secret, store.sign_ins.issue_code():
            assert (await rig.http.post("/api/sign-in", json={"code": bad})).status_code == 401
        assert secret not in str(store.database.read("SELECT * FROM web_keys"))
        async with rig.events(secret) as page:
            await next_event(page, "hello")
            await rig.http.post("/api/sign-out", headers={"authorization": f"Bearer {secret}"})
            await rig.new_chat()
            with pytest.raises(ConnectionClosed):
                await next_event(page, "chat")


async def test_host_and_origin_are_checked_and_a_tunnel_passes(store):
    async with open_rig(store) as rig:
        for headers, status in [
            ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
            ({"host": "localhost.example.test"}, 403),
            ({"origin": "http://127.0.0.1:1"}, 403),
            ({"origin": "null"}, 403),
        ]:
            assert (await rig.http.get("/api/chats", headers=headers)).status_code == status
        assert await refusal(rig.events(extra_headers=[(b"origin", b"http://example.test")])) == 403


async def test_a_failing_store_is_a_503_with_its_cause(store):
    async with open_rig(store) as rig:
        with patch.object(store.web_chats, "chats", side_effect=StoreError("The disk is full.")):
            refused = await rig.http.get("/api/chats")
        assert (refused.status_code, refused.json()) == (503, {"detail": "The disk is full."})


async def test_what_a_stranger_sends_on_a_socket_is_never_decoded(store):
    """The stranger offers compression, and goes on to send a compressed frame whatever the answer."""
    offers = {"extensions": [PerMessageDeflate()], "subprotocols": ["claw", "bearer.wrong"]}
    frame = b"\xc2\xff" + (2**40).to_bytes(8) + bytes(2**16)
    async with open_rig(store) as rig, await trio.open_tcp_stream("127.0.0.1", rig.port) as stream:
        request = wsproto.events.Request(f"127.0.0.1:{rig.port}", "/api/events", **offers)
        with patch.object(wsproto.connection.Connection, "receive_data") as decode:
            await stream.send_all(wsproto.WSConnection(wsproto.ConnectionType.CLIENT).send(request))
            assert (await stream.receive_some()).startswith(b"HTTP/1.1 401")
            with trio.fail_after(10), pytest.raises(trio.BrokenResourceError):
                while True:
                    await stream.send_all(frame)
        assert not decode.called
        assert (await rig.http.get("/api/health")).is_success
