"""Names resolve from a table, and every connection goes to the test's own TLS server on loopback."""

import gzip
import os
import ssl
import time
import tracemalloc
from contextlib import asynccontextmanager, suppress
from functools import partial

import pytest
import trio
import trustme

from claw.attachments import storage
from claw.attachments.fetcher import Fetcher
from claw.config.paths import Paths
from claw.core.files import MAX_FILE_BYTES, Attachment, FileRefused, Refusal
from claw.net.http import open_client
from claw.net.tls import tls_context
from tests.attachments.test_policy import PNG

PUBLIC, OTHER, DOWN = "93.184.216.34", "93.184.216.35", "93.184.216.36"


class Site:
    def __init__(self, paths, context):
        self.context = context
        self.port = 0
        self.pages = {}
        self.answers = []  # the resolver's next ones
        self.connections = []
        self.stalled = trio.Event()
        self.root = paths.attachments
        self.fetcher = Fetcher(paths, {"im": self.download}, resolve=self.resolve, connect=self.connect)

    async def resolve(self, _):
        return self.answers.pop(0) if self.answers else [PUBLIC]

    def connect(self, addresses):
        [(host, address)] = addresses.items()
        self.connections.append((host, address))
        # The server listens on IPv4 alone.
        return open_client(addresses={host: "::1" if address == DOWN else "127.0.0.1"})

    @asynccontextmanager
    async def download(self, handle):
        async def chunks():
            yield b"words"
            if handle == "stall":
                self.stalled.set()
                await trio.sleep_forever()

        yield chunks()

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
def offline(tmp_path):
    return Site(Paths(tmp_path / "claw.json"), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))


@pytest.fixture
async def site(offline, nursery, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.issue_cert("files.test", "cdn.test").configure_cert(offline.context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls_context.cache_clear()
    [listener] = await nursery.start(partial(trio.serve_tcp, offline.handle, 0, host="127.0.0.1"))
    offline.port = listener.socket.getsockname()[1]
    yield offline
    tls_context.cache_clear()


async def test_files_of_one_name_are_saved_untouched_private_and_in_order(site):
    bodies = ["错误".encode("gbk"), "错误".encode("utf-16")]
    files = await site.fetch(*map(site.page, bodies), name="日志 1.LOG")
    assert [file.name for file in files] == ["日志 1.LOG", "日志 1 (2).LOG"]
    assert [file.path.read_bytes() for file in files] == bodies
    assert {path.stat().st_mode & 0o777 for path in site.root.rglob("*")} == {0o600, 0o700}
    [photo] = await site.fetch(site.page(PNG), name="")
    assert photo.is_image
    site.fetcher.discard(files)
    assert list(site.root.glob("in/*")) == [photo.path.parent]


async def test_each_hop_connects_to_the_address_that_was_checked(site):
    site.answers = [[DOWN, PUBLIC], [OTHER]]
    [file] = await site.fetch(site.redirect(site.page(b"words", host="cdn.test")))
    assert file.path.read_bytes() == b"words"
    assert site.connections == [("files.test", DOWN), ("files.test", PUBLIC), ("cdn.test", OTHER)]


async def test_a_redirect_is_checked_afresh(site):
    site.answers = [[PUBLIC], ["127.0.0.1"]]
    assert await site.refusal(site.redirect("/again")) is Refusal.NOT_PUBLIC
    assert len(site.connections) == 1
    for start in ("http://", "https://me:pw@"):
        assert await site.refusal(site.redirect(f"{start}files.test:{site.port}/0")) is Refusal.BAD_URL
    assert await site.refusal(site.redirect(f"/{len(site.pages)}")) is Refusal.DOWNLOAD_FAILED


async def test_one_failure_keeps_none_of_the_message(site):
    for bad in (
        site.page(b"words", host="uncertified.test"),
        site.page(b"words", status=404),
        site.page(b"words", "Content-Length: 99\r\n"),
        site.page(gzip.compress(b"words")[:-4], "Content-Encoding: gzip\r\n"),
        site.page(b"words", "Content-Encoding: br\r\n"),
    ):
        assert await site.refusal(site.page(b"fine"), bad) is Refusal.DOWNLOAD_FAILED


async def test_size_is_counted_while_streaming_and_after_decompression(site):
    full = gzip.compress(b"a" * MAX_FILE_BYTES, 1)
    [file] = await site.fetch(site.page(full, "Content-Encoding: gzip\r\n"))
    assert file.path.stat().st_size == MAX_FILE_BYTES
    site.fetcher.discard([file])
    assert await site.refusal(site.page(b"a" * (MAX_FILE_BYTES + 1))) is Refusal.TOO_LARGE
    bomb = site.page(full + gzip.compress(b"a"), "Content-Encoding: gzip\r\n")
    tracemalloc.start()
    try:
        assert await site.refusal(bomb) is Refusal.TOO_LARGE
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


async def test_a_bad_name_or_size_is_refused_before_any_download(site):
    url = site.page(b"words")
    for bad in (Attachment("../a.txt", url), Attachment("b.txt", url, size=MAX_FILE_BYTES + 1)):
        with pytest.raises(FileRefused) as caught:
            await site.fetcher.fetch("im", [Attachment("a.txt", url), bad])
        assert caught.value.name == bad.name
    assert not site.connections


async def test_cancelling_leaves_no_partial_file(offline):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(offline.fetcher.fetch, "im", [Attachment("a.txt", handle="stall")])
        await offline.stalled.wait()
        await offline.fetcher.fetch("im", [Attachment("b.txt", handle="quick")])  # which sweeps
        assert len(list(offline.root.glob("in/*/*"))) == 2
        nursery.cancel_scope.cancel()
    assert [path.name for path in offline.root.glob("in/*/*")] == ["b.txt"]


async def test_a_download_has_a_deadline(offline, nursery, mock_clock):
    async def pass_time():
        await offline.stalled.wait()
        mock_clock.jump(181)

    nursery.start_soon(pass_time)
    with pytest.raises(FileRefused) as caught:
        await offline.fetcher.fetch("im", [Attachment("a.txt", handle="stall")])
    assert caught.value.refusal is Refusal.TOO_SLOW
    assert not list(offline.root.glob("in/*"))


async def test_the_folder_has_an_age_and_a_cap(offline):
    def plant(name, days, size=1):
        folder = offline.root / name
        folder.mkdir(parents=True)
        with (folder / "file").open("wb") as file:
            file.truncate(size)
        os.utime(folder, (time.time() - days * 86400,) * 2)
        return folder

    gone = [plant("in/old", 8), plant("in/crash.part", 0), plant("in/big", 3, storage.MAX_BYTES)]
    kept = [plant("in/recent", 2), plant("out/old", 30), plant("web/old", 30)]
    await offline.fetcher.fetch("im", [Attachment("a.txt", handle="quick")])
    assert [folder for folder in gone + kept if folder.exists()] == kept
    plant("in/young", 0, storage.MAX_BYTES)
    with pytest.raises(FileRefused) as caught:
        await offline.fetcher.fetch("im", [Attachment("a.txt", handle="quick")])
    assert caught.value.refusal is Refusal.NO_ROOM
