"""A phone opens the page through an HTTPS proxy, and meets the tasks of scripts there."""

import shutil
import ssl
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

import pytest
import trio
import trustme
from playwright.sync_api import expect

from tests.browser.conftest import FLAGS, PROGRAMS, TIMEOUT_MS
from tests.browser.tab import PHONE, Tab

PAGE, HOOKS = "page.test", "hooks.test"


async def start_proxy(nursery, claws_port):
    """It ends TLS, and passes every byte on as it is. Returns its port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert(PAGE, HOOKS).configure_cert(context)

    async def relay(outer):
        async def copy(source, target):
            with suppress(trio.BrokenResourceError):
                async for data in source:
                    await target.send_all(data)
            both.cancel_scope.cancel()

        with suppress(OSError):
            async with (
                await trio.open_tcp_stream("127.0.0.1", claws_port) as inner,
                trio.open_nursery() as both,
            ):
                both.start_soon(copy, outer, inner)
                both.start_soon(copy, inner, outer)

    serve = partial(trio.serve_ssl_over_tcp, host="127.0.0.1", https_compatible=True)
    [listener] = await nursery.start(serve, relay, 0, context)
    return listener.transport_listener.socket.getsockname()[1]


@pytest.fixture
def phone(browser):
    """A page in a Chromium for which only the two names exist, both on loopback."""
    rules = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND"
    program = next(filter(None, map(shutil.which, PROGRAMS)))
    with browser.browser_type.launch(executable_path=program, args=[*FLAGS, rules]) as own:
        page = own.new_page(ignore_https_errors=True, locale="en-US", **PHONE)
        page.set_default_timeout(TIMEOUT_MS)
        yield page


def test_the_page_works_under_its_name_and_shows_a_scripts_task(rig, phone):
    config = {"webHosts": [PAGE], "hookHosts": [HOOKS], "approvals": "ask"}
    node = rig.world.node(registered=False, config=config)
    link = urlsplit(rig.run(node.start_web))
    port = rig.run(start_proxy, rig.world.nursery, link.port)
    assert phone.goto(f"https://{HOOKS}:{port}/").status == 403

    rig.run(node.cli, "send", "The **backup** is done")
    phone.goto(f"https://{PAGE}:{port}/#{link.fragment}")
    tab = Tab(phone).wait_until_online()
    expect(tab.chats).to_have_text(["Scripts"])
    phone.goto(f"https://{PAGE}:{port}/#chat=scripts")
    expect(tab.answers).to_have_text(["The backup is done"])

    asking = rig.run(node.spawn, "ask", "--wait", "[[escalate:echo approved]]")
    expect(tab.button("Allow once")).to_be_in_viewport()
    tab.press("Allow once")
    assert rig.run(asking.wait) == 0
    expect(tab.answers.last).to_contain_text("From a script")
    expect(tab.stop).to_be_hidden()

    asking = rig.run(node.spawn, "ask", "--wait", "[[hang]]")
    expect(tab.stop).to_be_visible()
    tab.stop.click()
    assert rig.run(asking.wait) == 4
    expect(tab.stop).to_be_hidden()

    released = rig.hold("The script's answer")
    rig.run(node.cli, "ask", "slowly")
    expect(tab.stop).to_be_visible()
    tab.send("mine")
    expect(tab.queue_buttons.last).to_be_visible()
    released.set()
    expect(tab.answers.filter(has_text="The script's answer")).to_be_visible()  # and no remark of "mine"
    expect(tab.answers.filter(has_text="echo: mine")).to_be_visible()
    expect(tab.prompts.locator(".message-text")).to_have_text(["/stop", "mine"])
    expect(tab.stop).to_be_hidden()
    assert rig.run(node.stop) == 0
