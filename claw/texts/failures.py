"""What the bot says when an agent fails."""

from claw.texts.phrase import Phrase


class FailureTexts:
    """One phrase for each `Failure`, with the cause and the cure. `detail` comes in brackets, or is empty."""

    NOT_INSTALLED = Phrase(
        "Codex is not installed on claw's machine. "
        "Run `npm install -g @openai/codex` there, or set CLAW_CODEX_BIN.",
        "claw 所在的电脑上没有安装 Codex。请运行 `npm install -g @openai/codex`，或设置 CLAW_CODEX_BIN。",
    )
    CANNOT_START = Phrase(
        "Codex could not start{detail}. Run `codex` on claw's machine to see why.",
        "Codex 无法启动{detail}。请在 claw 所在的电脑上运行 `codex` 查看原因。",
    )
    SIGNED_OUT = Phrase(
        "Codex is signed out or its key was refused. Run `{command}` on claw's machine, then try again.",
        "Codex 未登录或密钥被拒绝。请在 claw 所在的电脑上运行 `{command}`，然后重试。",
    )
    RATE_LIMITED = Phrase(
        "The model's rate limit or quota was reached{detail}. Wait a while, then try again.",
        "已达到模型的速率或用量上限{detail}。请稍后重试。",
    )
    SPEND_LIMIT = Phrase(
        "The model's account is out of credit or has reached its spending limit{detail}. "
        "Add credit or raise the limit with the model's provider, then try again.",
        "模型账户余额不足，或已达到消费上限{detail}。请到模型服务商处充值或提高上限，然后重试。",
    )
    THREAD_BUDGET = Phrase(
        "This thread has used up its token budget{detail}. "
        "Start a new one with /new, or raise the budget in the agent's own settings.",
        "当前线程的 token 预算已用完{detail}。请用 /new 开始新线程，或在智能体自己的设置中提高预算。",
    )
    MODEL_NOT_FOUND = Phrase(
        "The model does not exist, or this account cannot use it{detail}. "
        "Choose another with /model, or check the agent's model settings.",
        "该模型不存在，或当前账户无权使用{detail}。请用 /model 另选一个，或检查智能体的模型设置。",
    )
    MODEL_BUSY = Phrase(
        "The model's service is overloaded or down{detail}. Try again later, or switch with /model.",
        "模型服务繁忙或暂不可用{detail}。请稍后重试，或用 /model 换一个模型。",
    )
    MODEL_REFUSED = Phrase(
        "The request was refused{detail}. Trying again unchanged will not help. "
        "Reword the task, or check what the model's account is allowed to do.",
        "请求被拒绝{detail}。原样重试没有用，请换一种说法，或检查模型账户的权限。",
    )
    CONTEXT_FULL = Phrase(
        "This thread has grown too long for the model. Start a new one with /new.",
        "当前线程太长，模型已无法处理。请用 /new 开始新线程。",
    )
    MODEL_ERROR = Phrase(
        "The model failed{detail}. Try again. If it keeps failing, check Codex's model settings.",
        "模型出错{detail}。请重试；若反复出错，请检查 Codex 的模型设置。",
    )
    MODEL_UNREACHABLE = Phrase(
        "The model could not be reached{detail}. "
        "Check the network and the proxy on claw's machine, then try again.",
        "无法连接模型{detail}。请检查 claw 所在电脑的网络和代理，然后重试。",
    )
    AGENT_DIED = Phrase(
        "Codex quit during this task{detail}, and is being restarted.",
        "Codex 在执行中意外退出{detail}，正在重启。",
    )
    THREAD_GONE = Phrase(
        "Codex no longer has this chat's thread. I am starting a new one, without the earlier messages.",
        "Codex 中已找不到本会话的线程。我将开始新线程，不带之前的消息。",
    )
    THREAD_BUSY = Phrase(
        "This thread is open in a terminal or another program. Close it there and try again, or use /new.",
        "这个线程正在终端或其他程序中打开。请先在那里关闭再重试，或使用 /new。",
    )
    FOLDER_GONE = Phrase(
        "The project's folder no longer exists. Restore it, or choose another with /project.",
        "项目目录已不存在。请恢复该目录，或用 /project 选择其他项目。",
    )
    PROMPT_TOO_LONG = Phrase(
        "This message is too long for the agent. Save it as a file in the project, and send the file's name.",
        "这条消息对智能体来说太长。请把内容存为项目中的文件，再告诉我文件名。",
    )
    SILENT = Phrase(
        "The agent was silent for too long{detail}, so I stopped it. Try again, or raise `silenceTimeout`.",
        "智能体长时间没有动静{detail}，已将其停止。请重试，或调大 `silenceTimeout`。",
    )
    CANNOT_CONFINE = Phrase(  # its `detail` is a sentence: the phrase of an `Obstacle`
        "It did not run, because it needs a sandbox and has none. {detail}",
        "它需要沙箱但没有沙箱，因此没有执行。{detail}",
    )

    # Only a profile's agent fails in these ways.
    NO_SUCH_AGENT = Phrase(
        "That agent is unknown or disabled{detail}. Choose another with /agent.",
        "该智能体不存在或未启用{detail}。请用 /agent 另选一个。",
    )
    BAD_FOLDER = Phrase(
        "The working folder cannot be used{detail}. Set `working_dir` to a folder inside the project.",
        "无法使用该目录{detail}。请把 `working_dir` 设为项目内的文件夹。",
    )
    COMMAND_FAILED = Phrase(
        "The command failed{detail}. Run `claw agents check` to test it.",
        "命令执行失败{detail}。请运行 `claw agents check` 检查。",
    )
    STEP_REFUSED = Phrase("It stopped at a step that was not allowed.", "它遇到不被允许的操作，已停止。")
    TIMED_OUT = Phrase(
        "Time ran out{detail}, so I stopped it. Raise the profile's `timeout` if it needs longer.",
        "执行超时{detail}，已将其停止。如需更长时间，请调大配置中的 `timeout`。",
    )
    ARGUMENT_TOO_LONG = Phrase(
        "The message is too long for a command line{detail}. Pass it with the profile's `stdin_template`.",
        "消息太长，无法作为命令行参数{detail}。请改用配置中的 `stdin_template` 传入。",
    )

    # Any agent but the built-in Codex is named first, and has these in place of the phrases about Codex.
    FROM_AGENT = Phrase("`{agent}`: {why}", "`{agent}`：{why}")
    OTHER_NOT_INSTALLED = Phrase(
        "Its program was not found{detail}. Install it, or correct the profile's `command`.",
        "找不到它的程序{detail}。请安装，或更正配置中的 `command`。",
    )
    OTHER_CANNOT_START = Phrase(
        "It could not start{detail}. Run `claw agents check` to see why.",
        "无法启动{detail}。请运行 `claw agents check` 查看原因。",
    )
    OTHER_SIGNED_OUT = Phrase(
        "It is signed out or its key was refused{detail}. Run `{command}` on claw's machine, then try again.",
        "未登录或密钥被拒绝{detail}。请在 claw 所在的电脑上运行 `{command}`，然后重试。",
    )
    KEY_REFUSED = Phrase(  # the assistant's, which has no sign-in
        "Its key was refused{detail}. Correct the variable that `apiKeyEnv` names, and restart claw.",
        "密钥被拒绝{detail}。请更正 `apiKeyEnv` 指定的环境变量，然后重启 claw。",
    )
    OTHER_MODEL_ERROR = Phrase(
        "The model failed{detail}. Try again. If it keeps failing, check the agent's model settings.",
        "模型出错{detail}。请重试；若反复出错，请检查它的模型设置。",
    )
    OTHER_AGENT_DIED = Phrase(
        "It quit during this task{detail}.",
        "执行中意外退出{detail}。",
    )
    MAY_BE_HALF_DONE = Phrase(
        "The task may be half done, so check before you try again.",
        "任务可能只完成了一部分，请先检查再重试。",
    )
    OTHER_THREAD_GONE = Phrase(
        "It no longer has this chat's thread. I am starting a new one, without the earlier messages.",
        "已找不到本会话的线程。我将开始新线程，不带之前的消息。",
    )
