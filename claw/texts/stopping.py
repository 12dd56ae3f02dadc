"""What the bot says about /stop, and about commands that outlive their task."""

from claw.texts.phrase import Phrase


class StoppingTexts:
    """Stopping, and background commands."""

    STOPPED_TURN = Phrase("Stopped the task.", "已停止当前任务。")
    STOPPED_TURN_UNSAVED = Phrase(
        "Stopped the task. It may be half done.", "已停止当前任务。它可能只完成了一部分。"
    )
    STOPPED_COMMAND = Phrase("Stopped the command.", "已停止当前命令。")
    STOPPED_NOTHING = Phrase("No task was running.", "没有正在执行的任务。")
    STOPPING_IN_TOPICS = Phrase(
        "I am stopping your tasks in this chat's threads, and will confirm in each.",
        "正在停止你在各条回复串里的任务，停止后会分别在那里告知。",
    )
    STOPPED_COMMANDS = Phrase("Background commands ended: {commands}.", "已结束后台命令：{commands}。")
    COMMANDS_SURVIVED = Phrase(
        "I could not end {commands}. Send /stop again, or end it on claw's machine.",
        "未能结束 {commands}。请再发送一次 /stop，或在 claw 所在的电脑上结束它。",
    )
    NO_COMMANDS_LEFT = Phrase("Nothing runs in the background.", "后台没有正在运行的命令。")
    DISCARDED = Phrase("Queued messages discarded: {count}.", "已丢弃 {count} 条排队中的消息。")
    ALREADY_STOPPING = Phrase("Already stopping.", "正在停止中。")
    SAID_BEFORE_STOP = Phrase("Before it was stopped, the agent said:", "停止之前，智能体说：")

    # In /status
    IN_BACKGROUND = Phrase("In the background", "后台命令")
    COMMAND_AGE = Phrase("{name} ({minutes} min)", "{name}（{minutes} 分钟）")
    AND_MORE_COMMANDS = Phrase("{shown} and {count} more", "{shown}，另有 {count} 条")

    # Without a /stop. `why` is the phrase that is named after a `CommandsEnded.why`.
    COMMANDS_WERE_ENDED = Phrase(
        "I ended the background command {commands}, because {why}. Ask for it again if you still need it.",
        "后台命令 {commands} 已被结束，因为{why}。如果仍然需要，请让我重新启动。",
    )
    BECAUSE_TOO_OLD = Phrase("it had run for twelve hours", "它已运行了十二小时")
    BECAUSE_TOO_MANY = Phrase("too many threads had background commands", "有后台命令的线程太多")
    BECAUSE_TURN_STOPPED = Phrase("a task in its thread was cut short", "它所在线程的任务被中断了")
    BECAUSE_AGENT_CLOSED = Phrase("its agent had to be closed", "它的智能体需要关闭")
    BECAUSE_AGENT_DIED = Phrase("its agent quit unexpectedly", "它的智能体意外退出了")
    BECAUSE_SHUTDOWN = Phrase("claw is shutting down", "claw 正在关闭")
    COMMANDS_LOST = Phrase(
        "claw quit unexpectedly, which ends its background commands. This chat had some. "
        "Ask for them again if you still need them.",
        "claw 曾意外退出，后台命令会随之结束。本会话当时有后台命令在运行，如果仍然需要，请让我重新启动。",
    )
