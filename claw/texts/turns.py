"""Queueing, stopping and endings."""

from claw.texts.phrase import Phrase


class TurnsTexts:
    # A failing store
    CANNOT_RECORD = Phrase(
        "I cannot record messages: my disk is full or read-only, or my store is damaged. Run `claw status` "
        "on my machine. This message and later ones, even /stop, wait until that is mended.",
        "我无法记录消息：磁盘已满或只读，或存储文件已损坏。请在我所在的电脑上运行 `claw status`。"
        "这条及之后的消息（包括 /stop）会等到恢复后再处理。",
    )
    STOPPING_UNRECORDED = Phrase(
        "Stopping. I can confirm it only once my disk or store is mended: run `claw status` on my machine.",
        "正在停止。磁盘或存储恢复后才能确认：请在我所在的电脑上运行 `claw status`。",
    )

    # Queueing
    QUEUED = Phrase("Queued, with {ahead} ahead in this chat.", "已排队，本会话前面还有 {ahead} 条。")
    WAITING_FOR_SLOT = Phrase(
        "Queued: the agent is busy with other chats. This is number {place} in line.",
        "已排队：智能体正在处理其他会话，这条排在第 {place} 位。",
    )
    QUEUE_FULL = Phrase(
        "Not run: this chat's queue is full (limit {limit}). Send it again later, or clear it with /stop.",
        "未执行：本会话的队列已满（上限 {limit} 条）。请稍后重发，或用 /stop 清空队列。",
    )
    EMPTY = Phrase(
        "That message is empty. Send me a task, or /help.", "这条消息是空的。请发任务，或发送 /help。"
    )
    UNSUPPORTED = Phrase(
        "I cannot read that kind of message. Please send it as text.",
        "我无法读取这种消息，请改用文字发送。",
    )

    # Endings
    NO_ANSWER = Phrase(
        "Done. The agent finished without saying anything.", "已完成，智能体没有给出文字回复。"
    )
    REFUSED_BY_IM = Phrase(
        "The chat service refused one of my messages (code {code}). Ask me to put it differently.",
        "聊天服务拒绝了我的一条消息（错误码 {code}）。可以让我换个说法再发一次。",
    )
    REPLY_BROKEN = Phrase(
        "An error in claw kept me from sending one of my replies. Ask me to put it differently.",
        "claw 出错，有一条回复未能发出。可以让我换个说法再发一次。",
    )
    RESTARTED = Phrase(
        "claw was interrupted before it finished the following. Nothing will be run again by itself, "
        "so send again what you still need.",
        "claw 在完成以下消息前被中断。它们不会自动重新执行，仍然需要的请重新发送。",
    )
    SHUT_DOWN = Phrase(
        "claw is shutting down, and stopped the following. Send again what you still need once it is back.",
        "claw 正在关闭，已停止以下消息。恢复后，仍然需要的请重新发送。",
    )
    CRASHED = Phrase(
        "An error in claw itself ended the following; its log says where. Send again what you still need.",
        "claw 自身出错，以下消息已终止，详情见日志。仍然需要的请重新发送。",
    )
    WAS_RUNNING = Phrase(
        "- Sent {time}: it was running, and may have left half-made changes.",
        "- {time} 发送：当时正在执行，可能留下未完成的改动。",
    )
    WAS_WAITING = Phrase("- Sent {time}: it had not started.", "- {time} 发送：尚未开始。")

    # /stop
    STOPPED_TURN = Phrase(
        "Stopped the running turn and this chat's background commands. It may have left half-made changes.",
        "已停止当前任务及本会话的后台命令，可能留下未完成的改动。",
    )
    STOPPED_NOTHING = Phrase("No turn was running.", "没有正在执行的任务。")
    STOPPED_COMMANDS = Phrase(
        "Any background commands of this chat have ended.",
        "本会话的后台命令（如有）已结束。",
    )
    DISCARDED = Phrase("Queued messages discarded: {count}.", "已丢弃 {count} 条排队中的消息。")
    ALREADY_STOPPING = Phrase("Already stopping.", "正在停止中。")
