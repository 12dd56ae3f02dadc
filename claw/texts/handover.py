"""Moving a thread between a chat and a terminal."""

from claw.texts.phrase import Phrase


class HandoverTexts:
    HELP_HANDOFF = Phrase("continue this thread in a terminal", "把当前线程交给终端继续")
    HANDOVER_IS_PRIVATE = Phrase(
        "Only the owner can do this, in a private chat.", "只有所有者可以在私聊中执行此操作。"
    )
    NO_CODEX_HERE = Phrase(
        "No Codex is set up to take a thread. Add one with `claw agents add`.",
        "没有可接手线程的 Codex。请用 `claw agents add` 添加。",
    )
    NO_RECENT_THREADS = Phrase("Codex has no threads in {folder}.", "Codex 在 {folder} 下还没有线程。")
    RECENT_THREADS = Phrase(
        "Codex's threads in {folder}, last used first:", "Codex 在 {folder} 下的线程（最近使用的在前）："
    )
    HOW_TO_ADOPT = Phrase(
        "To continue one here, close it in the terminal and send its id, as in `/switch {id}`.",
        "要在这里继续，请先在终端中关闭它，再发送它的 ID，例如 `/switch {id}`。",
    )
    UNTITLED = Phrase("(no title)", "（无标题）")
    JUST_NOW = Phrase("just now", "刚刚")
    MINUTES_AGO = Phrase("{count} min ago", "{count} 分钟前")
    HOURS_AGO = Phrase("{count} h ago", "{count} 小时前")
    DAYS_AGO = Phrase("{count} d ago", "{count} 天前")
    NOT_A_RECENT_THREAD = Phrase(
        "No one thread of this project has that id. See `/sessions all`, or give the full id.",
        "无法用这个 ID 确定当前项目中的线程。请查看 `/sessions all`，或给出完整 ID。",
    )
    NOTHING_TO_HAND_OFF = Phrase(
        "There is no current thread to hand off. Send a message first, or pick one with /switch.",
        "当前没有可交接的线程。请先发送消息，或用 /switch 选择一个。",
    )
    NO_RESUME_COMMAND = Phrase(
        "claw has no terminal command that resumes a thread of {agent}, so it stays here. "
        "/handoff works with Codex and Claude Code.",
        "没有可在终端中恢复 {agent} 线程的命令，线程仍留在这里。/handoff 适用于 Codex 和 Claude Code。",
    )
    NOT_RELEASED = Phrase(
        "The thread is still at work, perhaps for another chat. Send /handoff again when it is done.",
        "这个线程仍在工作，可能正被另一个会话使用。请等它结束后再发送 /handoff。",
    )
    HANDED_OFF = Phrase(
        "The thread is released. Continue it in a terminal on claw's machine:\n\n{command}\n\n"
        "Quit it there when you are done. Your next message here takes it back, with what you added.",
        "线程已释放。请在 claw 所在机器的终端中继续：\n\n{command}\n\n"
        "用完后请在终端中退出。你在这里发送的下一条消息会接回线程，并带上新增的内容。",
    )
