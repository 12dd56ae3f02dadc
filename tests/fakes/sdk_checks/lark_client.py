"""lark-oapi, Feishu's own SDK. Arguments: the fake's address, an app id and its secret."""

import io
import json
import logging
import sys
import threading

import lark_oapi as lark
from lark_oapi.api.im import v1 as im
from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTriggerResponse
from lark_oapi.scene.registration.errors import RegisterAppError

url, app_id, app_secret = sys.argv[1:]
logging.getLogger("Lark").handlers = [logging.StreamHandler(sys.stderr)]
client = lark.Client.builder().app_id(app_id).app_secret(app_secret).domain(url).build()
printing = threading.Lock()


def emit(kind, data):
    """The SDK's models keep only the fields that it knows."""
    with printing:
        print(json.dumps([kind, json.loads(lark.JSON.marshal(data))]), flush=True)


def build(model, fields):
    builder = model.builder()
    for name, value in fields.items():
        getattr(builder, name)(io.BytesIO(value.encode()) if name in ("file", "image") else value)
    return builder.build()


def rest(resource, verb, fields, body=None):
    name = verb.title() + resource.title().replace("_", "")
    if body:
        fields["request_body"] = build(getattr(im, f"{name}RequestBody"), body)
    response = getattr(getattr(client.im.v1, resource), verb)(build(getattr(im, f"{name}Request"), fields))
    if file := getattr(response, "file", None):
        return {"code": response.code, "data": file.read().decode()}
    return {"code": response.code, "data": getattr(response, "data", None)}


def on_press(press):
    emit("press", press)
    return P2CardActionTriggerResponse({"toast": {"type": "info", "content": "好"}})


def listen():
    handler = (
        lark.EventDispatcherHandler.builder("", "")
        .register_p2_im_message_receive_v1(lambda event: emit("message", event))
        .register_p2_im_message_recalled_v1(lambda event: emit("recall", event))
        .register_p2_card_action_trigger(on_press)
        .build()
    )
    try:
        lark.ws.Client(app_id, app_secret, event_handler=handler, domain=url, auto_reconnect=False).start()
    except lark.ws.exception.ClientException as refusal:
        emit("refused", {"code": refusal.code})


def register(options):
    try:
        hosts = {"domain": url, "lark_domain": f"{url}/lark"}
        emit("registered", lark.register_app(lambda code: emit("code", code), **hosts, **options))
    except RegisterAppError as error:
        emit("registered", {"error": type(error).__name__})


for line in sys.stdin:
    name, *args = json.loads(line)
    if task := {"listen": listen, "register": register}.get(name):
        threading.Thread(target=task, args=args, daemon=True).start()
        emit("result", {})
    else:
        emit("result", rest(name, *args))
