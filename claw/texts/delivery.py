"""What the bot says about its own replies."""

from claw.texts.phrase import Phrase


class DeliveryTexts:
    """Replies that are very long, are held, or could not be sent as they were."""

    WHOLE_IN_FILE = Phrase(
        "**This reply is long, so the whole of it is in the file** `{name}`. Here is how it ends:",
        "**这条回复很长，完整内容在文件** `{name}` **中**。以下是它的结尾：",
    )
    WHOLE_FOLLOWS = Phrase(
        "I could not send the file, so the whole reply follows in messages. Send /stop to pause them.",
        "文件未能发出，下面改用多条消息发送完整回复。发送 /stop 可暂停。",
    )
    FLOOD_PAUSED = Phrase(
        "I stopped sending the remaining messages. Send /more within a day to get the rest.",
        "已暂停发送剩余的消息。一天之内发送 /more 可接收其余内容。",
    )
    NOTHING_MORE = Phrase(
        "There is nothing more to send. What /stop pauses is kept for a day.",
        "没有可继续发送的内容。被 /stop 暂停的消息只保留一天。",
    )

    WRITE_FOR_MORE = Phrase(
        "**I may send nothing more here until you write.** Send any word to collect what follows.",
        "**在你再次发消息之前，我无法继续发送。** 随便回一个字，即可接收后续内容。",
    )
    WINDOW_CLOSING = Phrase(
        "The task is still running, but the time in which I may reply here is nearly over. "
        "Send any word, now or later, to collect the result.",
        "任务还在运行，但我能在这里回复的时限快到了。现在或稍后随便回一个字，即可接收结果。",
    )
    HELD_SINCE = Phrase("(Held since {time})", "（{time} 起暂存的消息）")
    # It can arrive after a later message, which must not be taken for the one to send again.
    ONLY_COLLECTED = Phrase(
        "Your one-word message only collected my replies. If it was meant for the agent, send it again.",
        "你发的那条简短消息只用来接收回复，没有交给智能体。如果是想发给它的，请再发一次。",
    )
    TOO_MANY_HELD = Phrase(
        "{limit} replies were held for you, so I skipped the scheduled and automatic tasks that came next.",
        "为你暂存的回复达到了 {limit} 条，所以之后的定时任务和自动任务被跳过了。",
    )
    RESULTS_MAY_BE_HELD = Phrase(
        "I may reply here for only {hours} hours after your last message. "
        "A later result is held until you write again.",
        "在这里，我只能在你上一条消息之后的 {hours} 小时内回复。更晚的结果会暂存，等你再发消息时送达。",
    )

    REFUSED_BY_IM = Phrase(
        "The chat service refused one of my messages (code {code}). Ask me to put it differently.",
        "聊天服务拒绝了我的一条消息（错误码 {code}）。可以让我换个说法再发一次。",
    )
    REPLY_BROKEN = Phrase(
        "An error in claw kept me from sending one of my replies. Ask me to put it differently.",
        "claw 出错，有一条回复未能发出。可以让我换个说法再发一次。",
    )
    REPLY_LOST = Phrase(
        "A reply could not be sent. See `claw logs`.", "有一条回复未能发送，请查看 `claw logs`。"
    )
