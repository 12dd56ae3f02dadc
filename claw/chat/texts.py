"""Everything that the bot says, in English and in Chinese."""

from enum import Enum, unique
from typing import Literal

Language = Literal["en", "zh"]


@unique
class Say(Enum):
    def text(self, language: Language, **values: object) -> str:
        english, chinese = self.value
        return str(chinese if language == "zh" else english).format(**values)

    # The gate
    STRANGER = (
        "This bot is private. If it is yours, run `claw pair` on its machine and send me `/pair <code>`.",
        "这是私人机器人。如果它是你的，请在它所在的电脑上运行 `claw pair`，再给我发送 `/pair <配对码>`。",
    )
    PAIRED = ("Paired. Send me a task, or /help.", "配对成功。现在可以给我发任务，或发送 /help。")
    ALREADY_PAIRED = (
        "You already have access. Send me a task, or /help.",
        "你已有权限。请发任务，或发送 /help。",
    )
    WRONG_CODE = (
        "That code is wrong, used or expired. Run `claw pair` for a fresh one.",
        "配对码有误、已使用或已过期。请运行 `claw pair` 获取新的配对码。",
    )
    NO_MORE_GUESSES = (
        "Too many wrong codes. Run `claw pair` for a fresh one, or wait an hour.",
        "输错次数过多。请运行 `claw pair` 获取新的配对码，或一小时后再试。",
    )
    REVOKED = (
        "Not run: the sender's access was revoked while the message waited.",
        "未执行：这条消息排队期间，发送者的权限已被撤销。",
    )
    EXPIRED = (
        "I was offline. Messages from {time} on that waited longer than {minutes} min were not run. "
        "Send again what you still need.",
        "我之前不在线。{time} 起等待超过 {minutes} 分钟的消息没有执行，仍然需要的请重新发送。",
    )

    # A failing store
    CANNOT_RECORD = (
        "I cannot record messages: my disk is full or read-only, or my store is damaged. Run `claw status` "
        "on my machine. This message and later ones, even /stop, wait until that is mended.",
        "我无法记录消息：磁盘已满或只读，或存储文件已损坏。请在我所在的电脑上运行 `claw status`。"
        "这条及之后的消息（包括 /stop）会等到恢复后再处理。",
    )
    STOPPING_UNRECORDED = (
        "Stopping. I can confirm it only once my disk or store is mended: run `claw status` on my machine.",
        "正在停止。磁盘或存储恢复后才能确认：请在我所在的电脑上运行 `claw status`。",
    )

    # Queueing
    QUEUED = ("Queued, with {ahead} ahead in this chat.", "已排队，本会话前面还有 {ahead} 条。")
    WAITING_FOR_SLOT = (
        "Queued: the agent is busy with other chats. This is number {place} in line.",
        "已排队：智能体正在处理其他会话，这条排在第 {place} 位。",
    )
    QUEUE_FULL = (
        "Not run: this chat's queue is full (limit {limit}). Send it again later, or clear it with /stop.",
        "未执行：本会话的队列已满（上限 {limit} 条）。请稍后重发，或用 /stop 清空队列。",
    )
    EMPTY = ("That message is empty. Send me a task, or /help.", "这条消息是空的。请发任务，或发送 /help。")
    UNSUPPORTED = (
        "I cannot read that kind of message. Please send it as text.",
        "我无法读取这种消息，请改用文字发送。",
    )

    # Endings
    NO_ANSWER = ("Done. The agent finished without saying anything.", "已完成，智能体没有给出文字回复。")
    REFUSED_BY_IM = (
        "The chat service refused one of my messages (code {code}). Ask me to put it differently.",
        "聊天服务拒绝了我的一条消息（错误码 {code}）。可以让我换个说法再发一次。",
    )
    RESTARTED = (
        "claw was interrupted before it finished the following. Nothing will be run again by itself, "
        "so send again what you still need.",
        "claw 在完成以下消息前被中断。它们不会自动重新执行，仍然需要的请重新发送。",
    )
    SHUT_DOWN = (
        "claw is shutting down, and stopped the following. Send again what you still need once it is back.",
        "claw 正在关闭，已停止以下消息。恢复后，仍然需要的请重新发送。",
    )
    CRASHED = (
        "An error in claw itself ended the following; its log says where. Send again what you still need.",
        "claw 自身出错，以下消息已终止，详情见日志。仍然需要的请重新发送。",
    )
    WAS_RUNNING = (
        "- Sent {time}: it was running, and may have left half-made changes.",
        "- {time} 发送：当时正在执行，可能留下未完成的改动。",
    )
    WAS_WAITING = ("- Sent {time}: it had not started.", "- {time} 发送：尚未开始。")

    # An agent's failures, named as in `Failure`
    NOT_INSTALLED = (
        "Codex is not installed on claw's machine: run `npm install -g @openai/codex` there, "
        "or set CLAW_CODEX_BIN.",
        "claw 所在的电脑上没有安装 Codex：请运行 `npm install -g @openai/codex`，或设置 CLAW_CODEX_BIN。",
    )
    CANNOT_START = (
        "Codex could not start{detail}: run `codex` on claw's machine to see why.",
        "Codex 无法启动{detail}：请在 claw 所在的电脑上运行 `codex` 查看原因。",
    )
    SIGNED_OUT = (
        "Codex is signed out or its key was refused: run `codex login` on claw's machine, then try again.",
        "Codex 未登录或密钥被拒绝：请在 claw 所在的电脑上运行 `codex login`，然后重新发送。",
    )
    RATE_LIMITED = (
        "The model's rate limit or quota was reached{detail}: wait a while, then send this again.",
        "已达到模型的速率或用量上限{detail}：请稍后重新发送。",
    )
    CONTEXT_FULL = (
        "This thread no longer fits in the model's context: start another with /new.",
        "当前线程已超出模型的上下文长度：请用 /new 开始新线程。",
    )
    MODEL_ERROR = (
        "The model failed{detail}: send this again, and check Codex's model settings if it keeps failing.",
        "模型出错{detail}：请重新发送；若反复出错，请检查 Codex 的模型设置。",
    )
    AGENT_DIED = (
        "Codex died in mid-turn and is being restarted: look for half-made changes, then send this again.",
        "Codex 在执行中意外退出，正在重启：请先检查有无未完成的改动，再重新发送。",
    )
    THREAD_GONE = (
        "Codex no longer has this chat's thread, so I am starting afresh, without its history.",
        "Codex 中已找不到本会话的线程，我将从新线程开始，不带之前的历史。",
    )
    THREAD_BUSY = (
        "This thread is open in a terminal or another program: close it there and try again, or use /new.",
        "这个线程正在终端或其他程序中打开：请先在那里关闭再重新发送，或使用 /new。",
    )
    FOLDER_GONE = (
        "The workspace folder no longer exists: restore it, or set CLAW_CODEX_DIR and restart claw.",
        "工作目录已不存在：请恢复该目录，或设置 CLAW_CODEX_DIR 后重启 claw。",
    )
    PROMPT_TOO_LONG = (
        "This message is too long for the agent: save it as a file in the workspace and name that instead.",
        "这条消息对智能体来说太长：请把内容存为工作目录中的文件，再告诉我文件名。",
    )
    SILENT = (
        "The agent was silent for too long{detail}, so I stopped it: try again, or raise silenceTimeout.",
        "智能体长时间没有动静{detail}，已将其停止：请重新发送，或调大 silenceTimeout。",
    )

    # /stop
    STOPPED_TURN = (
        "Stopped the running turn and this thread's background commands. It may have left half-made changes.",
        "已停止当前任务及本线程的后台命令，可能留下未完成的改动。",
    )
    STOPPED_NOTHING = ("No turn was running.", "没有正在执行的任务。")
    STOPPED_COMMANDS = (
        "Any background commands of this thread have ended.",
        "本线程的后台命令（如有）已结束。",
    )
    DISCARDED = ("Queued messages discarded: {count}.", "已丢弃 {count} 条排队中的消息。")
    ALREADY_STOPPING = ("Already stopping.", "正在停止中。")

    # Threads
    NEW_THREAD = (
        "Your next message starts a new thread. /sessions lists the earlier ones.",
        "下一条消息将开始新线程。用 /sessions 可查看之前的线程。",
    )
    NEW_TAKES_NOTHING = (
        "Nothing was done: send /new by itself, and then your message.",
        "未执行：请单独发送 /new，再发送你的消息。",
    )
    NO_THREADS = (
        "This chat has no threads yet. Send a message to start one.",
        "本会话还没有线程，发送消息即可开始。",
    )
    THREADS = ("This chat's threads, newest first:", "本会话的线程（由新到旧）：")
    THREAD_ROW = (
        "{number}. `{id}`, turns: {turns}, last used {time}",
        "{number}. `{id}`，{turns} 轮，最近使用 {time}",
    )
    CURRENT = (" (current)", "（当前）")
    OLDER_THREADS = ("Older ones not shown: {count}.", "另有 {count} 个更早的线程未列出。")
    WHICH_THREAD = (
        "Name a thread by its id, the start of its id, or its number in /sessions.",
        "请给出线程 ID、ID 的开头部分，或它在 /sessions 中的序号。",
    )
    NO_SUCH_THREAD = (
        "This chat has no such thread. See /sessions.",
        "本会话没有这个线程，请查看 /sessions。",
    )
    AMBIGUOUS_THREAD = (
        "{count} threads start with that. Give more of the id, or its number in /sessions.",
        "有 {count} 个线程以此开头。请给出更长的 ID，或它在 /sessions 中的序号。",
    )
    NOT_IN_WORKSPACE = (
        "Codex has no thread with that id in this workspace. Check the id, and the folder in /status.",
        "Codex 在当前工作目录下没有这个线程。请核对 ID，以及 /status 中的目录。",
    )
    SWITCHED = ("Switched to thread `{id}`.", "已切换到线程 `{id}`。")
    DELETED = (
        "This chat has forgotten thread `{id}`. Codex's own copy is untouched.",
        "本会话已移除线程 `{id}`，Codex 自己保存的数据未改动。",
    )

    # Files
    UNNAMED = ("(unnamed file)", "（未命名文件）")
    HELD = ("Got {names}. It goes with your next message.", "已收到 {names}，将随你的下一条消息一起处理。")
    HELD_DROPPED = ("Held files dropped: {count}.", "已丢弃 {count} 个暂存的文件。")
    NOT_RUN = ("Not run. {why}", "未执行。{why}")
    NONE_KEPT = ("No file of that message was kept.", "该消息中的文件均未保留。")
    SENDER_REVOKED = ("The sender's access was revoked meanwhile.", "发送者的权限已被撤销。")
    FILE_MISSED = (
        "A file sent just before this message was refused. Send this again, with another file or without.",
        "这条消息之前的文件被拒收了。请换个文件或不带文件，重新发送这条消息。",
    )
    FILES_GONE = (
        "I no longer have {names}: files are kept for a limited time. Send it again, then your message.",
        "{names} 已被清理：文件只保留一段时间。请重新发送文件，再发送你的消息。",
    )
    TOO_MANY_FILES = (
        "No room for {names}: a prompt takes {limit} files, and {held} are held. "
        "Send fewer, or drop the held ones with /stop.",
        "无法接收 {names}：每条任务最多 {limit} 个文件，现已暂存 {held} 个。"
        "请少发几个，或用 /stop 丢弃暂存的文件。",
    )
    QUOTE_LEFT_OUT = (
        "I left out the quoted {names}, since its author has no access. Send it yourself if it is needed.",
        "引用的 {names} 未被采用，因为它的发送者没有权限。如有需要，请你自己发送该文件。",
    )
    COMMAND_TAKES_NO_FILES = (
        "A command takes no files, so I left them out. Send them again by themselves, or with a task.",
        "命令不能附带文件，文件未被接收。请单独发送，或随任务一起发送。",
    )
    WHICH_FILE = (
        "Name a file in the workspace: `/get out/chart.png`.",
        "请给出工作目录中的文件，如 `/get out/chart.png`。",
    )
    NO_CHANGES = ("The workspace has no uncommitted changes.", "工作目录没有未提交的改动。")
    FILE_NOT_SENT = (
        "The chat service did not take {name} (code {code}). Try /get again, or ask for a smaller file.",
        "聊天服务没有接收 {name}（错误码 {code}）。请再用 /get 试一次，或改要一个更小的文件。",
    )
    COPY_GONE = (
        "My copy of {name} was deleted before I could send it. Ask for it again, or use /get.",
        "{name} 的副本在发出前已被清理。请重新索取，或使用 /get。",
    )

    # Why a file was refused, named as in `Refusal`
    BAD_NAME = (
        "{name} was refused: its name is a path, or unfit for a file{detail}. Rename it and send it again.",
        "已拒收 {name}：文件名含有路径或不合法{detail}。请改名后重新发送。",
    )
    BAD_TYPE = (
        "{name} was refused: I do not take that type{detail}. Send an image, PDF, text, log, Markdown, CSV, "
        "JSON, diff or office document.",
        "已拒收 {name}：不支持这种类型{detail}。"
        "请发送图片、PDF、文本、日志、Markdown、CSV、JSON、diff 或办公文档。",
    )
    IS_CODE = (
        "{name} was refused: I take no scripts, SVG or HTML{detail}. Paste the code as text instead.",
        "已拒收 {name}：不接收脚本、SVG 或 HTML{detail}。请把代码作为文字粘贴发送。",
    )
    WRONG_CONTENT = (
        "{name} was refused: its content is not what its name says{detail}. Save it afresh in that format.",
        "已拒收 {name}：内容与扩展名不符{detail}。请按该格式重新保存后再发送。",
    )
    EMPTY_FILE = ("{name} is empty. Check the file and try again.", "{name} 是空文件。请检查后重试。")
    TOO_LARGE = (
        "{name} is over the limit of {limit} MiB. Shrink it, or take only the part that matters.",
        "{name} 超过了 {limit} MiB 的上限。请缩小文件，或只取需要的部分。",
    )
    TOO_SLOW = (
        "{name} took too long to arrive{detail}. Try again, or with a smaller file.",
        "{name} 传输超时{detail}。请重试，或换一个更小的文件。",
    )
    BAD_URL = (
        "{name} was not fetched: its address is not a plain HTTPS one{detail}. Upload the file itself.",
        "未下载 {name}：它的地址不是普通的 HTTPS 地址{detail}。请直接上传文件。",
    )
    NOT_PUBLIC = (
        "{name} was not fetched: its address is not on the public internet{detail}. Upload the file itself.",
        "未下载 {name}：它的地址不在公网上{detail}。请直接上传文件。",
    )
    FAKE_IP = (
        "{name} was not fetched: its host{detail} resolves into 198.18.0.0/15, which means fake-IP DNS. "
        "In Clash on claw's machine, add the host to `dns.fake-ip-filter`, or set `dns.enhanced-mode` to "
        "`redir-host`. Then send it again.",
        "未下载 {name}：它的域名{detail}被解析到 198.18.0.0/15，说明开启了 fake-IP DNS。"
        "请在 claw 所在电脑的 Clash 中把该域名加入 `dns.fake-ip-filter`，"
        "或把 `dns.enhanced-mode` 改为 `redir-host`，然后重新发送。",
    )
    DOWNLOAD_FAILED = (
        "{name} could not be downloaded{detail}. Send it again; if that fails, check claw's network.",
        "{name} 下载失败{detail}。请重新发送；若仍失败，请检查 claw 的网络。",
    )
    NO_ROOM = (
        "I have no room for {name}{detail}. Free some disk space on claw's machine, or try again later.",
        "没有空间保存 {name}{detail}。请清理 claw 所在电脑的磁盘，或稍后重试。",
    )
    NO_SUCH_FILE = (
        "I cannot find or read {name}{detail}. Give its path from the workspace, which /status shows.",
        "找不到或无法读取 {name}{detail}。请给出相对于工作目录的路径，工作目录见 /status。",
    )
    NOT_A_FILE = (
        "{name} is not an ordinary file{detail}. Name one file, or ask the agent to pack a folder first.",
        "{name} 不是普通文件{detail}。请指定单个文件，或先让智能体把文件夹打包。",
    )
    OUTSIDE = (
        "{name} lies outside the workspace and its extra folders, so I do not send it. Copy it in first.",
        "{name} 不在工作目录或附加目录内，不能发送。请先把它复制进来。",
    )
    OWN_FILE = (
        "{name} is one of claw's own files, which are never sent. Read it on claw's machine.",
        "{name} 是 claw 自己的文件，不能发送。请在 claw 所在的电脑上查看。",
    )
    NO_REPOSITORY = (
        "The workspace is not a git repository. Run `git init` there, or fetch single files with /get.",
        "工作目录不是 git 仓库。请在其中运行 `git init`，或用 /get 获取单个文件。",
    )
    GIT_FAILED = (
        "git could not list the changes{detail}. Run `git status` in the workspace to see why.",
        "git 无法列出改动{detail}。请在工作目录中运行 `git status` 查看原因。",
    )

    # /status
    FACT = ("- {label}: {value}", "- {label}：{value}")
    STATE = ("State", "状态")
    IDLE = ("idle", "空闲")
    RUNNING = ("running for {seconds} s", "已执行 {seconds} 秒")
    WAITING = ("waiting for a free slot", "等待空位")
    QUEUE = ("Queued", "排队")
    THREAD = ("Thread", "线程")
    NO_THREAD = ("none yet", "暂无")
    FOLDER = ("Folder", "目录")
    MODEL = ("Model", "模型")
    DEFAULT_MODEL = ("Codex's default", "Codex 默认")
    SANDBOX = ("Sandbox", "沙箱")
    READ_ONLY = (
        "read-only: reads any file, writes none, no network",
        "read-only：可读取任何文件，不可写入，不可联网",
    )
    WORKSPACE_WRITE = (
        "workspace-write: reads any file, writes in {folders}{git}, {network}",
        "workspace-write：可读取任何文件，可写入 {folders}{git}，{network}",
    )
    NOT_IN_GIT = (" but not in .git", "（.git 除外）")
    FULL_ACCESS = (
        "danger-full-access: no limits on files or network",
        "danger-full-access：文件和网络均不受限制",
    )
    NETWORK_ON = ("network on", "可联网")
    NETWORK_OFF = ("no network", "不可联网")

    # /help
    HELP = ("Send a message and the agent works on it. Commands:", "直接发消息，智能体就会处理。命令：")
    A_THREAD = ("<thread>", "<线程>")
    HELP_STATUS = ("the thread, folder, model and queue", "查看线程、目录、模型和队列")
    HELP_STOP = ("stop the running turn and discard the queue", "停止当前任务并清空队列")
    HELP_NEW = ("start a new thread", "开始新线程")
    HELP_SESSIONS = ("list this chat's threads", "列出本会话的线程")
    HELP_SWITCH = ("go back to a thread, by id, prefix or number", "按 ID、前缀或序号切换线程")
    HELP_DELETE = ("forget a thread, by id, prefix or number", "按 ID、前缀或序号移除线程")
    A_PATH = ("<path>", "<路径>")
    HELP_GET = ("send me a file from the workspace", "获取工作目录中的文件")
    HELP_DIFF = ("show the uncommitted changes", "查看未提交的改动")
    HELP_HELP = ("this list", "显示本列表")
