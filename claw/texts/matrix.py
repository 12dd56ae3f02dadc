"""What claw says about a Matrix bot's set-up and its rooms. Only Matrix's link imports this."""

from claw.texts.phrase import Phrase

BAD_TOKEN = Phrase(
    "The Matrix server rejected the bot's token. Sign in again in the web page's Settings, "
    "or with `claw channel add matrix`.",
    "Matrix 服务器不接受这个机器人的令牌。请在“设置”的聊天账号里重新登录。",
)
BAD_PASSWORD = Phrase(
    "The Matrix server accepts that neither as this bot's password nor as its access token. Check both "
    "entries. A server with single sign-on needs an access token.",
    "Matrix 服务器不接受这个密码或访问令牌，请核对机器人的 ID 和密码。使用单点登录的服务器需要填写访问令牌。",
)
ANOTHER_USER = Phrase(
    "This token belongs to another Matrix account. Give the id and the token of the bot's own.",
    "这个令牌属于另一个 Matrix 账号。请填写机器人自己的 ID 和令牌。",
)
HAS_DEVICE_KEYS = Phrase(
    "The bot's account is signed in to an app that encrypts, so Element will encrypt new chats with it. "
    "Sign the bot out of that app, or use the unencrypted room that the bot invites you to.",
    "机器人的账号登录了支持加密的应用，因此 Element 会加密与它的新私聊。"
    "请在那个应用里退出机器人的账号，或使用机器人邀请你加入的未加密房间。",
)
ROOM_IS_ENCRYPTED = Phrase(
    "This room is encrypted, so I cannot read or answer here. Please write to me in our unencrypted "
    "private room, and accept my invitation if you have one. Server operators can read that room.",
    "这个房间已加密，我无法在这里读取或回复消息。请到我们未加密的私聊房间给我发消息；如果收到我的邀请，请先接受。"
    "服务器的管理员可以看到那个房间的内容。",
)
