"""Nothing here leaves loopback: names resolve from a list, and connections go to the test's own server."""

import gzip
import ssl
import tracemalloc
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address, IPv6Address

import pytest
import trio
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from claw.attachments.download import checked_url, public_addresses
from claw.attachments.fetcher import Fetcher
from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, Attachment, FileRefused, Refusal
from claw.net.connect import tls_context
from claw.net.http import open_client
from tests.attachments.samples import encoded, quadrants
from tests.web.rig import eventually

PUBLIC, OTHER, DOWN = "93.184.216.34", "93.184.216.35", "93.184.216.36"
PRIVATE_V4 = (
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 "
    "192.168.0.0/16 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3"
)
PRIVATE_V6 = (
    "::/96 ::ffff:0:0:0/96 64:ff9b:1::/48 100::/64 2001::/32 2001:db8::/32 2002::/16 fc00::/7 fe80::/10 "
    "fec0::/10 ff00::/8"
)


def within(networks):
    return st.one_of([st.ip_addresses(network=network) for network in networks.split()])


def carried(address):
    return [str(address), f"::ffff:{address}", str(IPv6Address(f"64:ff9b::{address}"))]


def outcome(url, *answers):
    """Nothing here connects: the resolver is a list."""

    async def resolve(_):
        return answers

    try:
        public_addresses(checked_url(url).raw_host.decode(), resolve).send(None)  # it never has to wait
    except StopIteration as done:
        return done.value
    except FileRefused as refused:
        return refused.refusal


@given(within(PRIVATE_V4).map(carried) | within(PRIVATE_V6).map(lambda address: [str(address)]))
def test_one_private_address_refuses_the_host_however_it_is_carried(forms):
    for form in forms:
        assert outcome("https://files.test/a", PUBLIC, form) is Refusal.NOT_PUBLIC
        assert outcome(f"https://[{form}]/" if ":" in form else f"https://{form}/") is Refusal.NOT_PUBLIC


@settings(max_examples=25)
@given(within("198.18.0.0/15"))
def test_fake_ip_is_told_apart(address):
    for form in carried(address):
        assert outcome("https://files.test/a", "fc00::1", form) is Refusal.FAKE_IP


@settings(max_examples=25)
@given(within("8.0.0.0/8 101.0.0.0/8"), within("2400::/12"))
def test_public_addresses_pass_with_ipv4_first(four, six):
    for form in carried(four):
        assert outcome("https://files.test/a", form) == [form]
    assert outcome("https://files.test/a", str(six), str(four)) == [str(four), str(six)]


@given(st.integers(0, 2**32 - 1))
def test_numeric_spellings_never_reach_the_resolver(number):
    a, b, c, d = IPv4Address(number).packed
    short = f"{a}.{number & 0xFFFFFF}"
    for host in (number, hex(number), f"0X{number:X}", f"0{a:o}.{b}.{c}.{d}", short, f"{a}.{b}.{c}.{d}."):
        assert outcome(f"https://{host}/a", PUBLIC) is Refusal.BAD_URL


@pytest.mark.parametrize(
    "url",
    [
        *("", "/a.png", "http://files.test/a", "file:///a", "https:///a", "https://files.test:0/"),
        *("https://me:pw@files.test/", "https://me@files.test/", "https://files.test\\@other.test/"),
        *("https://[fe80::1%25eth0]/", "https://127。0。0。1./", "https://%31%32%37.1/", "https://a b/"),
        *("https://files.test:99999/", "https://files.test/\r\nX: y", "https://xn--/"),
        pytest.param("https://files.test/" + "a" * 9000, id="long"),
    ],
)
def test_bad_urls(url):
    assert outcome(url, PUBLIC) is Refusal.BAD_URL


@pytest.mark.parametrize("url", [" HTTPS://Files.Test./截图 1.png?a=b@c ", "https://例子.test:8443/"])
def test_ordinary_urls(url):
    assert outcome(url, PUBLIC) == [PUBLIC]


class Server:
    """A TLS server on loopback, and a fetcher whose every connection leads to it."""

    def __init__(self, paths, context):
        self.context = context
        self.port = 0
        self.pages = {}
        self.answers = []  # the resolver's next ones
        self.connections = []
        self.root = paths.attachments
        self.fetcher = Fetcher(paths, {}, resolve=self.resolve, connect=self.connect)

    async def resolve(self, _):
        return self.answers.pop(0) if self.answers else [PUBLIC]

    def connect(self, addresses):
        [(host, address)] = addresses.items()
        self.connections.append((host, address))
        # The server listens on IPv4 alone.
        return open_client(addresses={host: "::1" if address == DOWN else "127.0.0.1"})

    def page(self, body=b"", headers="", status=200, host="files.test"):
        path = f"/{len(self.pages)}"
        self.pages[path] = f"HTTP/1.1 {status} X\r\n{headers}\r\n".encode() + body
        return f"https://{host}:{self.port}{path}"

    def redirect(self, target):
        return self.page(headers=f"Location: {target}\r\n", status=302)

    async def handle(self, tcp):
        with suppress(trio.BrokenResourceError):
            async with trio.SSLStream(tcp, self.context, server_side=True, https_compatible=True) as stream:
                if request := await stream.receive_some():
                    await stream.send_all(self.pages[request.split()[1].decode()])

    async def fetch(self, *urls, name="a.txt"):
        return await self.fetcher.fetch("im", [Attachment(name, url) for url in urls])

    async def refusal(self, *urls):
        with pytest.raises(FileRefused) as caught:
            await self.fetch(*urls)
        assert caught.value.name == "a.txt"
        assert not list(self.root.glob("in/*"))
        return caught.value.refusal


@pytest.fixture
async def server(nursery, tmp_path, monkeypatch):
    server = Server(Paths(tmp_path / "claw.json"), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    nursery.start_soon(server.fetcher.serve)
    authority = trustme.CA()
    authority.issue_cert("files.test", "cdn.test").configure_cert(server.context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls_context.cache_clear()
    [listener] = await nursery.start(partial(trio.serve_tcp, server.handle, 0, host="127.0.0.1"))
    server.port = listener.socket.getsockname()[1]
    yield server
    tls_context.cache_clear()


async def test_files_of_one_name_are_saved_untouched_private_and_in_order(server):
    bodies = ["错误".encode("gbk"), "错误".encode("utf-16")]
    files = await server.fetch(*map(server.page, bodies), name="日志 1.LOG")
    assert [file.name for file in files] == ["日志 1.LOG", "日志 1 (2).LOG"]
    assert [file.path.read_bytes() for file in files] == bodies
    assert {path.stat().st_mode & 0o777 for path in server.root.rglob("*")} == {0o600, 0o700}
    [photo] = await server.fetch(server.page(encoded(quadrants(4, 4), "PNG")), name="")
    assert photo.is_image
    server.fetcher.discard(files)
    await eventually(lambda: not files[0].path.parent.exists())
    assert list(server.root.glob("in/*")) == [photo.path.parent]


async def test_each_hop_connects_to_the_address_that_was_checked(server):
    server.answers = [[DOWN, PUBLIC], [OTHER]]
    [file] = await server.fetch(server.redirect(server.page(b"words", host="cdn.test")))
    assert file.path.read_bytes() == b"words"
    assert server.connections == [("files.test", DOWN), ("files.test", PUBLIC), ("cdn.test", OTHER)]


async def test_a_redirect_is_checked_afresh(server):
    server.answers = [[PUBLIC], ["127.0.0.1"]]
    assert await server.refusal(server.redirect("/again")) is Refusal.NOT_PUBLIC
    assert len(server.connections) == 1
    for start in ("http://", "https://me:pw@"):
        assert await server.refusal(server.redirect(f"{start}files.test:{server.port}/0")) is Refusal.BAD_URL
    assert await server.refusal(server.redirect(f"/{len(server.pages)}")) is Refusal.DOWNLOAD_FAILED


async def test_one_failure_keeps_none_of_the_message(server):
    for bad in (
        server.page(b"words", host="uncertified.test"),
        server.page(b"words", status=404),
        server.page(b"words", "Content-Length: 99\r\n"),
        server.page(gzip.compress(b"words")[:-4], "Content-Encoding: gzip\r\n"),
        server.page(b"words", "Content-Encoding: br\r\n"),
    ):
        assert await server.refusal(server.page(b"fine"), bad) is Refusal.DOWNLOAD_FAILED


async def test_size_is_counted_while_streaming_and_after_decompression(server, monkeypatch):
    limit = 2 * 2**20
    for module in "download", "fetcher":
        monkeypatch.setattr(f"claw.attachments.{module}.MAX_FILE_BYTES", limit)
    full = gzip.compress(b"a" * limit, 1)
    [file] = await server.fetch(server.page(full, "Content-Encoding: gzip\r\n"))
    assert file.path.stat().st_size == limit
    server.fetcher.discard([file])
    await eventually(lambda: not file.path.parent.exists())
    assert await server.refusal(server.page(b"a" * (limit + 1))) is Refusal.TOO_LARGE
    bomb = server.page(full + gzip.compress(b"a"), "Content-Encoding: gzip\r\n")
    tracemalloc.start()
    try:
        assert await server.refusal(bomb) is Refusal.TOO_LARGE
        assert tracemalloc.get_traced_memory()[1] < limit / 2
    finally:
        tracemalloc.stop()


async def test_a_bad_name_or_size_is_refused_before_any_download(server):
    url = server.page(b"words")
    for bad in (Attachment("../a.txt", url), Attachment("b.txt", url, size=MAX_FILE_BYTES + 1)):
        with pytest.raises(FileRefused) as caught:
            await server.fetcher.fetch("im", [Attachment("a.txt", url), bad])
        assert caught.value.name == bad.name
    assert not server.connections
