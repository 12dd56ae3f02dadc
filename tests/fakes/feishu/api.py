"""The open API: tokens, messages and files."""

import json
import re
from email import policy
from email.parser import BytesParser
from urllib.parse import parse_qsl, unquote, urlsplit

import trio

from tests.fakes.feishu.content import card_fault, elements, personal_data, words
from tests.fakes.feishu.registration import LARK_PREFIX, Registration
from tests.fakes.feishu.state import Call, Refusal, name_of, private_chat

SERVICE = 33554678
MESSAGE = "/open-apis/im/v1/messages/(?P<message>[^/]+)"
ROUTES = {
    "token": "POST /open-apis/auth/v3/tenant_access_token/internal/?",
    "register": f"POST ({LARK_PREFIX})?/oauth/v1/app/registration",
    "endpoint": "POST /callback/ws/endpoint",
    "bot": "GET /open-apis/bot/v3/info/?",
    "group": "GET /open-apis/im/v1/chats/[^/]+",
    "send": "POST /open-apis/im/v1/messages",
    "reply": f"POST {MESSAGE}/reply",
    "edit": f"PATCH {MESSAGE}",
    "recall": f"DELETE {MESSAGE}",
    "get": f"GET {MESSAGE}",
    "download": f"GET {MESSAGE}/resources/[^/]+",
    "image": "POST /open-apis/im/v1/images",
    "file": "POST /open-apis/im/v1/files",
}
REQUEST_BYTES = {"text": 150_000, "post": 30_000, "interactive": 30_000, "image": 1000, "file": 1000}
FILE_TYPES = ("stream", "opus", "mp4", "pdf", "doc", "xls", "ppt")
MIB = 1 << 20


class Api(Registration):
    """The fake's HTTP routes."""

    def _answer(self, method, target, headers, body):
        """Status, headers and body; or None where the answer is to be lost."""
        url = urlsplit(target)
        call = Call("", url.path, dict(parse_qsl(url.query)), headers, body, trio.current_time())
        status, extra, fault = 200, {}, None
        try:
            about = self._route(call, method)
            fault = self._take_fault(call)
            if fault and fault.refusal:
                raise fault.refusal
            reply = getattr(self, f"_on_{call.name}")(call, *about)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            self.violations.append(f"{method} {url.path} is malformed: {error!r}")
            status, reply = 400, {"code": 99992402, "msg": "field validation failed"}
        except Refusal as refusal:
            status, extra = refusal.status, refusal.headers
            reply = {"code": refusal.code, "msg": refusal.message}
        if isinstance(reply, dict):
            reply = {"code": 0, "msg": "success", **reply}
            call.code, data = reply["code"], json.dumps(reply).encode()
            extra = {**extra, "Content-Type": "application/json; charset=utf-8"}
        else:
            extra, data, status = (*reply, status)[:3]
        self.calls.append(call)
        self._wake()
        return None if fault and not fault.refusal else (status, extra, data)

    def _route(self, call, method):
        """Name the call, check its token, and return the message that it is about, if any."""
        matches = {name: re.fullmatch(route, f"{method} {call.path}") for name, route in ROUTES.items()}
        call.name = next((name for name, match in matches.items() if match), "")
        if not call.name:
            self.violations.append(f"no such route: {method} {call.path}")
            raise Refusal(404, "page not found", 404)
        if call.name not in ("token", "endpoint", "register"):
            scheme, _, token = call.headers.get("authorization", "").partition(" ")
            if scheme != "Bearer" or self.tokens.get(token, 0) <= call.time:
                raise Refusal(99991663, "Invalid access token for authorization")
            if self.quota <= 0:
                raise Refusal(99991403, "This month's API call quota has been exceeded", 429)
            self.quota -= 1
        is_json = call.headers.get("content-type", "").startswith("application/json")
        # lark-oapi asks for a token with no content type.
        if call.name in ("endpoint", "send", "reply", "edit") and not is_json:
            raise ValueError("the content type must be JSON")
        if call.name == "send":
            receiver = call.json["receive_id"]
            call.chat = {"chat_id": receiver, "open_id": private_chat(receiver)}[
                call.query["receive_id_type"]
            ]
        if not (wanted := matches[call.name].groupdict().get("message")):
            return ()
        if not (message := self.messages.get(unquote(wanted))):
            raise Refusal(230001, "invalid message_id")
        call.chat = message.chat
        if message.recalled:
            raise Refusal(230011, "The message was withdrawn")
        return (message,)

    def _take_fault(self, call):
        for fault in self._faults:
            if fault.times > 0 and call.name in fault.names and fault.chat in ("", call.chat):
                fault.times -= 1
                return fault
        return None

    def _on_token(self, call):
        if (call.json["app_id"], call.json["app_secret"]) != (self.app_id, self.app_secret):
            raise Refusal(10014, "app secret invalid", 200)  # Policy: the code
        token = self._id("t-tenant")
        self.tokens[token] = call.time + self.token_life
        return {"tenant_access_token": token, "expire": self.token_life}

    def _on_endpoint(self, call):
        if (call.json["AppID"], call.json["AppSecret"]) != (self.app_id, self.app_secret):
            raise Refusal(1000040343, "internal error", 200)
        ticket = self._id("ticket")
        self.tickets[ticket] = True
        url = f"{self.socket_url}/ws/v2?device_id={next(self._ids)}&service_id={SERVICE}&ticket={ticket}"
        return {"data": {"URL": url, "ClientConfig": self._client_config()}}

    def _on_register(self, call):
        status, answer = self._register(call)
        return {"Content-Type": "application/json"}, json.dumps(answer).encode(), status

    def _on_bot(self, call):
        return {"bot": {"activate_status": 2, "app_name": self.bot_name, "open_id": self.bot_id}}

    def _on_group(self, call):
        return {"data": {"name": name_of(call.path.rpartition("/")[2]), "chat_mode": "group"}}

    def _on_send(self, call):
        prefix = {"chat_id": "oc_", "open_id": "ou_"}[call.query["receive_id_type"]]
        if not call.json["receive_id"].startswith(prefix):
            raise Refusal(230001, "invalid receive_id")
        return self._on_reply(call, None)

    def _on_reply(self, call, parent):
        kind, uuid = call.json["msg_type"], call.json.get("uuid", "")
        if len(uuid) > 50:
            raise ValueError("a uuid has 50 characters at most")
        if parent and parent.reply_fault:
            raise Refusal(parent.reply_fault, "This message takes no such reply")
        message = next((sent for sent in self.sent if uuid and sent.uuid == uuid), None)
        if not message:
            content = self._accept(call, kind)
            if parent and call.json.get("reply_in_thread"):
                parent.thread = parent.thread or self._id("omt")
            message = self._add_message(call.chat, self.app_id, kind, content, parent, uuid=uuid)
            self.sent.append(message)
        return {"data": self._describe(message)}

    def _on_edit(self, call, message):
        if message.type != "interactive" or message.sender != self.app_id:
            raise ValueError("only the app's own cards can be patched")
        message.versions.append(self._accept(call, "interactive"))
        return {"data": {}}

    def _accept(self, call, kind):
        """The content of a send or an edit, if Feishu would take it."""
        content = json.loads(call.json["content"])
        if len(call.body) > REQUEST_BYTES[kind]:
            raise Refusal(230025, "The length of the message content reaches its limit")
        alike = ("edit",) if call.name == "edit" else ("send", "reply")
        recent = [c for c in self.calls if c.name in alike and not c.code and c.time > call.time - 1]
        recent = [c for c in recent if (c.path == call.path if call.name == "edit" else c.chat == call.chat)]
        if self.rate_limit and len(recent) >= self.rate_limit:
            raise Refusal(230020, "This operation triggers the frequency limit")
        if kind == "interactive" and (fault := "rejected" if self.reject_markup else card_fault(content)):
            raise Refusal(230099, f"Failed to create card content, ext={fault}")
        if (
            (kind == "post" and self.reject_markup and any(elements(content, "md")))
            or (kind == "text" and not content["text"])
            or (kind in ("image", "file") and content[f"{kind}_key"] not in self.files)
        ):
            raise Refusal(230001, "invalid message content")
        if self.audits and (found := personal_data(content)):
            raise Refusal(230028, f"The messages do NOT pass the audit, ext=contain sensitive data: {found}")
        if any(word in words(content) for word in self.blocked_words):
            raise Refusal(230022, "The content of the message contains sensitive information")
        return content

    def _on_recall(self, call, message):
        if message.sender != self.app_id:
            raise Refusal(230026, "No permission to recall this message")
        message.recalled = True
        return {"data": {}}

    def _on_get(self, call, message):
        named = self.gives_names and call.query.get("with_sender_name", "").lower() == "true"
        items = [self._describe(message, named)]
        for upper, child in _descendants(message):
            items.append(self._describe(child, named) | {"upper_message_id": upper.id})
        return {"data": {"items": items}}

    def _describe(self, message, named=False):
        ours = message.sender == self.app_id
        links = {"parent_id": message.parent, "root_id": message.root, "thread_id": message.thread}
        name = self.bot_name if ours else name_of(message.sender)
        return {
            "message_id": message.id,
            "chat_id": message.chat,
            "msg_type": message.type,
            "deleted": False,
            "updated": len(message.versions) > 1,
            "sender": {
                "id": message.sender,
                "id_type": "app_id" if ours else "open_id",
                "sender_type": "app" if ours else "user",
                **({"sender_name": name} if named else {}),
            },
            "body": {"content": as_string(message)},
            "mentions": [each | self._mentioned(each["id"]["open_id"]) for each in message.mentions],
            **{name: value for name, value in links.items() if value},
        }

    def _mentioned(self, open_id):
        """Policy: a fetched message names a bot by its app's id, as it does a sender."""
        if open_id == self.bot_id:
            return {"id": self.app_id, "id_type": "app_id"}
        return {"id": open_id, "id_type": "open_id"}

    def _on_download(self, call, message):
        """A forwarded file is served under the id of the outermost merged forward, and under no other."""
        key = unquote(call.path.rpartition("/")[2])
        if message.children and not self.serves_forwarded_files:
            raise Refusal(234043, "Unsupported message type")
        holders = [message, *(child for _, child in _descendants(message))]
        if key not in self.files or not any(key in json.dumps(each.content) for each in holders):
            raise Refusal(234003, "File not in msg")
        if call.query["type"] != ("image" if key.startswith("img_") else "file"):
            raise Refusal(234001, "Invalid request param")
        headers = {
            "Content-Type": "application/octet-stream",
            "Content-Disposition": f'attachment; filename="{key}"',
        }
        return headers, self.files[key][1]

    def _on_image(self, call):
        form = _form(call)
        if form["image_type"] != b"message":
            raise ValueError("image_type")
        return {"data": {"image_key": self._upload("img", "", form["image"], 10 * MIB)}}

    def _on_file(self, call):
        form = _form(call)
        if form["file_type"].decode() not in FILE_TYPES:
            raise ValueError("file_type")
        return {
            "data": {"file_key": self._upload("file", form["file_name"].decode(), form["file"], 30 * MIB)}
        }

    def _upload(self, prefix, name, data, limit):
        if not data:
            raise Refusal(234010, "File's size can't be 0")
        if len(data) > limit:
            raise Refusal(234006, "The file size exceed the max value")
        return self._keep(prefix, name, data)

    def _keep(self, prefix, name, data):
        key = self._id(prefix)
        self.files[key] = name, data
        return key


def as_string(message):
    """A message's `content`. That of a merged forward is not JSON."""
    if message.type == "merge_forward":
        return "Merged and Forwarded Message"
    return json.dumps(message.content, ensure_ascii=False)


def _descendants(message):
    """All that a merged forward holds, each after the message that holds it."""
    yield from ((message, child) for child in message.children)
    for child in message.children:
        yield from _descendants(child)


def _form(call):
    head = f"Content-Type: {call.headers['content-type']}\r\n\r\n".encode()
    parts = BytesParser(policy=policy.HTTP).parsebytes(head + call.body).iter_parts()
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts
    }
