"""What a homeserver's errors mean, and where the token may go."""

import pytest

from claw.config.channels import Channel
from claw.core.errors import ClawError
from claw.core.link import SendLater, SendRefused, SendTooLong
from claw.links.matrix.api import Api, ApiError
from claw.net.errors import NetError
from claw.net.http import Response

API = Api(Channel("matrix", "work", "http://127.0.0.1:9", token="secret"))


@pytest.mark.parametrize(
    ("status", "body", "advice", "wait"),
    [
        (429, b'{"retry_after_ms": 1500}', SendLater, 1.5),
        (429, b"<html>", SendLater, 2),
        (429, b'{"retry_after_ms": 99999999999}', SendLater, 3600),
        (503, b"{}", SendLater, None),
        (401, b'{"errcode": "M_UNKNOWN_TOKEN"}', SendLater, None),
        (403, b'{"errcode": "M_FORBIDDEN", "error": "@ann is not in !room"}', SendRefused, None),
        (413, b"<html>", SendTooLong, None),
    ],
)
def test_an_error_tells_the_outbox_what_to_do_and_quotes_nothing(status, body, advice, wait):
    with pytest.raises(ApiError) as raised:
        API.read(Response(status, body, {"retry-after": "2"}), dict)
    error = raised.value
    assert (type(error.for_outbox()), error.wait, error.is_bad_token) == (advice, wait, status == 401)
    assert str(error) == f"The Matrix server answered with error {status}"


@pytest.mark.parametrize("status", [200, 401, 403, 502])
def test_a_web_page_in_the_servers_place_is_an_outage(status):
    with pytest.raises(NetError):
        API.read(Response(status, b"<html>"), dict)


@pytest.mark.parametrize(
    "address", ["mxc://../config", "mxc://a/b/../c", "mxc://a/b?c", "http://127.0.0.1:9/a"]
)
def test_a_files_address_cannot_lead_elsewhere(address):
    with pytest.raises(ClawError, match="not a Matrix one"):
        API.download(address)
