"""What the bot says when an agent asks a question."""

from claw.texts.phrase import Phrase


class InquiryTexts:
    """The question, its outcomes, and the replies to an answer that does not count."""

    AGENT_ASKS = Phrase("{agent} asks:", "{agent} 想问：")
    SERVER_ASKS = Phrase("The MCP server {server} asks:", "MCP 服务器 {server} 想问：")
    QUESTION_IS_ABOVE = Phrase("What is your answer to the question above?", "请回答上面的问题。")
    YES = Phrase("Yes", "是")
    NO = Phrase("No", "否")
    SKIP = Phrase("Skip", "跳过")

    # How to answer
    REPLY_IN_WORDS = Phrase("Reply with your answer.", "请直接回复你的答案。")
    OR_REPLY_IN_WORDS = Phrase("You can also reply in your own words.", "也可以直接回复你自己的答案。")
    REPLY_WITH_OPTION = Phrase("Reply with an option's number.", "请回复选项的序号。")
    REPLY_WITH_SEVERAL = Phrase(
        "To choose several, reply with their numbers, such as `1 2`.",
        "如需多选，请回复多个序号，例如 `1 2`。",
    )
    REPLY_WITH_INTEGER = Phrase("Reply with a whole number.", "请回复一个整数。")
    REPLY_WITH_NUMBER = Phrase("Reply with a number.", "请回复一个数字。")
    REPLY_TO_SKIP = Phrase("`skip` leaves it to the agent.", "回复 `跳过` 则由智能体自行决定。")
    REPLY_IN_GROUP = Phrase("Mention me in your reply.", "回复时请 @ 我。")

    # How a question ended
    QUESTION_ANSWERED = Phrase("Answered.", "已回答。")
    QUESTION_CHOSEN = Phrase("Answered: {labels}", "已选择：{labels}")
    QUESTION_SKIPPED = Phrase("Skipped.", "已跳过。")
    QUESTION_TIMED_OUT = Phrase(
        "Nobody answered in time, and I told the agent so.", "没有及时收到回答，我已告知智能体。"
    )
    QUESTION_WITHDRAWN = Phrase("The agent is no longer waiting for an answer.", "智能体已不再等待回答。")
    QUESTION_RESTARTED = Phrase(
        "The agent's question is closed, because claw restarted.", "claw 重启了，智能体的提问已关闭。"
    )
    SECRET_REFUSED = Phrase(
        "The agent asked for a password or another secret. I refused, because a chat is not a safe place "
        "for one. Set it on claw's machine instead.",
        "智能体想索取密码或其他机密信息。聊天不适合传递这类信息，我已拒绝。请直接在 claw 所在的电脑上设置。",
    )

    # Why an answer did not count
    NO_OPEN_QUESTION = Phrase(
        "That question is not waiting for an answer. To tell the agent anyway, send an ordinary message.",
        "这个问题已不在等待回答。如果仍想告诉智能体，请直接发一条普通消息。",
    )
    NOT_YOUR_QUESTION = Phrase(
        "Only the person who sent the task can answer that.", "只有发起任务的人可以回答这个问题。"
    )
    NOT_AN_ANSWER = Phrase("That does not answer the question.", "这个回答不符合问题的要求。")
    ANSWER_AGAIN = Phrase(
        "The agent is still waiting, so send your answer again.", "智能体仍在等待，请重新发送你的回答。"
    )
    NUMBER_OR_LABEL = Phrase(
        "That is the number of one option and the text of another. Send `#{number}` or `#{other}`.",
        "这既是一个选项的序号，又是另一个选项的内容。请发送 `#{number}` 或 `#{other}`。",
    )
    QUESTION_STILL_OPEN = Phrase(
        "This message will run after the current task. The agent is still waiting for an answer to its "
        "question: reply with text or voice, and no files.",
        "这条消息将在当前任务结束后执行。智能体仍在等你回答它的问题，请用文字或语音回复，不要附带文件。",
    )

    # For /status
    WAITS_FOR = Phrase("Waiting for", "正在等待")
    AN_ANSWER_TO = Phrase("an answer to {question}, until {time}", "对 {question} 的回答，等到 {time}")
    AN_APPROVAL = Phrase("approval of a step, until {time}", "对一个步骤的审批，等到 {time}")
    AN_APPROVAL_OF = Phrase("approval of {subject}, until {time}", "对 {subject} 的审批，等到 {time}")
