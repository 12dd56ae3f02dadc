"""A fake OpenAI-compatible transcription service on loopback. Like OpenAI's, it goes by the extension."""

import json
from contextlib import asynccontextmanager, suppress
from email import message_from_bytes
from types import SimpleNamespace

import h11
import trio

EXTENSIONS = ("flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "oga", "ogg", "wav", "webm")


class FakeTranscription:
    """It hears `text` in every file, unless `reply` holds a status and a body, or `hangs` is set."""

    def __init__(self, port):
        self.base_url = f"http://127.0.0.1:{port}/v1"
        self.text, self.reply, self.hangs = "hello", None, False
        self.calls = []

    async def serve(self, stream):
        with suppress(trio.BrokenResourceError, h11.RemoteProtocolError):
            self.calls.append(call := await _read_call(stream))
            if self.hangs:
                await trio.sleep_forever()
            status, body = self.reply or self._answer(call)
            await stream.send_all(
                b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)
            )

    def _answer(self, call):
        if call.target != "/v1/audio/transcriptions":
            return 404, b"{}"
        if call.name.rpartition(".")[2] not in EXTENSIONS:
            return 400, b'{"error": {"message": "Invalid file format."}}'
        return 200, json.dumps({"text": self.text, "usage": {"seconds": 1}}).encode()


async def _read_call(stream):
    connection, body = h11.Connection(h11.SERVER), bytearray()
    while not isinstance(event := connection.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            connection.receive_data(await stream.receive_some())
        elif isinstance(event, h11.Request):
            target, headers = event.target.decode(), dict(event.headers)
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            raise trio.BrokenResourceError
    mail = message_from_bytes(b"Content-Type: " + headers[b"content-type"] + b"\r\n\r\n" + body)
    parts = {part.get_param("name", header="content-disposition"): part for part in mail.get_payload()}
    file = parts.pop("file")
    return SimpleNamespace(
        target=target,
        authorization=headers.get(b"authorization"),
        name=file.get_filename(),
        sound=file.get_payload(decode=True),
        form={name: part.get_payload() for name, part in parts.items()},
    )


@asynccontextmanager
async def open_transcription():
    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    fake = FakeTranscription(listeners[0].socket.getsockname()[1])
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, fake.serve, listeners)
        yield fake
        nursery.cancel_scope.cancel()
