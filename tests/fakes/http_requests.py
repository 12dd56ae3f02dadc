"""Reading HTTP requests, for the loopback servers that need control of their own connections."""

import h11


async def read_request(stream, wire):
    """The next request and its body. The request is None if the client has hung up."""
    request, body = None, bytearray()
    while not isinstance(event := wire.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            wire.receive_data(await stream.receive_some())
        elif isinstance(event, h11.Request):
            request = event
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            return None, b""
    return request, bytes(body)
