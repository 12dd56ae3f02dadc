"""What claw says about a WeChat bot's set-up and its connection."""

from claw.texts.phrase import Phrase

STALE_TOKEN = Phrase(
    "WeChat does not accept this bot's token, as happens after a scan for another program. Scan again in the "
    "web page's Settings, or with `claw channel add wechat`.",
    "微信不接受这个机器人的令牌，在别的程序里扫过码就会这样。"
    "请到“设置”的聊天账号里重新扫码，或运行 `claw channel add wechat`。",
)
REFUSED = Phrase(
    "WeChat answered with error {code}. If that goes on, it may want a newer client. Update claw, or set "
    "`channels.{account}.clientVersion` to the latest version of Tencent's openclaw-weixin plugin.",
    "微信返回了错误 {code}。如果一直这样，可能是微信要求更新的客户端。请升级 claw，"
    "或把 `channels.{account}.clientVersion` 设为腾讯 openclaw-weixin 插件的最新版本号。",
)
NOT_DELIVERED = Phrase(
    "WeChat accepts the bot's messages but does not deliver them, as when Tencent restricts an account. "
    "Replies are held, and each message to the bot tries them again.",
    "微信收下了机器人的消息，却没有送达，账号被腾讯限制时就会这样。回复已暂存，每次给机器人发消息都会重试。",
)
WRONG_DIGITS = Phrase(
    "The number was wrong too many times. Wait a few minutes, and scan again.",
    "数字输错的次数太多。请过几分钟再重新扫码。",
)
ALREADY_BOUND = Phrase(
    "WeChat says that this account already has a bot, and gave no token. Remove the ClawBot in WeChat, and "
    "scan again.",
    "微信提示这个账号已绑定机器人，没有给出令牌。请先在微信里解除 ClawBot 的绑定，再重新扫码。",
)
