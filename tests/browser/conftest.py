"""One Chromium and one claw serve all these tests. Most need only `tab`: a signed-in page on a new chat."""

import os
import shutil
from contextlib import ExitStack
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.puppet import open_claw
from tests.browser.rig import in_thread, world_in_thread
from tests.browser.tab import BREAKABLE_SOCKET, PHONE, Tab
from tests.web.rig import TOKEN

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--use-fake-device-for-media-stream",  # a microphone that beeps
]
TIMEOUT_MS = 20_000


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip
        give_up(f"The browser tests need one of these on PATH: {', '.join(PROGRAMS)}.")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="package")
def rig(browser, tmp_path_factory):
    with world_in_thread(tmp_path_factory.mktemp("browser")) as rig:
        yield rig
    assert not rig.world.model.errors


@pytest.fixture(scope="package")
def node(rig):
    """The shared claw, which has no IM. A test that stops or reconfigures claw starts its own."""
    node = rig.world.node(registered=False)
    rig.run(node.start_web)
    return node


@pytest.fixture(scope="package")
def signed_in(browser, node):
    """The storage of a browser that has opened the link which `claw run` printed."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(node.service.link)
        Tab(page).wait_until_online()
        return context.storage_state()


@pytest.fixture
def visit(browser, rig):
    """Opens an address in a new profile. The test fails if a script throws or a request leaves loopback."""
    faults = []

    def check_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            faults.append(f"requested {request.url}")

    def visit(url, **options):
        context = profiles.enter_context(browser.new_context(**{"locale": "en-US", **options}))
        context.set_default_timeout(TIMEOUT_MS)
        context.on("weberror", lambda thrown: faults.append(thrown.error))
        context.on("request", check_request)
        context.add_init_script(BREAKABLE_SOCKET)
        page = context.new_page()
        page.goto(url)
        return Tab(page)

    with ExitStack() as profiles:
        yield visit
    rig.world.script = None
    print(rig.world.transcript())  # pytest shows it if the test failed
    assert not faults


@pytest.fixture
def address(node):
    return urljoin(node.service.link, "/")


@pytest.fixture
def tab(visit, address, signed_in):
    tab = visit(address, storage_state=signed_in).wait_until_online()
    return tab.new_chat()


@pytest.fixture
def claw(tmp_path):
    with in_thread(lambda: open_claw(tmp_path)) as claw:
        yield claw


@pytest.fixture
def order(claw):
    return lambda *orders: [claw.run(claw.world.agent.orders.send, each) for each in orders]


@pytest.fixture
def visit_claw(claw, visit):
    origin = f"http://127.0.0.1:{claw.world.port}"
    storage = {"origin": origin, "localStorage": [{"name": "claw.v1.secret", "value": f'"{TOKEN}"'}]}
    return lambda **options: visit(
        origin, storage_state={"origins": [storage]}, **options
    ).wait_until_online()


@pytest.fixture
def phone(visit_claw):
    return visit_claw(**PHONE)
