"""What claw says about a Discord bot's set-up and connection. Only Discord's link imports this."""

from claw.texts.phrase import Phrase

BAD_TOKEN = Phrase(
    "Discord rejected the bot's token. Press Reset Token on the application's Bot page, "
    "and enter the new one in the web page's Settings, or with `claw channel add discord`.",
    "Discord 不接受这个机器人的令牌。请在应用的 Bot 页面点击 Reset Token，在“设置”的聊天账号里重新填写。",
)
REFUSED_FOR_GOOD = Phrase(
    "Discord will not take this connection (code {code}). "
    "Update claw, or give it a bot of its own that is in few servers.",
    "Discord 拒绝了这个连接（错误码 {code}）。请更新 claw，或为它单独创建一个只加入少量服务器的机器人。",
)
NO_CONTENT = Phrase(
    "The Message Content intent is off, so in a server the bot can read only messages that mention it. "
    "Turn it on at the application's Bot page, and restart claw.",
    "Message Content Intent 未开启，机器人在服务器里只能读到提及它的消息。"
    "请在应用的 Bot 页面开启，然后重启 claw。",
)
HAS_ENDPOINT = Phrase(
    "Presses of the bot's buttons go to another program. "
    "Clear the Interactions Endpoint URL on the application's General Information page.",
    "按钮的点击会发给别的程序。请在应用的 General Information 页面清空 Interactions Endpoint URL。",
)
NEEDS_CODE_GRANT = Phrase(
    "The invitation link cannot work. Turn off Requires OAuth2 Code Grant on the application's Bot page.",
    "邀请链接无法使用。请在应用的 Bot 页面关闭 Requires OAuth2 Code Grant。",
)
IN_NO_SERVER = Phrase(
    "The bot is in no server yet, so nobody can write to it. "
    "Add it to one of yours with the invitation link, which `claw pair` shows.",
    "机器人还没有加入任何服务器，没有人能给它发消息。请用配对时给出的邀请链接把它加入你的服务器。",
)
LACKS_PERMISSIONS = Phrase(
    'In the server "{server}", the bot lacks these permissions: {names}. Invite it again: {link}',
    "机器人在服务器“{server}”中缺少这些权限：{names}。请重新邀请它：{link}",
)
