import pytest
from starlette.datastructures import Headers

from claw.config.settings import WebChat
from claw.web.hosts import why_no_hooks, why_no_page

LISTED = WebChat(hosts=("page.test", "both.test"), hook_hosts=("hooks.test", "both.test"))
LOCAL = "127.0.0.1:8765"


def reach(web, host, others):
    headers = Headers({"host": host, **others})
    return "page" if not why_no_page(headers, web) else "nothing" if why_no_hooks(headers, web) else "hooks"


@pytest.mark.parametrize(
    ("host", "others", "reached"),
    [
        (LOCAL, {"origin": f"http://{LOCAL}"}, "page"),
        ("[::1]:9", {}, "page"),
        ("page.test", {"origin": "https://page.test"}, "page"),
        ("PAGE.test.:443", {"x-forwarded-for": "192.0.2.1"}, "page"),
        ("page.test:8443", {"origin": "https://page.test:8443"}, "page"),
        (LOCAL, {"x-forwarded-host": "page.test", "origin": "https://page.test"}, "page"),
        (LOCAL, {"origin": "https://page.test"}, "page"),
        (LOCAL, {"x-forwarded-host": "older-proxy.test"}, "page"),
        ("page.test", {"origin": "http://page.test"}, "hooks"),
        ("page.test", {"origin": "https://page.test:8443"}, "hooks"),
        ("page.test", {"origin": "https://hooks.test"}, "hooks"),
        (LOCAL, {"origin": "https://both.test"}, "hooks"),
        ("hooks.test", {}, "hooks"),
        ("both.test", {}, "hooks"),
        ("hooks.test", {"x-forwarded-host": "page.test"}, "hooks"),
        (LOCAL, {"x-forwarded-host": "Hooks.test.:443"}, "hooks"),
        (LOCAL, {"x-forwarded-host": "page.test, hooks.test"}, "hooks"),
        (LOCAL, {"forwarded": 'for=192.0.2.1;Host="hooks.test:443";proto=https'}, "hooks"),
        (LOCAL, {"x-forwarded-for": "192.0.2.1"}, "hooks"),
        ("localhost", {"x-forwarded-host": "localhost"}, "hooks"),
        ("page.test.other.test", {}, "nothing"),
        ("other.test", {"x-forwarded-host": "page.test"}, "nothing"),
        ("", {}, "nothing"),
    ],
)
def test_what_each_name_reaches(host, others, reached):
    assert reach(LISTED, host, others) == reached


@pytest.mark.parametrize("others", [{"x-forwarded-for": "192.0.2.1"}, {"x-forwarded-host": "mine.test"}])
def test_a_proxy_that_rewrites_host_needs_no_setting(others):
    assert reach(WebChat(), LOCAL, {**others, "origin": f"http://{LOCAL}"}) == "page"
