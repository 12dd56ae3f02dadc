"""Reads and checks the bodies of the bot's requests."""

import json
import re
from email import policy
from email.parser import BytesParser

from tests.fakes.discord.state import Violation

SUPPRESS_EMBEDS, EPHEMERAL, SILENT = 1 << 2, 1 << 6, 1 << 12
EDIT_FIELDS = {"content", "embeds", "flags", "allowed_mentions", "components", "attachments", "tts"}
SEND_FIELDS = EDIT_FIELDS | {"nonce", "enforce_nonce", "message_reference"}


def units(text):
    """Policy: lengths count UTF-16 units, the stricter reading of "characters"."""
    return len(text.encode("utf-16-le")) // 2


def require(condition, why):
    if not condition:
        raise Violation(why)


def read_body(media_type, body):
    """A request's JSON, and its files as (name, content)."""
    if media_type.startswith("application/json"):
        return json.loads(body), []
    require(media_type.startswith("multipart/form-data"), "a body needs a Content-Type that Discord knows")
    params, files = {}, []
    boundary = b"\r\n--" + media_type.partition("boundary=")[2].strip('"').encode()
    for part in (b"\r\n" + body).split(boundary)[1:-1]:
        head, _, content = part.lstrip().partition(b"\r\n\r\n")
        head = BytesParser(policy=policy.HTTP).parsebytes(head)
        name = head.get_param("name", header="content-disposition")
        if name == "payload_json":
            params = json.loads(content)
        else:
            require(name == f"files[{len(files)}]" and head.get_filename(), f"a stray form field {name}")
            files.append((head.get_filename(), content))
    for each in params.get("attachments", ()):
        require(int(each["id"]) < len(files), "an attachment's id names no file")
        name, content = files[int(each["id"])]
        files[int(each["id"])] = each.get("filename", name), content
    return params, files


def check_message(params, known, flags):
    require(params.keys() <= known, f"unknown fields {sorted(params.keys() - known)}")
    require(units(params.get("content") or "") <= 2000, "content of over 2000 characters")
    require(len(str(params.get("nonce", ""))) <= 25, "a nonce of over 25 characters")
    require(not params.get("flags", 0) & ~flags, "a flag that cannot be set")
    require(not params.get("embeds"), "this fake has no embeds")
    rows = params.get("components") or []
    require(len(rows) <= 5, "over 5 rows")
    for row in rows:
        require(row["type"] == 1 and 1 <= len(row["components"]) <= 5, "a row holds 1 to 5 buttons")
    buttons = [button for row in rows for button in row["components"]]
    for button in buttons:
        require(button["type"] == 2 and button["style"] in (1, 2, 3, 4), "not a button that can be pressed")
        require(button["label"].strip() and units(button["label"]) <= 80, "a label holds 1 to 80 characters")
        require(1 <= units(button["custom_id"]) <= 100, "a custom id holds 1 to 100 characters")
    require(len({button["custom_id"] for button in buttons}) == len(buttons), "a custom id is used twice")


def pinged(content, allowed, replied_to=None):
    """Whom a message notifies. Policy: even from inside code, and whatever the bot's permissions."""
    if allowed is None:
        allowed = {"parse": ["users", "roles", "everyone"], "replied_user": True}
    parse = allowed.get("parse") or []
    require(set(parse) <= {"users", "roles", "everyone"}, "an unknown type of mention")
    found = re.findall("@(everyone|here)", content) if "everyone" in parse else []
    for kind, pattern in (("users", r"<@!?(\d+)>"), ("roles", r"<@&(\d+)>")):
        listed = [str(each) for each in allowed.get(kind) or ()]
        require(not (listed and kind in parse), f"{kind} are both parsed and listed")
        found += [each for each in re.findall(pattern, content) if kind in parse or each in listed]
    return found + [replied_to] * bool(replied_to and allowed.get("replied_user"))
