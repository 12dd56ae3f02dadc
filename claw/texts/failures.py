"""Why a turn failed."""

from claw.texts.phrase import Phrase


class FailuresTexts:
    # An agent's failures, named as in `Failure`
    NOT_INSTALLED = Phrase(
        "Codex is not installed on claw's machine: run `npm install -g @openai/codex` there, "
        "or set CLAW_CODEX_BIN.",
        "claw 所在的电脑上没有安装 Codex：请运行 `npm install -g @openai/codex`，或设置 CLAW_CODEX_BIN。",
    )
    CANNOT_START = Phrase(
        "Codex could not start{detail}: run `codex` on claw's machine to see why.",
        "Codex 无法启动{detail}：请在 claw 所在的电脑上运行 `codex` 查看原因。",
    )
    SIGNED_OUT = Phrase(
        "Codex is signed out or its key was refused: run `{codex} login` on claw's machine, then try again.",
        "Codex 未登录或密钥被拒绝：请在 claw 所在的电脑上运行 `{codex} login`，然后重新发送。",
    )
    RATE_LIMITED = Phrase(
        "The model's rate limit or quota was reached{detail}: wait a while, then send this again.",
        "已达到模型的速率或用量上限{detail}：请稍后重新发送。",
    )
    CONTEXT_FULL = Phrase(
        "This thread no longer fits in the model's context: start another with /new.",
        "当前线程已超出模型的上下文长度：请用 /new 开始新线程。",
    )
    MODEL_ERROR = Phrase(
        "The model failed{detail}: send this again, and check Codex's model settings if it keeps failing.",
        "模型出错{detail}：请重新发送；若反复出错，请检查 Codex 的模型设置。",
    )
    AGENT_DIED = Phrase(
        "Codex died in mid-turn and is being restarted: look for half-made changes, then send this again.",
        "Codex 在执行中意外退出，正在重启：请先检查有无未完成的改动，再重新发送。",
    )
    THREAD_GONE = Phrase(
        "Codex no longer has this chat's thread, so I am starting afresh, without its history.",
        "Codex 中已找不到本会话的线程，我将从新线程开始，不带之前的历史。",
    )
    THREAD_BUSY = Phrase(
        "This thread is open in a terminal or another program: close it there and try again, or use /new.",
        "这个线程正在终端或其他程序中打开：请先在那里关闭再重新发送，或使用 /new。",
    )
    FOLDER_GONE = Phrase(
        "The workspace folder no longer exists: restore it, or set CLAW_CODEX_DIR and restart claw.",
        "工作目录已不存在：请恢复该目录，或设置 CLAW_CODEX_DIR 后重启 claw。",
    )
    PROMPT_TOO_LONG = Phrase(
        "This message is too long for the agent: save it as a file in the workspace and name that instead.",
        "这条消息对智能体来说太长：请把内容存为工作目录中的文件，再告诉我文件名。",
    )
    SILENT = Phrase(
        "The agent was silent for too long{detail}, so I stopped it: try again, or raise silenceTimeout.",
        "智能体长时间没有动静{detail}，已将其停止：请重新发送，或调大 silenceTimeout。",
    )

    NO_SUCH_AGENT = Phrase(
        "That profile is unknown or disabled{detail}: choose another with /coder, or send `/route ai`.",
        "该配置不存在或未启用{detail}：请用 /coder 另选一个，或发送 `/route ai`。",
    )
    BAD_FOLDER = Phrase(
        "The working folder cannot be used{detail}: set `working_dir` to a folder in the workspace.",
        "无法使用该目录{detail}：请把 `working_dir` 设为工作目录内的文件夹。",
    )
    COMMAND_FAILED = Phrase(
        "The command failed{detail}: try the profile with `claw agents check`.",
        "命令执行失败{detail}：请用 `claw agents check` 检查该配置。",
    )
    TIMED_OUT = Phrase(
        "Time ran out{detail}, so I stopped it: look for half-made changes, or raise its `timeout`.",
        "执行超时{detail}，已将其停止：请检查有无未完成的改动，或调大它的 `timeout`。",
    )
    ARGUMENT_TOO_LONG = Phrase(
        "The prompt is too long for an argument{detail}: pass it by the profile's `stdin_template`.",
        "提示词太长，无法作为命令行参数{detail}：请改用配置中的 `stdin_template` 传入。",
    )

    # For any agent but the built-in Codex
    FROM_AGENT = Phrase("`{agent}`: {why}", "`{agent}`：{why}")
    OTHER_NOT_INSTALLED = Phrase(
        "Its program was not found{detail}: install it, or correct the profile's `command`.",
        "找不到它的程序{detail}：请安装，或更正配置中的 `command`。",
    )
    OTHER_CANNOT_START = Phrase(
        "It could not start{detail}: run `claw agents check` to see why.",
        "无法启动{detail}：请运行 `claw agents check` 查看原因。",
    )
    OTHER_SIGNED_OUT = Phrase(
        "It is signed out or its key was refused{detail}: sign in on claw's machine, or check its key.",
        "未登录或密钥被拒绝{detail}：请在 claw 所在的电脑上登录，或检查密钥。",
    )
    OTHER_MODEL_ERROR = Phrase(
        "The model failed{detail}: send this again, and check its model settings if it keeps failing.",
        "模型出错{detail}：请重新发送；若反复出错，请检查它的模型设置。",
    )
    OTHER_AGENT_DIED = Phrase(
        "It died in mid-turn{detail}: look for half-made changes, then send this again.",
        "执行中意外退出{detail}：请先检查有无未完成的改动，再重新发送。",
    )
    OTHER_THREAD_GONE = Phrase(
        "It no longer has this chat's thread, so I am starting afresh, without its history.",
        "已找不到本会话的线程，我将从新线程开始，不带之前的历史。",
    )
