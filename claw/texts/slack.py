"""What claw says about a Slack app's set-up and connection."""

from claw.texts.phrase import Phrase

HOW_TO_CREATE = Phrase(
    "Create the app from the link. Under Basic Information, generate an app-level token with the scope "
    "connections:write. Then install the app under Install App, which gives the bot token.",
    "打开链接创建应用。在 Basic Information 页面生成应用级令牌（App-Level Token），权限选 "
    "connections:write。再到 Install App 页面安装应用，得到机器人令牌。",
)
BAD_TOKEN = Phrase(
    "Slack rejected a token. Copy both again from api.slack.com/apps (the app-level token needs the scope "
    "connections:write), and enter them in the web page's Settings, or with `claw channel add slack`.",
    "Slack 不接受这个应用的令牌。请到 api.slack.com/apps 重新复制两个令牌（应用级令牌需要 "
    "connections:write 权限），在“设置”的聊天账号里重新填写。",
)
TWO_APPS = Phrase(
    "The two tokens belong to different Slack apps. Copy both from one app at api.slack.com/apps.",
    "这两个令牌属于不同的 Slack 应用。请到 api.slack.com/apps 从同一个应用复制这两个令牌。",
)
MISSING_SCOPES = Phrase(
    "The Slack app lacks these bot scopes: {scopes}. Add them under OAuth & Permissions, and reinstall it.",
    "Slack 应用缺少这些机器人权限：{scopes}。请在 OAuth & Permissions 页面添加，然后重新安装应用。",
)
SOCKET_MODE_OFF = Phrase(
    "Socket Mode is off for the Slack app. Turn it on at api.slack.com/apps, then restart claw.",
    "Slack 应用的 Socket Mode 已关闭。请到 api.slack.com/apps 开启，然后重启 claw。",
)
OTHER_CONNECTIONS = Phrase(
    "Slack has counted other connections to this app, which take some of its messages. "
    "Stop any other program that uses its tokens.",
    "这个 Slack 应用还有其他连接，它们会分走一部分消息。请停止其他使用这些令牌的程序。",
)
