"""What the chat commands say."""

from claw.texts.phrase import Phrase


class CommandTexts:
    """The replies of each command."""

    # /status
    FACT = Phrase("- {label}: {value}", "- {label}：{value}")
    STATE = Phrase("State", "状态")
    IDLE = Phrase("idle", "空闲")
    RUNNING = Phrase("running for {seconds} s", "已执行 {seconds} 秒")
    WAITING = Phrase("waiting for its turn to start", "等待开始")
    QUEUE = Phrase("Queued", "排队")
    THREAD = Phrase("Thread", "线程")
    NO_THREAD = Phrase("none yet", "暂无")
    FOLDER = Phrase("Folder", "目录")
    SANDBOX = Phrase("Sandbox", "沙箱")

    # /listen
    LISTENING = Phrase(
        "Everyone with access can write here without mentioning me. `/listen off` undoes that. "
        "If I miss such messages, run `claw doctor`.",
        "有权限的成员在这里无需 @ 我。发送 `/listen off` 可关闭。如果我没有响应，请运行 `claw doctor`。",
    )
    NOT_LISTENING = Phrase(
        "I answer here only when I am mentioned or replied to. The owner can change that with `/listen on`.",
        "在这里只有 @ 我或回复我，我才会响应。所有者可用 `/listen on` 更改。",
    )
    LISTEN_USAGE = Phrase("Send `/listen on` or `/listen off`.", "请发送 `/listen on` 或 `/listen off`。")
    LISTEN_IS_FOR_GROUPS = Phrase(
        "I read every message in a private chat. Send /listen in a group.",
        "私聊中的每条消息我都会读。请在群里发送 /listen。",
    )
    LISTEN_IS_FOR_OWNER = Phrase(
        "Only the bot's owner can change that.", "只有机器人的所有者可以更改这项设置。"
    )

    # /new, /sessions, /switch and /delete
    NEW_THREAD = Phrase(
        "Your next message starts a new thread. /sessions lists the earlier ones.",
        "下一条消息将开始新线程。用 /sessions 可查看之前的线程。",
    )
    NEW_TAKES_NOTHING = Phrase(
        "Nothing was done. Send /new by itself, and then your message.",
        "未执行。请单独发送 /new，再发送你的消息。",
    )
    NO_THREADS = Phrase(
        "This chat has no threads yet. Send a message to start one.", "本会话还没有线程，发送消息即可开始。"
    )
    THREADS = Phrase("This chat's threads, newest first:", "本会话的线程（由新到旧）：")
    THREAD_OF_ONE_TASK = Phrase("{agent}, 1 task", "{agent}，1 个任务")
    THREAD_OF_TASKS = Phrase("{agent}, {turns} tasks", "{agent}，{turns} 个任务")
    CURRENT = Phrase(" (current)", "（当前）")
    OLDER_THREADS = Phrase("Older ones not shown: {count}.", "另有 {count} 个更早的线程未列出。")
    WHICH_THREAD = Phrase(
        "Which thread? Give its number in /sessions, or the start of its id.",
        "哪个线程？请给出它在 /sessions 中的序号，或 ID 的开头部分。",
    )
    NO_SUCH_THREAD = Phrase(
        "This chat has no such thread. See /sessions.", "本会话没有这个线程，请查看 /sessions。"
    )
    AMBIGUOUS_THREAD = Phrase(
        "{count} threads start with that. Give more of the id, or its number in /sessions.",
        "有 {count} 个线程以此开头。请给出更长的 ID，或它在 /sessions 中的序号。",
    )
    HOW_TO_SWITCH = Phrase("`/switch <number>` continues a thread.", "发送 `/switch <序号>` 可继续某个线程。")
    WHICH_TO_CONTINUE = Phrase("Continue which thread?", "继续哪个线程？")
    SWITCHED = Phrase("Switched to {title}thread `{id}`.", "已切换到{title}线程 `{id}`。")
    TITLE_BEFORE_THREAD = Phrase("{title}, ", " {title}，")
    THREADS_AGENT_IS_GONE = Phrase(
        "Nothing changed. That thread belongs to {agent}, which is not available.",
        "未更改。这个线程属于 {agent}，而它目前不可用。",
    )
    DELETED = Phrase(
        "Removed thread `{id}` from this chat. The agent still has its own copy.",
        "已从本会话移除线程 `{id}`，智能体自己保存的副本不受影响。",
    )

    # /sessions all and /handoff
    HANDOVER_IS_PRIVATE = Phrase(
        "Only the owner can do this, in a private chat.", "只有所有者可以在私聊中执行此操作。"
    )
    NO_CODEX_HERE = Phrase(
        "This needs Codex or Claude Code, and neither is set up. Add one with `claw agents add`.",
        "此操作需要 Codex 或 Claude Code，但都还没有配置。请用 `claw agents add` 添加。",
    )
    NO_RECENT_THREADS = Phrase("I found no threads in {folder}.", "在 {folder} 下没有找到线程。")
    RECENT_THREADS = Phrase("Threads in {folder}, last used first:", "{folder} 下的线程（最近使用的在前）：")
    THREADS_UNKNOWN = Phrase("I could not get the threads of {agent}.", "未能获取 {agent} 的线程。")
    ASK_AGAIN = Phrase("It is slow to answer, so try again in a moment.", "它响应较慢，请稍后再试。")
    WHICH_TO_ADOPT = Phrase(
        "Continue which thread here? Close it in the terminal first.",
        "在这里继续哪个线程？请先在终端中关闭它。",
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
        "That id does not match exactly one thread of this project. "
        "See `/sessions all`, or give the full id.",
        "无法用这个 ID 确定当前项目中的线程。请查看 `/sessions all`，或给出完整 ID。",
    )
    NOT_IN_WORKSPACE = Phrase(
        "This project has no thread with that id. Check the id, and the folder in /status.",
        "当前项目中没有这个线程。请核对 ID，以及 /status 中的目录。",
    )
    NOTHING_TO_HAND_OFF = Phrase(
        "There is no thread to hand off yet. Send a message first, or pick a thread with /switch.",
        "当前没有可交接的线程。请先发送消息，或用 /switch 选择一个。",
    )
    NO_RESUME_COMMAND = Phrase(
        "A thread of {agent} cannot be continued in a terminal, so it stays here. "
        "/handoff works with Codex and Claude Code.",
        "{agent} 的线程无法在终端中继续，仍留在这里。/handoff 适用于 Codex 和 Claude Code。",
    )
    NOT_RELEASED = Phrase(
        "The thread is still busy, perhaps in another chat. Send /handoff again when it is done.",
        "这个线程仍在工作，可能正被另一个会话使用。请等它结束后再发送 /handoff。",
    )
    HANDED_OFF = Phrase(
        "To continue this thread, run this in a terminal on claw's machine:\n\n{command}\n\n"
        "Quit it when you are done. Your next message here continues the thread, with all that you added.",
        "要继续这个线程，请在 claw 所在电脑的终端中运行：\n\n{command}\n\n用完后请退出。"
        "你在这里发送的下一条消息会接着这个线程，并带上新增的内容。",
    )

    # /project
    PROJECT = Phrase("Project", "项目")
    PROJECTS = Phrase("Projects:", "项目：")
    WHICH_PROJECT = Phrase("Move this chat to which project?", "切换到哪个项目？")
    PROJECT_USAGE = Phrase(
        "Send `/project <name>` to move this chat.", "发送 `/project <名称>` 切换本会话的项目。"
    )
    NO_PROJECTS = Phrase(
        "To add one, run `claw project add FOLDER` on the machine.",
        "如需添加项目，请在电脑上运行 `claw project add 目录`。",
    )
    MORE_REPOSITORIES = Phrase(
        "And {count} more. Send `/project` with a part of a name to find one.",
        "另有 {count} 个。发送 `/project` 加名称的一部分即可查找。",
    )
    NO_SUCH_PROJECT = Phrase(
        "There is no project with that name, so this chat has not moved. "
        "Give a name from the list, not a path.",
        "没有这个项目，本会话未切换。请使用列表中的名称，不能使用路径。",
    )
    MOVED = Phrase("This chat is now in {project}.", "本会话已切换到 {project}。")
    CONTINUES_THREAD = Phrase("Your next message continues thread `{id}`.", "下一条消息将继续线程 `{id}`。")
    STARTS_THREAD = Phrase("Your next message starts a thread.", "下一条消息将开始新线程。")
    FILES_STILL_PENDING = Phrase("These files will go with it: {names}.", "以下文件将随之发送：{names}。")
    PROJECT_MISSING = Phrase(
        "This chat's project is no longer available. "
        "It was removed, moved to another folder, or closed to this bot. Choose one with /project to go on.",
        "本会话的项目已不可用：它已被删除、改到了其他目录，或不再对这个机器人开放。"
        "请用 /project 重新选择后再继续。",
    )

    # /route and /coder
    AGENT = Phrase("Agent", "智能体")
    ROUTE = Phrase("Route", "路由")
    CODER = Phrase("Coder", "编程工具")
    NOT_SET = Phrase("not set", "未设置")
    FROM_CHAT = Phrase("`{value}` (set in this chat)", "`{value}`（本会话设置）")
    FROM_PROJECT = Phrase("`{value}` (from the project)", "`{value}`（项目设置）")
    FROM_ACCOUNT = Phrase("`{value}` (from the account)", "`{value}`（账号设置）")
    FROM_DEFAULT = Phrase("`{value}` (default)", "`{value}`（默认）")
    UNAVAILABLE = Phrase(", which has been removed or disabled", "，已被删除或停用")
    FALLS_BACK = Phrase(
        ", which cannot resume threads and gets recent history instead",
        "，它无法恢复线程，改为附带最近的历史消息",
    )
    PROFILES_FILE = Phrase("Profiles file", "工具配置文件")
    PROFILES_BROKEN = Phrase(
        "The profiles file has an error, so I am using its last good version, if there was one. {trouble}",
        "工具配置文件有误，继续使用上一个正确的版本（如有）。{trouble}",
    )
    ROUTE_USAGE = Phrase(
        "Send `/route ai` for the main agent, `/route direct` for the coder, or `/route default`.",
        "发送 `/route ai` 交给主智能体，`/route direct` 直接交给编程工具，或 `/route default` 恢复默认。",
    )
    CODER_USAGE = Phrase(
        "Send `/coder <name>` or `/coder default`. Enabled: {names}.",
        "请发送 `/coder <名称>` 或 `/coder default`。已启用：{names}。",
    )
    NONE_ENABLED = Phrase(
        "No other agent is set up. Run `claw agents add` on claw's machine.",
        "还没有配置其他智能体。请在 claw 所在的电脑上运行 `claw agents add`。",
    )
    NO_SUCH_ROUTE = Phrase("Nothing changed. There is no such route.", "未更改。没有这种路由。")
    NO_SUCH_CODER = Phrase(
        "Nothing changed. That agent is unknown or disabled.", "未更改。该智能体不存在或未启用。"
    )
    NEEDS_CODER = Phrase(
        "The direct route needs a coder. Choose who answers with /agent.",
        "直连路由需要编程工具。请用 /agent 选择由谁回答。",
    )
    STILL_AI = Phrase(
        "{main} still answers in this chat, and may hand tasks to the coder. "
        "To talk to the coder itself, send `/agent {name}`.",
        "本会话仍由 {main} 回答，它可以把任务交给编程工具。要直接与编程工具对话，请发送 `/agent {name}`。",
    )

    # /get and /diff
    WHICH_FILE = Phrase(
        "Name a file in the project, as in `/get out/chart.png`.",
        "请给出项目中的文件，如 `/get out/chart.png`。",
    )
    NO_CHANGES = Phrase("The project has no uncommitted changes.", "项目没有未提交的改动。")
