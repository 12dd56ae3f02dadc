"""Which agent takes a message."""

from claw.texts.phrase import Phrase


class RoutingTexts:
    ROUTE = Phrase("Route", "路由")
    CODER = Phrase("Coder", "编程工具")
    AGENT = Phrase("Agent", "智能体")
    NOT_SET = Phrase("not set", "未设置")
    FROM_CHAT = Phrase("`{value}` (set in this chat)", "`{value}`（本会话设置）")
    FROM_ACCOUNT = Phrase("`{value}` (from the account)", "`{value}`（账号设置）")
    FROM_DEFAULT = Phrase("`{value}` (default)", "`{value}`（默认）")
    UNAVAILABLE = Phrase(", unknown or disabled now", "，现已不存在或未启用")
    FALLS_BACK = Phrase(
        ", has no native sessions, so it gets recent history instead",
        "，不支持原生会话，改为附带最近的历史消息",
    )
    PROFILES_FILE = Phrase("Profiles file", "工具配置文件")
    PROFILES_BROKEN = Phrase(
        "The profiles file is broken; its last good version, if any, stays in force. {trouble}",
        "工具配置文件有误，继续使用上一个正确的版本（如有）。{trouble}",
    )
    ROUTE_USAGE = Phrase(
        "Send `/route ai` for the main agent, `/route direct` for the coder, or `/route default`.",
        "发送 `/route ai` 交给主智能体，`/route direct` 直接交给编程工具，或 `/route default` 恢复默认。",
    )
    CODER_USAGE = Phrase(
        "Send `/coder <name>` or `/coder default`. Enabled: {names}.",
        "请发送 `/coder <名称>` 或 `/coder default`。已启用：{names}。",
    )
    NONE_ENABLED = Phrase(
        "No profile is enabled: run `claw agents add` on claw's machine.",
        "没有已启用的配置：请在 claw 所在的电脑上运行 `claw agents add`。",
    )
    NO_SUCH_ROUTE = Phrase("Nothing changed: there is no such route.", "未更改：没有这种路由。")
    NO_SUCH_CODER = Phrase(
        "Nothing changed: that profile is unknown or disabled.", "未更改：该配置不存在或未启用。"
    )
    NEEDS_CODER = Phrase(
        "The direct route needs a coder: choose one with /coder, or send `/route ai`.",
        "直连路由需要编程工具：请用 /coder 选择，或发送 `/route ai`。",
    )
    STILL_AI = Phrase(
        "Messages go to the main agent. `/route direct` sends them straight to the coder.",
        "消息仍交给主智能体。发送 `/route direct` 可直接交给编程工具。",
    )
    OTHERS_THREAD = Phrase(
        "It belongs to {agent}, and goes on once /route or /coder sends messages there.",
        "它属于 {agent}，用 /route 或 /coder 切换过去后即可继续。",
    )
    A_NAME = Phrase("<name>", "<名称>")
    A_ROUTE = Phrase("ai|direct|default", "ai|direct|default")
    HELP_ROUTE = Phrase(
        "send messages to the main agent, or straight to the coder", "把消息交给主智能体，或直接交给编程工具"
    )
    HELP_CODER = Phrase("choose this chat's coding agent", "选择本会话的编程工具")
