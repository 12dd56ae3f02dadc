"""Asking for consent."""

from claw.texts.phrase import Phrase


class ApprovalsTexts:
    ASK_COMMAND = Phrase(
        "The agent asks to run this command, which may leave the sandbox:",
        "智能体请求执行以下命令，它可能在沙箱之外运行：",
    )
    ASK_FILE = Phrase("The agent asks to make this change:", "智能体请求做以下修改：")
    ASK_TOOL = Phrase("The agent asks to use this tool:", "智能体请求使用以下工具：")
    IN_FOLDER = Phrase("In the folder:", "所在目录：")
    ITS_REASON = Phrase("Its own reason, which nobody has checked:", "它给出的理由（未经核实）：")
    ON_BEHALF = Phrase(
        "The task came from {sender}, in the chat {chat}.", "任务来自 {sender}，会话为 {chat}。"
    )
    HOW_TO_ANSWER = Phrase(
        "`/allow {id}` allows it once, `/allow {id} thread` for this thread, and `/deny {id}` denies it. "
        "So do five minutes without an answer.",
        "`/allow {id}` 允许一次，`/allow {id} thread` 在本线程内允许，`/deny {id}` 拒绝。"
        "五分钟未答复视为拒绝。",
    )
    REQUEST = Phrase("Request {id}:", "请求 {id}：")
    SEE_ABOVE = Phrase("Allow request {id}, shown in full above?", "是否允许上面完整列出的请求 {id}？")
    ALLOW_ONCE = Phrase("Allow once", "允许一次")
    ALLOW_THREAD = Phrase("Allow for this thread", "本线程内允许")
    DENY = Phrase("Deny", "拒绝")
    WAITS_FOR_OWNER = Phrase(
        "The agent needs consent for a step. I have asked the owner, and wait up to five minutes.",
        "智能体有一步需要授权。已询问所有者，最多等待五分钟。",
    )

    OUTCOME_ONCE = Phrase("Allowed once.", "已允许一次。")
    OUTCOME_THREAD = Phrase("Allowed for this thread.", "已在本线程内允许。")
    OUTCOME_DENY = Phrase("Denied.", "已拒绝。")
    OUTCOME_TIMED_OUT = Phrase("Denied: no answer came in five minutes.", "已拒绝：五分钟内未收到答复。")
    OUTCOME_WITHDRAWN = Phrase("Denied: the agent no longer waits for it.", "已拒绝：智能体已不再等待。")
    OUTCOME_RESTARTED = Phrase("Denied: claw was restarted.", "已拒绝：claw 已重启。")

    CANNOT_SHOW = Phrase(
        "I denied a request of the agent's that was empty or too long to show whole. Ask for smaller steps.",
        "智能体的一个请求为空或过长，无法完整显示，已拒绝。可以让它分成小步来做。",
    )
    TOO_MANY_QUESTIONS = Phrase(
        "I denied a request of the agent's, because too many are open. Answer those first.",
        "待答复的请求过多，已拒绝智能体的一个新请求。请先答复之前的。",
    )
    NO_OWNER = Phrase(
        "I denied a request of the agent's: this account has no owner to ask. Name one first in `allowFrom`.",
        "本账号没有可询问的所有者，已拒绝智能体的请求。请把所有者写在 `allowFrom` 的第一位。",
    )

    ANSWER_NOT_OWNER = Phrase("Only this account's owner can answer that.", "只有本账号的所有者可以答复。")
    ANSWER_NOT_OPEN = Phrase(
        "Nothing changed: no such request is waiting for an answer.", "未更改：没有这样一个待答复的请求。"
    )
    ANSWER_UNCLEAR = Phrase(
        "Nothing changed: I cannot be sure which request you mean. Add its id, as the request shows it.",
        "未更改：无法确定你指的是哪个请求。请按请求中所示加上它的编号。",
    )
    ANSWER_USAGE = Phrase(
        "Nothing changed. Send `/allow <id>`, `/allow <id> thread` or `/deny <id>`.",
        "未更改。请发送 `/allow <编号>`、`/allow <编号> thread` 或 `/deny <编号>`。",
    )
    AN_ID = Phrase("<id>", "<编号>")
    HELP_ALLOW = Phrase("allow what the agent asks for", "允许智能体的请求")
    HELP_DENY = Phrase("deny what the agent asks for", "拒绝智能体的请求")
