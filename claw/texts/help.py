"""The help for each chat command, and what `/help` says around it.

`COMMAND_HELP` is the source of `/help`, of the web page's hints and of Telegram's command menu.
"""

from typing import Literal, NamedTuple

from claw.texts.phrase import Language, Phrase


class HelpTexts:
    """The phrases of `/help`."""

    HELP = Phrase("Send any message to start a task.", "直接发消息，智能体就会处理。")
    HELP_TASKS = Phrase("Tasks", "任务")
    HELP_THREADS = Phrase("Threads", "线程")
    HELP_THIS_CHAT = Phrase("This chat", "本会话")
    HELP_OTHERS = Phrase("More", "更多")
    HELP_THE_REST = Phrase(
        "`/help all` lists every command.\n`/help <command>` explains one.",
        "`/help all` 查看全部命令。\n`/help <命令>` 查看详细说明。",
    )
    HELP_FURTHER = Phrase(
        "`/help <command>` explains one.\n`/help agent` lists the agent's own.",
        "`/help <命令>` 查看详细说明。\n`/help agent` 查看智能体自带的命令。",
    )
    HELP_ROW = Phrase("{usage}: {about}", "{usage}：{about}")
    HELP_ALIASES = Phrase("Also: {names}", "也可以写成：{names}")
    HELP_UNKNOWN = Phrase(
        "There is no command {name}. `/help all` lists them.",
        "没有 {name} 这个命令。发送 `/help all` 查看全部命令。",
    )
    HELP_NEAR_MISS = Phrase(
        "There is no command {name}. Did you mean {meant}?", "没有 {name} 这个命令。你是想看 {meant} 吗？"
    )

    # /help agent
    HELP_OWN = Phrase("{agent}'s own commands:", "{agent} 自带的命令：")
    HELP_OWN_NONE = Phrase("{agent} has no commands of its own.", "{agent} 没有自带的命令。")
    HELP_OWN_NO_MATCH = Phrase(
        "None of {agent}'s commands mentions {word}. `/help agent` lists them.",
        "{agent} 的命令都与 {word} 无关。发送 `/help agent` 查看全部。",
    )
    HELP_OWN_MORE = Phrase("…and {count} more.", "……还有 {count} 个。")
    HELP_OWN_FURTHER = Phrase(
        "`/help <command>` explains one.\n`/help agent <word>` searches them.",
        "`/help <命令>` 查看说明。\n`/help agent <关键词>` 搜索命令。",
    )
    HELP_OWN_SHADOWED = Phrase(
        "Where claw has a command of the same name, `//<name>` reaches the agent's.",
        "与 claw 的命令同名时，用 `//<名称>` 调用智能体的命令。",
    )
    HELP_OWN_ONE = Phrase("{usage} is one of {agent}'s own commands.", "{usage} 是 {agent} 自带的命令。")


class CommandHelp(NamedTuple):
    """What people are told about one command."""

    name: str
    about: Phrase  # one line, which fits a phone's screen beside the name
    details: Phrase
    argument: Phrase | None = None  # the usual one; `details` has any other
    takes: Literal["nothing", "value", "words"] = "nothing"  # "words" are for the agent
    group: Phrase = HelpTexts.HELP_OTHERS  # only `/help all` lists these others
    aliases: tuple[str, ...] = ()

    def usage(self, language: Language) -> str:
        return f"/{self.name} {self.argument.text(language)}" if self.argument else f"/{self.name}"


_A_NAME, _A_THREAD, _AN_ID = (
    Phrase("[name]", "[名称]"),
    Phrase("<thread>", "<线程>"),
    Phrase("[id]", "[编号]"),
)

_COMMANDS = (
    CommandHelp(
        "stop",
        Phrase("stop the task and the queue", "停止任务并清空队列"),
        Phrase(
            "It ends this chat's background commands too. /undo reverts what the task has changed. "
            "To cancel only one waiting message, use /queue.",
            "本会话的后台命令也会结束，已做的改动可用 /undo 撤销。只想取消一条排队的消息，请用 /queue。",
        ),
        group=HelpTexts.HELP_TASKS,
        aliases=("cancel",),
    ),
    CommandHelp(
        "status",
        Phrase("see what is going on", "查看当前状态"),
        Phrase(
            "It shows what the task is doing or waiting for, and this chat's thread, folder, branch, agent, "
            "model and access.",
            "显示任务正在做什么或在等什么，以及本会话的线程、目录、分支、智能体、模型和权限。",
        ),
        group=HelpTexts.HELP_TASKS,
    ),
    CommandHelp(
        "plan",
        Phrase("get a plan first", "先出计划再动手"),
        Phrase(
            "The agent can read but not change anything, and ends with a plan. "
            "Then /approve carries it out, and /revise changes it.",
            "智能体只能读取、不能改动，最后给出计划。之后用 /approve 执行，或用 /revise 修改。",
        ),
        Phrase("<task>", "<任务>"),
        takes="words",
        group=HelpTexts.HELP_TASKS,
    ),
    CommandHelp(
        "diff",
        Phrase("see uncommitted changes", "查看未提交的改动"),
        Phrase(
            "`/diff <path>` shows one file or folder, and `/diff last` what the last task changed. "
            "`/diff <branch>` shows all that this branch adds to that one, commits included.",
            "`/diff <路径>` 只看一个文件或目录，`/diff last` 查看上一个任务的改动，"
            "`/diff <分支>` 查看相对于该分支的全部改动（包括已提交的）。",
        ),
        takes="value",
        group=HelpTexts.HELP_TASKS,
    ),
    CommandHelp(
        "undo",
        Phrase("undo the last task's changes", "撤销上一个任务的改动"),
        Phrase(
            "Send it again to go further back. Later edits are kept, and /redo brings the changes back. "
            "It does not cover ignored files, very large files or commits.",
            "再次发送可继续往前撤销。之后的编辑会保留，用 /redo 可以恢复。"
            "被忽略的文件、很大的文件和提交不在范围内。",
        ),
        group=HelpTexts.HELP_TASKS,
    ),
    CommandHelp(
        "redo",
        Phrase("bring back what was undone", "恢复被撤销的改动"),
        Phrase("It reverses the last /undo.", "取消上一次 /undo。"),
    ),
    CommandHelp(
        "check",
        Phrase("run the project's tests", "运行项目的检查"),
        Phrase(
            "It runs the `check` command from claw's config file, in this chat's sandbox.",
            "在本会话的沙箱中运行 claw 配置文件里的 `check` 命令。",
        ),
    ),
    CommandHelp(
        "commit",
        Phrase("commit this chat's changes", "提交本会话的改动"),
        Phrase(
            "Without a message, the agent proposes one. `/commit all` takes the other changed files too. "
            "It is for the owner and the approvers.",
            "不写提交说明时，由智能体拟写。`/commit all` 会连同其他有改动的文件一起提交。"
            "仅所有者和审批人可用。",
        ),
        Phrase("[message]", "[说明]"),
        takes="value",
        group=HelpTexts.HELP_TASKS,
    ),
    CommandHelp(
        "push",
        Phrase("push the branch", "推送分支"),
        Phrase(
            "It shows what would go where, and asks first. It never forces. "
            "It is for the owner and the approvers.",
            "先显示要把什么推送到哪里，确认后才推送，从不强制推送。仅所有者和审批人可用。",
        ),
    ),
    CommandHelp(
        "branch",
        Phrase("work on a branch of your own", "在独立的分支上工作"),
        Phrase(
            "This chat gets a folder of its own on that branch. /branch lists the branches, `/branch off` "
            "goes back to the project's folder, and `/branch remove <name>` deletes a branch's folder.",
            "本会话将在该分支的独立目录中工作。/branch 列出分支，`/branch off` 回到项目目录，"
            "`/branch remove <名称>` 删除某个分支的目录。",
        ),
        _A_NAME,
        takes="value",
    ),
    CommandHelp(
        "merge",
        Phrase("merge this chat's branch", "合并本会话的分支"),
        Phrase(
            "It merges the commits into the branch of the project's folder. A conflict changes nothing. "
            "`/merge abort` gives up a merge that the agent is resolving. It is for the owner and the "
            "approvers.",
            "把已提交的改动合并到项目目录所在的分支，有冲突时不做任何改动。"
            "`/merge abort` 放弃正在解决冲突的合并。仅所有者和审批人可用。",
        ),
    ),
    CommandHelp(
        "review",
        Phrase("review the changes", "审查改动"),
        Phrase(
            "The agent runs its own code review, if it has one. Add words to say what to look at.",
            "让智能体执行它自带的代码审查（如果有）。可在后面写明要审查什么。",
        ),
        Phrase("[what]", "[范围]"),
        takes="words",
    ),
    CommandHelp(
        "new",
        Phrase("start a new thread", "开始新线程"),
        Phrase(
            "The agent starts without the earlier messages. /sessions leads back to the old thread.",
            "智能体不再记得之前的消息。用 /sessions 可以回到旧线程。",
        ),
        group=HelpTexts.HELP_THREADS,
        aliases=("clear",),
    ),
    CommandHelp(
        "sessions",
        Phrase("go back to a thread", "回到之前的线程"),
        Phrase(
            "It lists this chat's threads. For the owner, `/sessions all` adds those from a terminal.",
            "列出本会话的线程。所有者可用 `/sessions all` 一并列出终端中的线程。",
        ),
        takes="value",
        group=HelpTexts.HELP_THREADS,
    ),
    CommandHelp(
        "usage",
        Phrase("see context, cost and limits", "查看上下文、费用和限额"),
        Phrase(
            "It shows how full the context is, the tokens and any cost for this thread and today, "
            "and when your rate limits reset.",
            "显示上下文用了多少、本线程和今天的 token 与费用，以及限额何时重置。",
        ),
    ),
    CommandHelp(
        "agent",
        Phrase("choose who answers", "选择智能体"),
        Phrase(
            "It lists the agents, and with a name switches this chat to one. "
            "For a single message, write `use claude to …`.",
            "列出智能体；加上名称则切换本会话的智能体。只想交给它一条消息，可以写 `用 claude …`。",
        ),
        _A_NAME,
        takes="value",
        group=HelpTexts.HELP_THIS_CHAT,
        aliases=("agents",),
    ),
    CommandHelp(
        "model",
        Phrase("choose the model", "选择模型"),
        Phrase(
            "It lists the agent's models and reasoning efforts, and with a name picks one for this chat. "
            "`/model <name> <effort>` picks both, and `/model default` undoes the choice.",
            "列出智能体的模型和推理强度；加上名称则为本会话选定。"
            "`/model <名称> <推理强度>` 同时选定两者，`/model default` 恢复默认。",
        ),
        _A_NAME,
        takes="value",
        group=HelpTexts.HELP_THIS_CHAT,
        aliases=("models",),
    ),
    CommandHelp(
        "project",
        Phrase("choose the project", "选择项目"),
        Phrase(
            "It lists the projects, and with a name moves this chat to one.",
            "列出项目；加上名称则把本会话切换到该项目。",
        ),
        _A_NAME,
        takes="value",
        group=HelpTexts.HELP_THIS_CHAT,
        aliases=("projects",),
    ),
    CommandHelp(
        "access",
        Phrase("limit what the agent may do", "设置智能体的权限"),
        Phrase(
            "The levels are `read`, `edit`, `develop` and `full`. "
            "Anyone here may lower the level, and only the owner may raise it.",
            "级别有 `只读`、`编辑`、`开发` 和 `完全`。任何人都可以调低，只有所有者可以调高。",
        ),
        Phrase("[level]", "[级别]"),
        takes="value",
        group=HelpTexts.HELP_THIS_CHAT,
    ),
    CommandHelp(
        "steer",
        Phrase("add to the running task", "给当前任务补充要求"),
        Phrase(
            "If the agent cannot take your words now, they wait in the queue as a new task.",
            "如果智能体此时无法接收，这些内容会作为新任务排队。",
        ),
        Phrase("<text>", "<内容>"),
        takes="words",
    ),
    CommandHelp(
        "queue",
        Phrase("see the waiting messages", "查看排队的消息"),
        Phrase(
            "`/queue add <number>` adds one to the running task, and `/queue cancel <number>` cancels one.",
            "`/queue add <序号>` 把一条补充到当前任务，`/queue cancel <序号>` 取消一条。",
        ),
        takes="value",
    ),
    CommandHelp(
        "retry",
        Phrase("run a task again", "重新执行任务"),
        Phrase(
            "It is for a task that failed, was cut short or came too late. claw never repeats one unasked. "
            "`/retry <code> later` waits until a rate limit resets.",
            "用于失败、被中断或过期的任务。claw 不会擅自重复执行任务。"
            "`/retry <编号> later` 会等到限额重置后再执行。",
        ),
        takes="value",
    ),
    CommandHelp(
        "compact",
        Phrase("make room in the context", "压缩上下文"),
        Phrase(
            "The agent sums up the thread so far, and goes on from that. Add words to say what to keep.",
            "智能体把目前的线程总结一遍，再在此基础上继续。可在后面写明要保留什么。",
        ),
        Phrase("[hint]", "[提示]"),
        takes="words",
    ),
    CommandHelp(
        "get",
        Phrase("get a file from the project", "获取项目中的文件"),
        Phrase(
            "The path starts at the project's folder: `/get README.md`.",
            "路径从项目目录算起，如 `/get README.md`。",
        ),
        Phrase("<path>", "<路径>"),
        takes="value",
    ),
    CommandHelp(
        "more",
        Phrase("get the rest of a paused reply", "继续接收暂停的回复"),
        Phrase(
            "/stop pauses a very long reply. Its rest is kept for a day.",
            "/stop 会暂停很长的回复，剩余部分保留一天。",
        ),
    ),
    CommandHelp(
        "switch",
        Phrase("move to another thread", "切换线程"),
        Phrase(
            "Give its number in /sessions, or the start of its id. The chat moves to that thread's agent.",
            "写上它在 /sessions 中的序号，或 ID 的开头。本会话会随之切换到该线程的智能体。",
        ),
        _A_THREAD,
        takes="value",
    ),
    CommandHelp(
        "delete",
        Phrase("forget a thread", "移除线程"),
        Phrase(
            "Give its number in /sessions, or the start of its id. The agent keeps its own copy.",
            "写上它在 /sessions 中的序号，或 ID 的开头。智能体自己的记录不会删除。",
        ),
        _A_THREAD,
        takes="value",
    ),
    CommandHelp(
        "handoff",
        Phrase("continue in a terminal", "把线程交给终端继续"),
        Phrase(
            "You get the command that opens this thread in a terminal. Only the owner can use it.",
            "给出在终端里打开当前线程的命令。仅所有者可用。",
        ),
    ),
    CommandHelp(
        "approve",
        Phrase("carry out the plan", "执行计划"),
        Phrase(
            "The agent does what it planned after /plan, in the same thread and with this chat's access.",
            "智能体在同一线程里，按本会话的权限执行 /plan 给出的计划。",
        ),
        takes="value",
    ),
    CommandHelp(
        "revise",
        Phrase("change the plan", "修改计划"),
        Phrase(
            "Say what should be different. The agent plans again, and still changes nothing.",
            "写明要改哪里。智能体会重新计划，仍然不做任何改动。",
        ),
        Phrase("[words]", "[意见]"),
        takes="words",
    ),
    CommandHelp(
        "answer",
        Phrase("answer the agent's question", "回答智能体的提问"),
        Phrase(
            "Give an option's number, or your own words. Simply replying to the question works too.",
            "写上选项的序号，或用自己的话回答。直接回复那条提问也可以。",
        ),
        Phrase("<words>", "<回答>"),
        takes="words",
    ),
    CommandHelp(
        "allow",
        Phrase("allow what the agent asks for", "允许智能体的请求"),
        Phrase(
            "Give the id if several requests are open. "
            "`/allow <id> thread` also allows the same request later in this thread.",
            "有多个请求时请写上编号。`/allow <编号> thread` 还会允许本线程之后相同的请求。",
        ),
        _AN_ID,
        takes="value",
    ),
    CommandHelp(
        "deny",
        Phrase("deny what the agent asks for", "拒绝智能体的请求"),
        Phrase(
            "Give the id if several requests are open. The task goes on without it.",
            "有多个请求时请写上编号。任务会跳过该操作继续进行。",
        ),
        _AN_ID,
        takes="value",
    ),
    CommandHelp(
        "schedule",
        Phrase("run a task later, or regularly", "定时或定期执行任务"),
        Phrase(
            "Start with a delay, as in `/schedule in 2h check the build`, or with cron fields, as in "
            "`/schedule 0 9 * * 1-5 sum up the commits`. Plain words work too: the agent proposes a "
            "schedule, and you confirm it. /schedule alone lists them, to pause, run or delete one.",
            "开头写延时，如 `/schedule in 2h 检查构建`；"
            "或写 cron 表达式，如 `/schedule 0 9 * * 1-5 总结提交`。"
            "也可以直接说“每天早上九点……”，由智能体提议，你来确认。只发 /schedule 可查看、暂停、执行或删除。",
        ),
        Phrase("[when] [task]", "[时间] [任务]"),
        takes="words",
        aliases=("schedules",),
    ),
    CommandHelp(
        "race",
        Phrase("let agents compete on a task", "让多个智能体比赛完成任务"),
        Phrase(
            "Each works in its own copy of the project. `/race diff 1` shows a result, `/race pick 1` "
            "applies it, and `/race pick none` discards all. After a roundtable, /race alone implements its "
            "minutes.",
            "每个智能体各用一份项目副本。`/race diff 1` 查看结果，`/race pick 1` 采用它，`/race pick none` "
            "全部放弃。圆桌结束后，只发 /race 即可实现其纪要。",
        ),
        Phrase("[agents] <task>", "[智能体] <任务>"),
        takes="words",
    ),
    CommandHelp(
        "roundtable",
        Phrase("let your agents discuss a topic", "让多个智能体开圆桌讨论"),
        Phrase(
            "They speak in turn, and change nothing. After a round, send /continue or /finish.",
            "智能体轮流发言，不做任何改动。每轮结束后，发送 /continue 或 /finish。",
        ),
        Phrase("[agents] <topic>", "[智能体] <议题>"),
        takes="words",
    ),
    CommandHelp(
        "continue",
        Phrase("start the roundtable's next round", "进行下一轮圆桌讨论"),
        Phrase("Add words to say what the round should be about.", "可在后面写明这一轮的重点。"),
        Phrase("[focus]", "[重点]"),
        takes="words",
    ),
    CommandHelp(
        "finish",
        Phrase("end the roundtable", "结束圆桌讨论"),
        Phrase(
            "You get its minutes. /stop ends it without them.", "结束后会给出纪要。不需要纪要，可用 /stop。"
        ),
    ),
    CommandHelp(
        "listen",
        Phrase("in a group, answer without a mention", "在群里无需 @ 即可响应"),
        Phrase(
            "Every message from an allowed person in the group is then a task. Only the owner can change it.",
            "开启后，群里有权限的人发的每条消息都是任务。仅所有者可以更改。",
        ),
        Phrase("on|off", "on|off"),
        takes="value",
    ),
    CommandHelp(
        "login",
        Phrase("sign Codex in", "登录 Codex"),
        Phrase(
            "You get a link and a code to enter there. Only the owner can use it, in a private chat. "
            "`/login cancel` voids the code.",
            "给出一个链接和要在其中输入的验证码。仅所有者可在私聊中使用。`/login cancel` 可作废验证码。",
        ),
        takes="value",
    ),
    CommandHelp(
        "route",
        Phrase("send messages to the main agent or the coder", "把消息交给主智能体或编程工具"),
        Phrase(
            "`ai` is the main agent, and `direct` is the one that /coder chose. /agent does both at once.",
            "`ai` 是主智能体，`direct` 是 /coder 选定的编程工具。用 /agent 可以一步完成。",
        ),
        Phrase("ai|direct|default", "ai|direct|default"),
        takes="value",
        aliases=("rt",),
    ),
    CommandHelp(
        "coder",
        Phrase("choose an agent besides the main one", "选择主智能体之外的编程工具"),
        Phrase(
            "It answers only after `/route direct`. /agent does both at once.",
            "发送 `/route direct` 之后才由它回答。用 /agent 可以一步完成。",
        ),
        _A_NAME,
        takes="value",
        aliases=("cdr",),
    ),
    CommandHelp(
        "pair",
        Phrase("get access with a code", "用配对码获得权限"),
        Phrase(
            "Send it in a private chat. The code comes from `claw pair`, on the machine where claw runs.",
            "请在私聊中发送。在运行 claw 的机器上执行 `claw pair` 可得到配对码。",
        ),
        Phrase("<code>", "<配对码>"),
        takes="value",
    ),
    CommandHelp(
        "help",
        Phrase("list the commands", "列出命令"),
        Phrase(
            "`/help all` lists every command, and `/help agent` the agent's own.",
            "`/help all` 列出全部命令，`/help agent` 列出智能体自带的命令。",
        ),
        Phrase("[command]", "[命令]"),
        takes="value",
        aliases=("start",),
    ),
)
# Only a link that `opens_threads` has this one.
THREAD_HELP = CommandHelp(
    "thread",
    Phrase("run it in a new server thread", "在新的子区里执行任务"),
    Phrase(
        "Send it in a server's channel, with a mention. The thread is a conversation of its own, "
        "where you need no mention. The bot needs permission to create public threads.",
        "请在服务器的频道里 @ 机器人后发送。子区是独立的会话，在其中无需再 @。机器人需要创建公开子区的权限。",
    ),
    Phrase("<task>", "<任务>"),
    takes="words",
    group=HelpTexts.HELP_TASKS,
)
COMMAND_HELP = {command.name: command for command in _COMMANDS}  # the everyday ones first
HELP_BY_ANY_NAME = {name: command for command in _COMMANDS for name in (command.name, *command.aliases)}
