import pytest
from trio_websocket import ConnectionClosed, ConnectionRejected

from claw.store import sign_ins
from claw.web.render import render_blocks
from claw.web.routes import ROUTES
from claw.web.site import MAX_BODY
from tests.web.rig import next_event, open_rig


async def refusal(opening):
    with pytest.raises(ConnectionRejected) as caught:
        async with opening:
            pass
    return caught.value.status_code


async def test_every_route_needs_the_secret(store):
    closed = [r for r in ROUTES if r.path.startswith("/api") and r.path != "/api/sign-in"]
    async with open_rig(store) as rig:
        for route in closed:
            for method in getattr(route, "methods", ()):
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
    monkeypatch.setattr(sign_ins, "CODE_LIFETIME", -1)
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


async def test_bad_bodies_are_refused(store):
    async with open_rig(store) as rig:
        chat = await rig.new_chat()
        assert (await rig.say(chat, "m1", "x" * MAX_BODY)).status_code == 413
        assert (await rig.say(chat, "no spaces", "x")).status_code == 400
        assert (await rig.http.post("/api/sign-in", content=b"\xff{")).status_code == 400
        assert await rig.entries(chat) == []


def test_hostile_markdown_stays_inert():
    html = "".join(
        render_blocks(
            "<script>x</script> [a](javascript:x) [b](/api) ![<b>](https://example.test/p.png)\n\n"
            '```"><img>\n<img>\n```'
        )
    )
    assert not any(part in html for part in ("<script", "<img", "<b>", 'href="j', 'href="/'))
    assert '<a href="https://example.test/p.png" rel="noopener noreferrer"' in html


def test_tables_and_code_need_no_inline_style():
    table, code = render_blocks("| a |\n|--:|\n| 1 |\n\n```python\nimport os\n```")
    assert 'class="align-right"' in table and "style" not in table
    assert '<code class="language-python"><span class="kn">import' in code
