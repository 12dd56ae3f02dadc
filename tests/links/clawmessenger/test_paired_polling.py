import h11
import trio
from msgspec.structs import replace

from claw.links.clawmessenger import service_paired
from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock


async def test_polls_share_a_connection_and_go_on_when_the_server_closes_it(monkeypatch):
    monkeypatch.setattr(service_paired, "POLL_EVERY", 0.01)
    polled, polls = trio.open_memory_channel(100)

    async def answer_three_polls(stream):
        wire, left = h11.Connection(h11.SERVER), 3
        while left:
            match wire.next_event():
                case h11.NEED_DATA:
                    wire.receive_data(await stream.receive_some())
                case h11.ConnectionClosed():
                    return
                case h11.Request(target=target) if target.endswith(b"/control"):
                    polled.send_nowait(stream)
                case h11.EndOfMessage():
                    left -= target.endswith(b"/control")
                    reply = h11.Response(status_code=200, headers=[("Content-Length", "2")])
                    for part in reply, h11.Data(b"{}"), h11.EndOfMessage():
                        await stream.send_all(wire.send(part))
                    wire.start_next_cycle()

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
    async with open_mock() as mock:
        account = replace(PairedService(mock).account("alice"), server_url=url)
    async with trio.open_nursery() as tasks:
        tasks.start_soon(trio.serve_listeners, answer_three_polls, listeners)
        tasks.start_soon(service_paired.PairedService(account).keep_in_touch)
        carriers = [await polls.receive() for _ in range(9)]
        tasks.cancel_scope.cancel()
    assert 3 <= len(set(carriers)) <= 4  # the first heartbeat may hold a second connection
