"""Files that are fetched before their turn."""

import tempfile

import pytest
import trio

from claw.links.early_downloads import KEEP_FOR, EarlyDownloads
from claw.net.errors import NetError
from tests.fakes.wecom import open_wecom


async def read(downloads, url):
    async with downloads.open(url) as chunks:
        return b"".join([chunk async for chunk in chunks])


@pytest.fixture
def temporary_files(monkeypatch):
    made, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: made.append(file := make()) or file)
    return made


async def test_only_the_newest_are_kept_and_for_a_day_with_or_without_a_link(
    monkeypatch, temporary_files, mock_clock
):
    monkeypatch.setattr("claw.links.early_downloads.MAX_BYTES", 2500)
    downloads = EarlyDownloads("wecom:work")
    async with open_wecom() as server:
        urls = [server.store(bytes(1000))["url"] for _ in range(3)]
        await downloads.start(urls[0]).is_over.wait()
        async with downloads.open(urls[0]) as chunks:  # it is dropped while it is read
            for url in urls[1:]:
                await downloads.start(url).is_over.wait()
            await trio.testing.wait_all_tasks_blocked()
            assert [file.closed for file in temporary_files] == [True, False, False]
            assert [chunk async for chunk in chunks] == [server.stored[urls[0]].encrypted]

        downloads = EarlyDownloads("wecom:work")  # a new link for the same account
        for url in urls:
            assert await read(downloads, url) == server.stored[url].encrypted
        assert len(server.downloads) == 4

        mock_clock.jump(KEEP_FOR)
        await trio.testing.wait_all_tasks_blocked()
        assert all(file.closed for file in temporary_files)
        with pytest.raises(NetError, match="send the file again"):
            await read(downloads, urls[-1])


async def test_a_file_that_is_too_large_takes_no_room(monkeypatch, temporary_files):
    monkeypatch.setattr("claw.links.early_downloads.MAX_FILE_BYTES", 500)
    async with open_wecom() as server:
        file = EarlyDownloads("wecom:work").start(server.store(bytes(1000))["url"])
        await file.is_over.wait()
    assert file.size > 1000 and [each.closed for each in temporary_files] == [True]
