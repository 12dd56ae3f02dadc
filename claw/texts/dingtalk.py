"""What claw says about a DingTalk app's credentials, permissions and quotas."""

from claw.texts.phrase import Phrase

BAD_CREDENTIALS = Phrase(
    "DingTalk rejected the Client ID or the Client Secret. Copy both again from open-dev.dingtalk.com, and "
    "enter them in the web page's Settings, or with `claw channel add dingtalk --type`.",
    "钉钉不接受这个 Client ID 或 Client Secret。请到 open-dev.dingtalk.com 重新复制，"
    "在“设置”的聊天账号里重新填写。",
)
CANNOT_SEND = Phrase(
    "The DingTalk app lacks the permission qyapi_robot_sendmsg, which files and late replies need. Add it "
    "under Permissions at open-dev.dingtalk.com.",
    "钉钉应用缺少“企业内机器人发送消息”权限（qyapi_robot_sendmsg），收发文件和较晚的回复都需要它。"
    "请到 open-dev.dingtalk.com 的“权限管理”中开通。",
)
CANNOT_PREVIEW = Phrase(
    "Previews need the permissions Card.Instance.Write and Card.Streaming.Write. Add them under Permissions "
    "at open-dev.dingtalk.com, or set the account's `previews` to false.",
    "预览需要 Card.Instance.Write 和 Card.Streaming.Write 两项权限。"
    "请到 open-dev.dingtalk.com 的“权限管理”中开通，或把这个账号的 `previews` 设为 false。",
)
OUT_OF_CALLS = Phrase(
    "Your organization has used up this month's DingTalk API calls, which files, previews and late replies "
    "need. An admin can buy more at open-dev.dingtalk.com.",
    "你的组织本月的钉钉 API 调用量已用完，收发文件、预览和较晚的回复都需要它。"
    "管理员可以到 open-dev.dingtalk.com 增购。",
)
OUT_OF_MESSAGES = Phrase(
    "Your organization has used up this month's DingTalk robot messages, so DingTalk withholds what people "
    "write. An admin can buy more at open-dev.dingtalk.com.",
    "你的组织本月的钉钉机器人消息额度已用完，钉钉不再转发消息内容。管理员可以到 open-dev.dingtalk.com 增购。",
)
