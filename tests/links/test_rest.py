"""Addresses, and public documents such as the one that names a domain's server."""

from claw.links.rest import MAX_PUBLIC_BYTES, fetch_public, path
from tests.net.test_http import open_server


def test_an_id_stays_one_part_of_an_address():
    assert (
        path("rooms", "!a/b?c", query={"from": "", "f": {"a": 1}}) == "rooms/%21a%2Fb%3Fc?f=%7B%22a%22%3A1%7D"
    )


async def test_a_public_document_is_found_behind_a_redirect_and_a_bad_one_is_none(idle_clock):
    moved, large = ("301 Moved\r\nLocation: /new", "{}"), f'"{"x" * MAX_PUBLIC_BYTES}"'
    answers = [moved, ("200 OK", '{"a": 1}'), ("404 No", "{}"), ("200 OK", "<html>"), ("200 OK", large)]

    async def reply(stream, *_):
        head, body = answers.pop(0)
        lines = f"HTTP/1.1 {head}", "Connection: close", f"Content-Length: {len(body)}", "", body
        await stream.send_all("\r\n".join(lines).encode())

    async with open_server(reply) as address:
        assert [await fetch_public(f"http{address}") for _ in range(4)] == [{"a": 1}, None, None, None]
