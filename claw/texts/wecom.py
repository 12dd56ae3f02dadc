"""What claw says about a WeCom bot's connection, and in a preview that it cannot delete."""

from claw.texts.phrase import Phrase

BAD_CREDENTIALS = Phrase(
    "WeCom rejected the Bot ID or the Secret. Check that the bot is in API mode with a long connection. Then "
    "enter both again in the web page's Settings, or with `claw channel add wecom`.",
    "企业微信不接受这个 Bot ID 或 Secret。请确认机器人是 API 模式并使用长连接，"
    "再到“设置”的聊天账号里重新填写。",
)
EVICTED = Phrase(
    "Another program has connected as this WeCom bot, and WeCom allows only one. Stop that program or give "
    "it a bot of its own, then restart claw.",
    "另一个程序连接了这个企业微信机器人，而企业微信只允许一个连接。"
    "请停止那个程序，或为它另建一个机器人，然后重启 claw。",
)
SEE_BELOW = Phrase("See below.", "见下方消息。")
STILL_WORKING = Phrase("Still working. The answer will follow.", "仍在处理，完成后会另发消息。")
