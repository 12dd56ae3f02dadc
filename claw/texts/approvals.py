"""What the bot says when an agent needs consent."""

from claw.texts.phrase import Phrase


class ApprovalTexts:
    """The question, its outcomes, and the replies to `/allow` and `/deny`."""

    ASK_COMMAND = Phrase(
        "Run this command? It may run outside the sandbox.", "要执行这条命令吗？它可能在沙箱之外运行。"
    )
    ASK_COMMAND_IN_SANDBOX = Phrase(
        "Run this command? It stays in the sandbox.", "要执行这条命令吗？它只在沙箱内运行。"
    )
    ASK_COMMAND_OFFLINE = Phrase(
        "Run this command? It stays in the sandbox, so it has no network.",
        "要执行这条命令吗？它只在沙箱内运行，不能联网。",
    )
    ASK_COMMAND_NO_COMMIT = Phrase(
        "Run this command? It stays in the sandbox, so it cannot commit.",
        "要执行这条命令吗？它只在沙箱内运行，不能提交。",
    )
    ASK_COMMAND_OFFLINE_NO_COMMIT = Phrase(
        "Run this command? It stays in the sandbox, so it has no network and cannot commit.",
        "要执行这条命令吗？它只在沙箱内运行，不能联网，也不能提交。",
    )
    ASK_FILE = Phrase("Make this change?", "要做这项修改吗？")
    ASK_TOOL = Phrase("Use this tool?", "要使用这个工具吗？")
    IN_FOLDER = Phrase("In the folder:", "所在目录：")
    ITS_REASON = Phrase("The agent's reason (not checked):", "智能体给出的理由（未经核实）：")
    HOW_TO_ANSWER = Phrase(
        "Send `/allow {id}` to allow it once, `/allow {id} thread` to allow it for this thread, or `/deny "
        "{id}`.",
        "发送 `/allow {id}` 允许一次，`/allow {id} thread` 在本线程内允许，或 `/deny {id}` 拒绝。",
    )
    REQUEST = Phrase("Request {id}:", "请求 {id}：")
    SEE_ABOVE = Phrase("Allow request {id}, shown in full above?", "是否允许上面完整列出的请求 {id}？")
    ALLOW_ONCE = Phrase("Allow once", "允许一次")
    ALLOW_THREAD = Phrase("Allow for this thread", "本线程内允许")
    DENY = Phrase("Deny", "拒绝")
    WAITS_FOR_OWNER = Phrase(
        "The next step needs the owner's approval. I have asked for it.",
        "下一步需要所有者同意。我已发出询问。",
    )

    WAITS_FOR_APPROVER = Phrase(
        "The next step needs approval. I have asked those who can give it.",
        "下一步需要审批。我已询问有权审批的人。",
    )

    # Whose task it is
    ON_BEHALF = Phrase(
        "The task came from {sender}, {role}, in {chat}.", "任务来自 {sender}（{role}），发自{chat}。"
    )
    IS_OWNER = Phrase("who is the owner", "所有者")
    IS_APPROVER = Phrase("who is an approver", "审批人")
    IS_NOT_OWNER = Phrase("who is not the owner", "不是所有者")
    IS_NEITHER = Phrase("who is not the owner or an approver", "不是所有者或审批人")
    A_PRIVATE_CHAT = Phrase("a private chat", "私聊")
    THE_GROUP = Phrase("the group {title}", "群聊 {title}")
    THE_ROOM = Phrase("the room {title}", "聊天室 {title}")
    THE_TOPIC = Phrase("the topic {title} of {group}", "{group} 的话题 {title}")
    A_TOPIC_OF = Phrase("a topic of {group}", "{group} 的一个话题")

    # How a question ended
    ANSWERED_BY_OWNER = Phrase("{outcome} The owner, {name}, answered.", "{outcome}由所有者 {name} 答复。")
    ANSWERED_BY_APPROVER = Phrase(
        "{outcome} An approver, {name}, answered.", "{outcome}由审批人 {name} 答复。"
    )
    OUTCOME_ONCE = Phrase("Allowed once.", "已允许一次。")
    OUTCOME_THREAD = Phrase("Allowed for this thread.", "已在本线程内允许。")
    OUTCOME_DENY = Phrase("Denied.", "已拒绝。")
    OUTCOME_TIMED_OUT = Phrase(
        "Nobody answered in time, so the step was not taken.", "没有及时收到答复，这一步未执行。"
    )
    OUTCOME_WITHDRAWN = Phrase(
        "Denied, because the agent is no longer waiting.", "智能体已不再等待，已拒绝。"
    )
    OUTCOME_RESTARTED = Phrase("Denied, because claw restarted.", "claw 重启了，已拒绝。")

    # Why nobody was asked
    CANNOT_SHOW = Phrase(
        "I denied a request because it was empty or too long to show. Ask the agent to take smaller steps.",
        "有一个请求为空或太长，无法完整显示，已拒绝。可以让智能体分成小步来做。",
    )
    TOO_MANY_QUESTIONS = Phrase(
        "I denied a request because too many are waiting for an answer. Answer those first.",
        "等待答复的请求太多，已拒绝一个新请求。请先答复之前的。",
    )
    NO_OWNER = Phrase(
        "I denied a request because this bot has no owner to ask. Put the owner's id first in `allowFrom`, "
        "or list someone in `approvers`.",
        "这个机器人没有可询问的所有者，已拒绝一个请求。请把所有者的 ID 写在 `allowFrom` 的第一位，"
        "或在 `approvers` 中列出审批人。",
    )

    # Why an answer did not count
    ANSWER_NOT_OWNER = Phrase("Only the bot's owner can answer that.", "只有机器人的所有者可以答复。")
    ANSWER_NOT_APPROVER = Phrase(
        "Only the bot's owner or an approver can answer that.", "只有机器人的所有者或审批人可以答复。"
    )
    ONLY_AN_APPROVER = Phrase(
        "You are an approver: I will send you requests here, to allow or deny. To give me tasks too, ask the "
        "owner for a code from `claw pair {account}`, and send it as `/pair <code>`.",
        "你是审批人：我会把请求发到这里，由你允许或拒绝。如果还想给我布置任务，请向所有者索取 "
        "`claw pair {account}` 生成的配对码，然后发送 `/pair <配对码>`。",
    )
    ANSWER_NOT_OPEN = Phrase(
        "That request is not waiting for an answer, so nothing changed.",
        "这个请求不在等待答复，没有做任何更改。",
    )
    ANSWER_UNCLEAR = Phrase(
        "I cannot tell which request you mean. Use the button or the full command that came with it.",
        "无法确定你指的是哪个请求。请使用该请求附带的按钮或完整命令。",
    )
    ANSWER_USAGE = Phrase(
        "Nothing changed. Send `/allow <id>`, `/allow <id> thread` or `/deny <id>`.",
        "未更改。请发送 `/allow <编号>`、`/allow <编号> thread` 或 `/deny <编号>`。",
    )
