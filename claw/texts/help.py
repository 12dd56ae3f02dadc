"""`/help`."""

from claw.texts.phrase import Phrase


class HelpTexts:
    HELP = Phrase("Send a message and the agent works on it. Commands:", "直接发消息，智能体就会处理。命令：")
    A_THREAD = Phrase("<thread>", "<线程>")
    HELP_STATUS = Phrase("the thread, folder, model and queue", "查看线程、目录、模型和队列")
    HELP_STOP = Phrase("stop the running turn and discard the queue", "停止当前任务并清空队列")
    HELP_NEW = Phrase("start a new thread", "开始新线程")
    HELP_SESSIONS = Phrase(
        "list this chat's threads; with `all`, the terminal's too",
        "列出本会话的线程；加 `all` 则包括终端中的",
    )
    HELP_SWITCH = Phrase("go back to a thread, by id, prefix or number", "按 ID、前缀或序号切换线程")
    HELP_DELETE = Phrase("forget a thread, by id, prefix or number", "按 ID、前缀或序号移除线程")
    A_PATH = Phrase("<path>", "<路径>")
    HELP_GET = Phrase("send me a file from the workspace", "获取工作目录中的文件")
    HELP_DIFF = Phrase("show the uncommitted changes", "查看未提交的改动")
    HELP_HELP = Phrase("this list", "显示本列表")
