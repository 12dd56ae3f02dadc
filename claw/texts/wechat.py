"""What claw says about a WeChat bot's set-up and its connection."""

from claw.texts.phrase import Phrase

STALE_TOKEN = Phrase(
    "WeChat does not accept this bot's token. It is wrong or has expired, or a scan for another program has "
    "replaced it. Scan again in the web page's Settings, or with `claw channel add wechat`.",
    "微信不接受这个机器人的令牌：令牌有误、已过期，或者你为别的程序扫过码。"
    "请到“设置”的聊天账号里重新扫码，或运行 `claw channel add wechat`。",
)
REFUSED = Phrase(
    "WeChat answered with error {code}. If that goes on, it may want a newer client. Update claw, or set "
    "`channels.{account}.clientVersion` to the latest version of Tencent's openclaw-weixin plugin. "
    "If neither helps, scan again.",
    "微信返回了错误 {code}。如果一直这样，可能是客户端版本太旧。请升级 claw，"
    "或把 `channels.{account}.clientVersion` 设为腾讯 openclaw-weixin 插件的最新版本号。仍然不行就重新扫码。",
)
UNAVAILABLE = Phrase(
    "WeChat's server answered with error {code}. claw keeps trying.",
    "微信服务器返回了错误 {code}，claw 会自动重试。",
)
NOT_CONFIRMED = Phrase(
    "WeChat has never confirmed a reply of this bot's. If none arrives, Tencent has probably restricted the "
    "account.",
    "微信从未确认过这个机器人的回复。如果一条也收不到，多半是账号被腾讯限制了。",
)
NOT_DELIVERED = Phrase(
    "WeChat accepts the bot's messages but does not deliver them, as when Tencent restricts an account. "
    "Replies are held, and each message to the bot tries them again.",
    "机器人的消息发出后没有送达，账号可能被腾讯限制了。回复已暂存，每次给机器人发消息都会重试。",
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
