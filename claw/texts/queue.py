"""What the bot says about messages that wait, that are corrected, or that did not run."""

from claw.texts.phrase import Phrase


class QueueTexts:
    """The queue and its buttons, edits and deletions, and offers to run a task after all."""

    # A message has to wait
    QUEUED = Phrase("Queued, with {ahead} ahead in this chat.", "已排队，本会话前面还有 {ahead} 条。")
    WAITING_FOR_SLOT = Phrase(
        "Queued. The agent is busy with other chats, and this is number {place} in line.",
        "已排队。智能体正在处理其他会话，这条排在第 {place} 位。",
    )
    QUEUE_FULL = Phrase(
        "Not run. This chat's queue is full (limit {limit}). "
        "Send it again later, or clear the queue with /stop.",
        "未执行。本会话的队列已满（上限 {limit} 条）。请稍后重发，或用 /stop 清空队列。",
    )
    ADD_TO_RUNNING = Phrase("Add to the running task", "补充到当前任务")
    CANCEL = Phrase("Cancel", "取消")
    WAIT_STARTED = Phrase("Started.", "已开始。")
    WAIT_CANCELLED = Phrase("Cancelled.", "已取消。")
    WAIT_OVER = Phrase("No longer waiting.", "已不在队列中。")

    # /queue
    QUEUE_RUNNING = Phrase("Running for {seconds} s: {what}", "已执行 {seconds} 秒：{what}")
    QUEUE_NEXT = Phrase("About to run: {what}", "即将执行：{what}")
    QUEUE_EMPTY = Phrase("Nothing is waiting in this chat.", "本会话没有排队的消息。")
    QUEUE_MORE = Phrase("And {count} more.", "另有 {count} 条。")
    QUEUE_ELSEWHERE = Phrase(
        "Running or waiting in other chats: {count}.", "其他会话有 {count} 条消息在执行或排队。"
    )
    FROM_THE_APP = Phrase("a request from the app", "来自应用的请求")
    A_VOICE_NOTE = Phrase("a voice note", "一条语音")
    FORWARDS = Phrase("forwarded messages ({count})", "{count} 条转发消息")
    QUEUE_CHANGE = Phrase("Change a waiting message?", "要处理排队的消息吗？")
    ADD_NUMBER = Phrase("Add no. {number} to the running task", "把第 {number} 条补充到当前任务")
    CANCEL_NUMBER = Phrase("Cancel no. {number}", "取消第 {number} 条")
    QUEUE_USAGE = Phrase(
        "`/queue add <number>` adds a waiting message to the running task, "
        "and `/queue cancel <number>` cancels it.",
        "发送 `/queue add <序号>` 可把排队的消息补充到当前任务，发送 `/queue cancel <序号>` 可取消它。",
    )
    NOT_WAITING = Phrase(
        "That message is not waiting. /queue shows those that are, and /stop ends a running task.",
        "这条消息不在队列中。用 /queue 查看排队的消息，用 /stop 停止正在执行的任务。",
    )
    CANCELLED = Phrase("Cancelled: {what}", "已取消：{what}")
    CANNOT_ADD = Phrase(
        "Only words can be added to a running task, so that message stays in the queue.",
        "只有文字可以补充到正在执行的任务，这条消息将继续排队。",
    )
    NOT_ADDED = Phrase(
        "I could not add that message to a running task, so it stays in the queue.",
        "没能补充到正在执行的任务，这条消息将继续排队。",
    )

    # Edits and deletions
    EDITED = Phrase("Updated. I will use the edited message.", "已更新，将按修改后的消息处理。")
    EDITED_WHILE_RUNNING = Phrase(
        "That task has already started, so the edit changed nothing. "
        "Correct it with `/steer <text>`, or end it with /stop.",
        "该任务已经开始，修改没有生效。可用 `/steer <内容>` 更正，或用 /stop 停止。",
    )
    EDITED_TOO_LATE = Phrase(
        "That message is no longer waiting, so I did not run the edit. To run it, send it as a new message.",
        "这条消息已不在队列中，修改后的内容不会执行。如需执行，请作为新消息发送。",
    )
    EDITED_UNREAD = Phrase(
        "You edited it while it waited, and here an edit cannot add or change a command. "
        "Send it as a new message.",
        "这条消息在排队期间被修改过，而这里不能通过修改来添加或更改命令。请作为新消息发送。",
    )
    MESSAGE_DELETED = Phrase(
        "You deleted a waiting message, so I dropped it.", "你撤回了一条待处理的消息，已将它丢弃。"
    )
    DELETED_WHILE_RUNNING = Phrase(
        "The message that you deleted is already running. Send /stop to end it.",
        "你撤回的消息已经在执行。发送 /stop 可停止。",
    )

    # Tasks that did not run, or did not finish
    EXPIRED = Phrase(
        "I was offline when this was sent at {time}. It waited over {minutes} min, so I did not run it.",
        "这条消息发送于 {time}，当时我不在线。它已等待超过 {minutes} 分钟，所以没有执行。",
    )
    MORE_EXPIRED = Phrase(
        "More messages were too old to run. /retry lists them.",
        "还有更多消息因等待过久而没有执行，用 /retry 查看。",
    )
    RESTARTED = Phrase("claw restarted before it finished {what}.", "claw 重启了，{what}没有完成。")
    SHUT_DOWN = Phrase("claw is shutting down, and has stopped {what}.", "claw 正在关闭，已停止{what}。")
    CRASHED = Phrase(
        "An error in claw ended {what}. `claw logs` has the details.",
        "claw 自身出错，{what}已终止，详情见 `claw logs`。",
    )
    THIS_TASK = Phrase("this task", "这个任务")  # a `what` of those three
    THESE_TASKS = Phrase("these other tasks", "以下其他任务")
    WAS_RUNNING = Phrase("It was running.", "它当时正在执行。")
    WAS_RUNNING_UNSAVED = Phrase(
        "It was running. It may be half done.", "它当时正在执行。它可能只完成了一部分。"
    )
    WAS_WAITING = Phrase("It had not started.", "它当时尚未开始。")
    SENT_AT = Phrase("- Sent at {time}. {state}", "- {time} 发送。{state}")
    WAS_SENT_AT = Phrase("You sent it at {time}.", "发送时间是 {time}。")
    SEND_AGAIN = Phrase("Send it again if you still need it.", "如果仍然需要，请重新发送。")

    # Offers to run them, and /retry
    RUN_NOW = Phrase("Run now", "立即执行")
    RUN_WITHOUT = Phrase("Run without it", "跳过该文件执行")
    TRY_AGAIN = Phrase("Try again", "重试")
    DISCARD = Phrase("Discard", "放弃")
    ASK_RUN_WITHOUT = Phrase(
        "I kept the rest of your message. Run it without the refused file? You can send a replacement first.",
        "消息的其余内容已保留。要跳过被拒收的文件直接执行吗？你也可以先补发文件。",
    )
    ASK_TRY_AGAIN = Phrase("I kept your voice note. Try it again?", "语音已保留，要重试吗？")
    EARLIER_FILE_REFUSED = Phrase(
        "A file that you sent just before was refused.", "你刚才发送的文件被拒收了。"
    )
    RETRIES = Phrase("These did not run, or did not finish:", "以下任务没有执行或没有完成：")
    RETRY_ROW = Phrase("- {time} {what} `/retry {code}`", "- {time} {what} `/retry {code}`")
    NO_RETRIES = Phrase("There is nothing to run again in this chat.", "本会话没有可以重新执行的任务。")
    NO_SUCH_RETRY = Phrase(
        "That task was already run or discarded, or the code is wrong. /retry lists what is left.",
        "该任务已执行或已放弃，也可能是编号有误。用 /retry 查看剩下的任务。",
    )
    NO_COPY = Phrase(
        "I can no longer read that message. Send it again.", "我已无法读取那条消息，请重新发送。"
    )
    COPY_FAILED = Phrase(
        "I could not read that message just now ({why}). Try again, or resend it.",
        "暂时无法读取那条消息（{why}）。请重试，或重新发送。",
    )
    ANOTHERS_COMMAND = Phrase(
        "Not run. That is someone else's command. To run it, type it yourself.",
        "未执行。这是别人发的命令，如需执行，请自己发送一次。",
    )
    RETRY_TAKEN = Phrase("OK, I will run it.", "好的，将执行这个任务。")
    RETRY_DISCARDED = Phrase("Discarded.", "已放弃。")
