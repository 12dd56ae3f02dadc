"""A chat's threads."""

from claw.texts.phrase import Phrase


class ThreadsTexts:
    NEW_THREAD = Phrase(
        "Your next message starts a new thread. /sessions lists the earlier ones.",
        "下一条消息将开始新线程。用 /sessions 可查看之前的线程。",
    )
    NEW_TAKES_NOTHING = Phrase(
        "Nothing was done: send /new by itself, and then your message.",
        "未执行：请单独发送 /new，再发送你的消息。",
    )
    NO_THREADS = Phrase(
        "This chat has no threads yet. Send a message to start one.",
        "本会话还没有线程，发送消息即可开始。",
    )
    THREADS = Phrase("This chat's threads, newest first:", "本会话的线程（由新到旧）：")
    THREAD_ROW = Phrase(
        "{number}. `{id}`, turns: {turns}, last used {time}",
        "{number}. `{id}`，{turns} 轮，最近使用 {time}",
    )
    CURRENT = Phrase(" (current)", "（当前）")
    OLDER_THREADS = Phrase("Older ones not shown: {count}.", "另有 {count} 个更早的线程未列出。")
    WHICH_THREAD = Phrase(
        "Name a thread by its id, the start of its id, or its number in /sessions.",
        "请给出线程 ID、ID 的开头部分，或它在 /sessions 中的序号。",
    )
    NO_SUCH_THREAD = Phrase(
        "This chat has no such thread. See /sessions.",
        "本会话没有这个线程，请查看 /sessions。",
    )
    AMBIGUOUS_THREAD = Phrase(
        "{count} threads start with that. Give more of the id, or its number in /sessions.",
        "有 {count} 个线程以此开头。请给出更长的 ID，或它在 /sessions 中的序号。",
    )
    NOT_IN_WORKSPACE = Phrase(
        "Codex has no thread with that id in this workspace. Check the id, and the folder in /status.",
        "Codex 在当前工作目录下没有这个线程。请核对 ID，以及 /status 中的目录。",
    )
    SWITCHED = Phrase("Switched to thread `{id}`.", "已切换到线程 `{id}`。")
    DELETED = Phrase(
        "This chat has forgotten thread `{id}`. The agent's own copy is untouched.",
        "本会话已移除线程 `{id}`，智能体自己保存的数据未改动。",
    )
