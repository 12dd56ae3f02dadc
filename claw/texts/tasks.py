"""What the bot says about a task, from the gate to its end."""

from claw.texts.phrase import Phrase


class TaskTexts:
    """Pairing, progress and endings."""

    # Who gets in
    STRANGER = Phrase(
        "This bot is private. "
        "If it is yours, run `claw pair {account}` on its machine and send me `/pair <code>`.",
        "这是私人机器人。如果它是你的，请在它所在的电脑上运行 `claw pair {account}`，"
        "再给我发送 `/pair <配对码>`。",
    )
    PAIRED = Phrase("Paired. Send me a task, or /help.", "配对成功。现在可以给我发任务，或发送 /help。")
    ALREADY_PAIRED = Phrase(
        "You already have access. Send me a task, or /help.", "你已有权限。请发任务，或发送 /help。"
    )
    WRONG_CODE = Phrase(
        "That code does not work. It may be mistyped, used, expired or meant for another bot. "
        "Run `claw pair {account}` to get a new one.",
        "这个配对码无效，可能是输错了、已用过、已过期，或属于其他机器人。"
        "请运行 `claw pair {account}` 获取新的配对码。",
    )
    NO_MORE_GUESSES = Phrase(
        "Too many wrong codes. Run `claw pair {account}` to get a new one, or wait an hour.",
        "输错次数过多。请运行 `claw pair {account}` 获取新的配对码，或一小时后再试。",
    )
    REVOKED = Phrase(
        "Not run. The sender lost access while this message was waiting.",
        "未执行。这条消息排队期间，发送者的权限已被撤销。",
    )
    EMPTY = Phrase(
        "That message is empty. Send me a task, or /help.", "这条消息是空的。请发任务，或发送 /help。"
    )
    UNSUPPORTED = Phrase(
        "I cannot read that kind of message. Please send it as text.", "我无法读取这种消息，请改用文字发送。"
    )
    STALE_BUTTON = Phrase("That button no longer works.", "这个按钮已失效。")

    # While the store fails
    CANNOT_RECORD = Phrase(
        "I cannot save messages right now. The disk may be full, or my database may be damaged. "
        "Run `claw status` on my machine to see why. Until it is fixed, all messages wait, even /stop.",
        "我现在无法保存消息，可能是磁盘已满或数据库损坏。请在我所在的电脑上运行 `claw status` 查看原因。"
        "修复之前，所有消息（包括 /stop）都会等待。",
    )
    STOPPING_UNRECORDED = Phrase(
        "Stopping. I cannot save anything right now, so I will confirm later. "
        "Run `claw status` on my machine to see why.",
        "正在停止。我现在无法保存数据，稍后再确认。请在我所在的电脑上运行 `claw status` 查看原因。",
    )

    # Forwards
    TOO_MANY_FORWARDS = Phrase(
        "A task takes up to {limit} forwarded messages, and {pending} are already waiting. "
        "Forward fewer, or discard the waiting ones with /stop.",
        "每个任务最多 {limit} 条转发消息，现已暂存 {pending} 条。请少转发一些，或用 /stop 丢弃暂存的消息。",
    )
    FORWARDS_DROPPED = Phrase("Waiting forwards discarded: {count}.", "已丢弃 {count} 条暂存的转发消息。")

    # Working
    TODO_IN_PROGRESS = Phrase("To-do {number} of {count}: {item}", "待办第 {number}/{count} 项：{item}")
    STILL_WORKING = Phrase(
        "Still working (steps so far: {steps}). "
        "Send `/steer <text>` to add to this task, or /stop to end it.",
        "仍在处理（已执行 {steps} 步）。发送 `/steer <内容>` 可补充要求，发送 /stop 可停止。",
    )
    GONE_QUIET = Phrase(
        "The agent has shown nothing for a minute. It may be thinking, or waiting for its model. "
        "I will keep waiting, unless you send /stop.",
        "智能体已有一分钟没有动静，可能在思考，也可能在等待模型。我会继续等待，发送 /stop 可停止。",
    )
    RETRYING = Phrase(
        "The model cannot be reached{detail}. The agent keeps trying, "
        "and I will give up after {minutes} min. Send /stop to end the task now.",
        "暂时无法连接模型{detail}。智能体正在重试，最多等待 {minutes} 分钟。发送 /stop 可立即停止。",
    )
    STEER_USAGE = Phrase("Say what to add: `/steer <text>`.", "请写上要补充的内容：`/steer <内容>`。")
    STEERED = Phrase("Added to the running task.", "已补充到正在执行的任务。")
    STEER_UNSURE = Phrase(
        "I cannot tell whether the agent got this. If its answer leaves it out, send it again.",
        "无法确定智能体是否收到了这条补充。如果回答中没有体现，请重新发送。",
    )

    # Endings
    NOT_RUN = Phrase("Not run. {why}", "未执行。{why}")
    NO_ANSWER = Phrase(
        "Done. The agent finished without saying anything.", "已完成，智能体没有给出文字回复。"
    )
    LATE_MESSAGE = Phrase("After it finished, the agent added:", "任务结束后，智能体补充道：")
