"""What the bot says about an agent's own commands, and about a mistyped command."""

from claw.texts.phrase import Phrase


class OwnCommandTexts:
    """`/compact`, `/review`, and any `/word` that is not one of claw's commands."""

    CANNOT_COMPACT = Phrase(
        "{agent} cannot compact a thread. /new starts an empty one.",
        "{agent} 不支持压缩线程。可用 /new 开始新线程。",
    )
    CANNOT_REVIEW = Phrase(
        "{agent} has no review command. Ask it for a review in your own words.",
        "{agent} 没有审查命令。可以直接用文字请它审查。",
    )
    NOTHING_TO_COMPACT = Phrase(
        "This thread is still empty, so there is nothing to compact.", "当前线程还是空的，无需压缩。"
    )
    COMPACTED = Phrase(
        "Compacted. The thread goes on from a summary of what came before.",
        "已压缩。线程将基于之前内容的摘要继续。",
    )
    COMMAND_WITHHELD = Phrase(
        "{agent}'s {command} needs a terminal or changes its settings, so it does not work from chat.",
        "{agent} 的 {command} 需要终端或会更改它的设置，不能在聊天中使用。",
    )
    COMMAND_NEEDS_EDIT = Phrase(
        "{agent} does not load {command} while it may only read. It needs `/access edit`.",
        "{agent} 在只读时不会加载 {command}，需要先用 `/access edit`。",
    )
    OTHERS_NEED_EDIT = Phrase(
        "These need `/access edit`: {names}", "以下命令需要先用 `/access edit`：{names}"
    )
    NO_SUCH_OWN_COMMAND = Phrase(
        "{agent} has no command {command} here.", "{agent} 在这里没有 {command} 命令。"
    )
    SEE_OWN_COMMANDS = Phrase("`/help agent` lists those that work.", "可用的命令见 `/help agent`。")
    USE_INSTEAD = Phrase("Use {command} instead.", "请改用 {command}。")
    INSTEAD_OF_EXIT = Phrase(
        "/stop ends the task, and /new starts a new thread.", "用 /stop 停止任务，或用 /new 开始新线程。"
    )
    DID_YOU_MEAN = Phrase(
        "There is no command {command}. Did you mean {meant}?",
        "没有 {command} 这个命令。你是想用 {meant} 吗？",
    )
    ASK_SEND_AS_TASK = Phrase("Or is it a task for the agent?", "还是说，这是给智能体的任务？")
    SEND_AS_TASK = Phrase("Send as a task", "作为任务发送")
    ASK_RUN_MEANT = Phrase("Run {meant}?", "要执行 {meant} 吗？")
