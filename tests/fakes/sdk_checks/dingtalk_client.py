"""dingtalk-stream, DingTalk's own SDK. Arguments: the fake's address, a client id and its secret.

Left alone, the SDK reaches two fixed public addresses. Both are replaced here, and a hook refuses any other.
"""

import asyncio
import json
import logging
import os
import sys
import threading

url, client_id, client_secret = sys.argv[1:]
os.environ["DINGTALK_OPENAPI_ENDPOINT"] = url  # the SDK reads it when it is imported
UPLOAD_HOST = "https://oapi.dingtalk.com"
messages, errors = {}, []


def stay_on_loopback(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0]
        if host != "127.0.0.1":
            errors.append(f"the SDK tried to reach {host}")
            raise PermissionError(host)


sys.addaudithook(stay_on_loopback)

import dingtalk_stream as sdk  # noqa: E402
import requests  # noqa: E402

printing, post = threading.Lock(), requests.post
requests.post = lambda address, **options: post(address.replace(UPLOAD_HOST, url), **options)


def emit(kind, data):
    with printing:
        print(json.dumps([kind, data]), flush=True)


class Errors(logging.Handler):
    """The SDK only logs a call that fails."""

    def emit(self, record):
        errors.append(record.getMessage())


class Client(sdk.DingTalkStreamClient):
    def get_host_ip(self):
        return "127.0.0.1"  # the SDK's own opens a socket towards a public address


class Handler(sdk.ChatbotHandler):
    async def process(self, callback):
        message = sdk.ChatbotMessage.from_dict(callback.data)
        messages[message.message_id] = message
        read = {"texts": message.get_text_list(), "images": message.get_image_list()}
        emit(
            "message",
            message.to_dict() | read | {"unknown": sorted(message.extensions.keys() - {"text", "content"})},
        )
        return sdk.AckMessage.STATUS_OK, "OK"


logging.getLogger("dingtalk_stream").addHandler(Errors(logging.ERROR))
client, handler = Client(sdk.Credential(client_id, client_secret)), Handler()
client.register_callback_handler(sdk.ChatbotMessage.TOPIC, handler)


def listen():
    threading.Thread(target=lambda: asyncio.run(client.start()), daemon=True).start()


def reply_text(message_id, text):
    return handler.reply_text(text, messages[message_id])


def reply_markdown(message_id, text):
    return handler.reply_markdown("title", text, messages[message_id])


def upload_pictures_of(message_id):
    return handler.extract_image_from_incoming_message(messages[message_id])


def stream_card(message_id, *texts):
    card = handler.ai_markdown_card_start(messages[message_id])
    for text in texts:
        card.ai_streaming(text, append=True)
    card.ai_finish()


def send_card(message_id, text):
    card = sdk.MarkdownCardInstance(client, messages[message_id])
    card.create_and_deliver_card(card.card_template_id, {"markdown": text})


def take_errors():
    taken, errors[:] = errors[:], []
    return taken


CALLS = listen, reply_text, reply_markdown, upload_pictures_of, stream_card, send_card, take_errors
for line in sys.stdin:
    name, *args = json.loads(line)
    emit("result", {each.__name__: each for each in CALLS}[name](*args))
