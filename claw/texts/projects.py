"""`/project`."""

from claw.texts.phrase import Phrase


class ProjectsTexts:
    PROJECT = Phrase("Project", "项目")
    PROJECTS = Phrase("Projects:", "项目：")
    FROM_PROJECT = Phrase("`{value}` (from the project)", "`{value}`（项目设置）")
    PROJECT_USAGE = Phrase(
        "Send `/project <name>` to move this chat.", "发送 `/project <名称>` 切换本会话的项目。"
    )
    NO_PROJECTS = Phrase(
        "To add more, list them under `projects` in claw's config file, and restart claw.",
        "如需添加项目，请写入 claw 配置文件的 `projects`，然后重启 claw。",
    )
    NO_SUCH_PROJECT = Phrase(
        "This chat has not moved: no project here has that name. Give a name from the list, not a path.",
        "未切换：没有这个项目。请使用列表中的名称，不能使用路径。",
    )
    MOVED = Phrase("This chat is now in {project}.", "本会话已切换到 {project}。")
    GOES_ON = Phrase("Thread `{id}` goes on.", "将继续线程 `{id}`。")
    STARTS_ANEW = Phrase("The next message starts a thread.", "下一条消息将开始新线程。")
    STILL_HELD = Phrase("Held here for your next message: {names}.", "以下文件将随下一条消息发送：{names}。")
    ADRIFT = Phrase(
        "This chat's project was removed, points to another folder now, or is closed to this account. "
        "Nothing runs until you choose one with /project.",
        "本会话的项目已被删除、已指向其他目录，或不再对本账号开放。"
        "用 /project 重新选择之前，不会执行任何任务。",
    )
    HELP_PROJECT = Phrase("list the projects, or move this chat to one", "列出项目，或切换本会话的项目")
