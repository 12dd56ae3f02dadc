"""`/status`."""

from claw.texts.phrase import Phrase


class StatusTexts:
    FACT = Phrase("- {label}: {value}", "- {label}：{value}")
    STATE = Phrase("State", "状态")
    IDLE = Phrase("idle", "空闲")
    RUNNING = Phrase("running for {seconds} s", "已执行 {seconds} 秒")
    WAITING = Phrase("waiting for a free slot", "等待空位")
    QUEUE = Phrase("Queued", "排队")
    THREAD = Phrase("Thread", "线程")
    NO_THREAD = Phrase("none yet", "暂无")
    FOLDER = Phrase("Folder", "目录")
    MODEL = Phrase("Model", "模型")
    DEFAULT_MODEL = Phrase("Codex's default", "Codex 默认")
    SANDBOX = Phrase("Sandbox", "沙箱")
    READ_ONLY = Phrase(
        "read-only: reads any file, writes none, no network",
        "read-only：可读取任何文件，不可写入，不可联网",
    )
    WORKSPACE_WRITE = Phrase(
        "workspace-write: reads any file, writes in {folders}{git}, {network}",
        "workspace-write：可读取任何文件，可写入 {folders}{git}，{network}",
    )
    NOT_IN_GIT = Phrase(" but not in .git", "（.git 除外）")
    FULL_ACCESS = Phrase(
        "danger-full-access: no limits on files or network",
        "danger-full-access：文件和网络均不受限制",
    )
    NO_SANDBOX = Phrase("none: this command runs outside Codex's sandbox", "无：该命令在 Codex 沙箱之外运行")
    OWN_LIMITS = Phrase("as this agent and its profile allow", "取决于该智能体及其配置")
    ONLY_DELEGATES = Phrase(
        "none: the assistant hands work to profiles, which run outside Codex's sandbox",
        "无：助手把工作交给其他智能体，它们在 Codex 沙箱之外运行",
    )
    NETWORK_ON = Phrase("network on", "可联网")
    NETWORK_OFF = Phrase("no network", "不可联网")
