"""matrix-nio, with a client for each person. Its argument is the server's address.

It reads lines of `[user, action, arguments]`, and answers each with `{"result": ...}` or `{"error": ...}`.
An action is a function in `ACTIONS`, or else a method of nio's `AsyncClient`.
"""

import asyncio  # noqa: TID251  (nio needs it, and runs in a process of its own)
import base64
import io
import json
import sys

import nio


class RefusedError(Exception):
    """The server said no, or nio could not read its answer."""


def checked(response):
    if isinstance(response, nio.ErrorResponse):
        raise RefusedError(str(response))
    return response


async def register(client, password, name):
    checked(await client.register(client.user[1:].partition(":")[0], password))
    checked(await client.set_displayname(name))
    return client.access_token


async def invitations(client):
    """Each room's id, and who invited."""
    # Synapse caches a first sync, so this goes on from the last one, and nio remembers what that held.
    checked(await client.sync(timeout=0, sync_filter={"room": {"timeline": {"limit": 1}}}))
    return {room_id: room.inviter for room_id, room in client.invited_rooms.items()}


async def history(client, room_id, start):
    """The events after the token `start`, those among them that nio finds malformed, and the next token."""
    events = []
    while True:
        page = checked(await client.room_messages(room_id, start, None, nio.MessageDirection.front, 100))
        events += page.chunk
        start = page.end or start
        if len(page.chunk) < 100:
            bad = [each.source for each in events if isinstance(each, nio.BadEvent | nio.UnknownBadEvent)]
            return [each.source for each in events], bad, start


async def upload(client, name, media_type, content):
    data = base64.b64decode(content)
    response, _ = await client.upload(io.BytesIO(data), media_type, name, filesize=len(data))
    return checked(response).content_uri


async def download(client, address):
    return base64.b64encode(checked(await client.download(address)).body).decode()


async def upgrade(client, room_id):
    """The server's own upgrade, which Element uses. nio's `room_upgrade` does the steps itself."""
    address, headers = (
        f"/_matrix/client/v3/rooms/{room_id}/upgrade",
        {"Authorization": f"Bearer {client.access_token}"},
    )
    response = await client.send("POST", address, json.dumps({"new_version": "11"}), headers)
    return (await response.json())["replacement_room"]


ACTIONS = {each.__name__: each for each in (register, invitations, history, upload, download, upgrade)}


async def perform(client, action, arguments):
    if action in ACTIONS:
        return await ACTIONS[action](client, **arguments)
    response = checked(await getattr(client, action)(**arguments))
    return await response.transport_response.json()


async def main(url):
    clients = {}
    while line := await asyncio.to_thread(sys.stdin.readline):
        user, action, arguments = json.loads(line)
        if user not in clients:
            clients[user] = nio.AsyncClient(url, user)
        try:
            answer = {"result": await perform(clients[user], action, arguments)}
        except Exception as error:  # the process serves later tests too
            answer = {"error": f"{action}: {error!r}"}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
