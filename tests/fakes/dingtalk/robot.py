"""What the bot sends and fetches: by a message's session webhook, or by the robot API."""

import json
from urllib.parse import urlencode

import trio

from tests.fakes.dingtalk.markup import Shown, show_markdown, show_text
from tests.fakes.dingtalk.people import People
from tests.fakes.dingtalk.state import STAFF, Refusal, Sent, conversation_of, require

MAX_BYTES, MAX_GROUP_BYTES = 20_000, 15_000  # of the JSON, as the bot wrote it
MAX_UPLOAD = 20 * 2**20
IMAGE_HEADS = (b"\x89PNG", b"\xff\xd8", b"GIF8", b"BM")
BAD_PARAM = "invalidParameter.msgParam.invalid"


def has_words(*texts):
    return all(isinstance(text, str) and text.strip() for text in texts)


class Robot(People):
    """Each method takes a request's fields by their names on the wire, so a stray field is a violation."""

    def _token(self, appKey, appSecret):
        if (appKey, appSecret) != (self.client_id, self.client_secret):
            raise Refusal("invalidClientIdOrSecret", "无效的clientId或者clientSecret")
        self.tokens[token := self._id("token")] = trio.current_time() + self.token_lifetime
        return {"accessToken": token, "expireIn": self.token_lifetime}

    def _webhook(self, session, size, msgtype, at=None, text=None, markdown=None):
        require(session in self.webhooks, 300001, "a session that was never given out")
        webhook = self.webhooks[session]
        if webhook.expires_at <= trio.current_time():
            raise Refusal(300001, "session 不存在")
        require(size <= MAX_BYTES, 460101, "message too long")
        require(msgtype in ("text", "markdown"), 400105, "a webhook takes only text and Markdown here")
        message = self._compose(webhook.chat, "webhook", msgtype, text or markdown, 400102)
        self._screen(message, 430104)
        message.mentions = ["all"] if (at or {}).get("isAtAll") else (at or {}).get("atUserIds", [])
        self._post(message)
        return {"errcode": 0, "errmsg": "ok"}

    def _direct(self, robotCode, userIds, msgKey, msgParam):
        self._check_robot(robotCode)
        require(isinstance(userIds, list) and len(userIds) == 1, "invalidParameter.userIds", "not one user")
        [user] = userIds
        if user in self.forgotten:
            raise Refusal("robot.oto.notExist", "单聊会话不存在")
        if user not in STAFF:
            return {"processQueryKey": "", "invalidStaffIdList": [user], "flowControlledStaffIdList": []}
        key = self._send_by_api(user, msgKey, msgParam, MAX_BYTES)
        return {"processQueryKey": key, "invalidStaffIdList": [], "flowControlledStaffIdList": []}

    def _group(self, robotCode, openConversationId, msgKey, msgParam):
        self._check_robot(robotCode)
        if openConversationId not in self.groups:
            raise Refusal("resource.unavailable", "机器人不在群内")
        return {"processQueryKey": self._send_by_api(openConversationId, msgKey, msgParam, MAX_GROUP_BYTES)}

    def _recall(self, robotCode, processQueryKeys, openConversationId=None):
        self._check_robot(robotCode)
        chats = [openConversationId] if openConversationId else STAFF
        found = [each for each in self.sent if each.via != "webhook" and each.chat in chats]
        found = {each.key: each for each in found if each.key in processQueryKeys}
        for message in found.values():
            message.recalled = True
        failed = {key: "not found" for key in processQueryKeys if key not in found}
        return {"successResult": list(found), "failedResult": failed}

    def _emotion(self, **mark):
        self._marked(**mark).emotions.append(mark["emotionName"])
        return {"success": True}

    def _emotion_recall(self, **mark):
        message = self._marked(**mark)
        message.emotions = [name for name in message.emotions if name != mark["emotionName"]]
        return {"success": True}

    def _download_url(self, robotCode, downloadCode):
        self._check_robot(robotCode)
        if downloadCode not in self.downloads:
            raise Refusal("invalidParameter.robotCode.downloadCode", "下载码有误或者已经过期")
        return {"downloadUrl": f"{self.url}/ddmedia/file?{urlencode({'Signature': downloadCode})}"}

    def _download(self, Signature):
        return self.downloads[Signature]

    def _upload(self, type, media):
        require(type in ("image", "voice", "video", "file"), 40004, "an unknown type of media")
        require(0 < len(media.content) <= MAX_UPLOAD, 40006, "a file that is empty or too large")
        if type == "image" and not media.content.startswith(IMAGE_HEADS):
            raise Refusal(40005, "不合法的文件类型")
        self.media[media_id := self._id("@media")] = type, media.name, media.content
        return {"errcode": 0, "errmsg": "ok", "media_id": media_id, "type": type, "created_at": 0}

    def _check_robot(self, code):
        if code != self.robot_code:
            raise Refusal("invalidParameter.robotCode.notExsit", "机器人不存在")  # DingTalk's own spelling

    def _marked(self, robotCode, openMsgId, openConversationId, emotionType, emotionName, textEmotion):
        self._check_robot(robotCode)
        message = next((each for each in self.incoming if each.id == openMsgId), None)
        is_known = message and conversation_of(message.chat) == openConversationId
        require(is_known, "invalidParameter.openMsgId", "no such message in this conversation")
        is_whole = emotionType == 2 and {"emotionId", "emotionName", "text", "backgroundId"} <= set(
            textEmotion
        )
        require(is_whole, "invalidParameter.textEmotion", "an incomplete text emotion")
        return message

    def _send_by_api(self, chat, template, parameters, limit):
        require(isinstance(parameters, str), BAD_PARAM, "msgParam must be a string of JSON")
        require(
            len(parameters.encode()) <= limit, "invalidParameter.msgParam.tooLong", "msgParam is too long"
        )
        fields = json.loads(parameters)
        match template:
            case "sampleText":
                message = self._compose(chat, "api", "text", fields, BAD_PARAM)
            case "sampleMarkdown":
                message = self._compose(chat, "api", "markdown", fields, BAD_PARAM)
            case "sampleImageMsg":
                message = Sent(chat, "api", "image", [Shown()], file=self._media(fields["photoURL"], "image"))
            case _:
                require(template == "sampleFile", "invalidParameter.msgKey.invalid", "an unknown msgKey")
                require(has_words(fields["fileName"], fields["fileType"]), BAD_PARAM, "no file name or type")
                _, content = self._media(fields["mediaId"], "file")
                message = Sent(chat, "api", "file", [Shown()], file=(fields["fileName"], content))
        self._screen(message, "send.forbidden.content")
        return self._post(message).key

    def _media(self, media_id, wanted):
        kind, name, content = self.media.get(media_id, (None, None, None))
        require(kind == wanted, BAD_PARAM, f"the media id is not that of an uploaded {wanted}")
        return name, content

    def _compose(self, chat, via, kind, fields, error):
        if kind == "text":
            require(has_words(fields["content"]), error, "an empty text")
            return Sent(chat, via, kind, [show_text(fields["content"])])
        require(has_words(fields["title"], fields["text"]), error, "Markdown needs a title and a text")
        return Sent(chat, via, kind, [show_markdown(fields["text"])], title=fields["title"])

    def _screen(self, message, error):
        """Policy: the API's code for it is made up, as only the webhook's is documented."""
        if any(word in message.text for word in self.blocked_words):
            raise Refusal(error, "含有不合适的内容")

    def _post(self, message):
        message.id, message.key = self._id("msg"), self._id("key")
        self.sent.append(message)
        return message
