"""slack_sdk, Slack's own SDK. Arguments: the fake's address, an app-level token and a bot token."""

import json
import sys
import threading

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackObjectFormationError
from slack_sdk.models.blocks import Block
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

url, app_token, bot_token = sys.argv[1:]
web = WebClient(bot_token, base_url=f"{url}/api/", retry_handlers=[])
printing = threading.Lock()


def emit(kind, data):
    with printing:
        print(json.dumps([kind, data]), flush=True)


def on_request(client, request):
    client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
    emit(request.type, {"payload": request.payload, "retry_attempt": request.retry_attempt})


def listen():
    client = SocketModeClient(app_token, web_client=web, ping_interval=1, concurrency=1)
    client.socket_mode_request_listeners.append(on_request)
    client.connect()


def through_models(blocks):
    """The blocks as the SDK's models write them, which is without any field that they do not know."""
    try:
        return [Block.parse(block).to_dict() for block in blocks]
    except SlackObjectFormationError as error:
        return str(error)


def call(method, arguments):
    try:
        response = getattr(web, method)(**arguments)
    except SlackApiError as error:
        response = error.response
    return response.data | {"headers": {name.lower(): value for name, value in response.headers.items()}}


def pages(method, arguments):
    return [[message["ts"] for message in page["messages"]] for page in getattr(web, method)(**arguments)]


for line in sys.stdin:
    name, *args = json.loads(line)
    emit("result", {each.__name__: each for each in (listen, through_models, call, pages)}[name](*args))
