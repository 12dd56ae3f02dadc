"""Files that are fetched before their turn."""

import pytest
import trio

from claw.links.early_downloads import KEEP_FOR, EarlyDownloads
from claw.net.errors import NetError
from tests.fakes.wecom import open_wecom


async def read(downloads, url):
    async with downloads.open(url) as chunks:
        return b"".join([chunk async for chunk in chunks])


async def test_a_cancelled_download_is_resumed_and_only_the_newest_are_kept_for_a_day(
    monkeypatch, mock_clock
):
    monkeypatch.setattr("claw.links.early_downloads.MAX_BYTES", 2500)
    downloads = EarlyDownloads("wecom:work")
    async with open_wecom() as server:
        urls = [server.store(bytes(1000))["url"] for _ in range(3)]
        async with trio.open_nursery() as nursery:
            nursery.cancel_scope.cancel()
            for url in urls:
                downloads.start(url, nursery)
        async with trio.open_nursery() as nursery:
            downloads.resume(nursery)
            for each in [downloads.start(url, nursery) for url in urls]:
                await each.is_over.wait()
            downloads = EarlyDownloads("wecom:work")  # a new link for the same account
            for url in urls[1:]:
                assert await read(downloads, url) == server.stored[url].encrypted
            assert len(server.downloads) == 3
            assert await read(downloads, urls[0]) == server.stored[urls[0]].encrypted
            assert len(server.downloads) == 4

            mock_clock.jump(KEEP_FOR)
            await trio.testing.wait_all_tasks_blocked()
            with pytest.raises(NetError, match="send the file again"):
                await read(downloads, urls[-1])
            nursery.cancel_scope.cancel()
