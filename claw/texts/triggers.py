"""What claw says about the tasks that scripts, schedules and webhooks start."""

from claw.texts.phrase import Phrase


class TriggerTexts:
    """The line that says where such a task came from, and why one did not run."""

    BY_SCRIPT = Phrase("**From a script** · {task}", "**来自脚本** · {task}")
    BY_SCHEDULE = Phrase("**Schedule** {name} · {task}", "**定时任务** {name} · {task}")
    BY_WEBHOOK = Phrase("**Webhook** {name}", "**Webhook** {name}")
    RUNS_LATE = Phrase("This run is late. It was due at {time}.", "这次是补跑，原定时间是 {time}。")
    SCRIPTS_TASK = Phrase("a script's task", "脚本发起的任务")  # a `what`, as THIS_TASK is
    SCHEDULES_TASK = Phrase("a scheduled task", "定时任务")
    WEBHOOKS_TASK = Phrase("a webhook's task", "Webhook 发起的任务")

    DAILY_CAP_REACHED = Phrase(
        "Not run. Schedules and webhooks have reached their limit of {limit} tasks a day, so no more will "
        "run until tomorrow. To allow more, raise `maxDailyRuns` in claw's config file.",
        "未执行。定时任务和 Webhook 已达到每天 {limit} 次的上限，明天之前不会再执行。"
        "如需更多，请调高 claw 配置文件中的 `maxDailyRuns`。",
    )
    ITS_USER_LOST_ACCESS = Phrase(
        "The person whose rights it uses no longer has access.", "它所使用的用户权限已被撤销。"
    )
    ITS_PROJECT_IS_GONE = Phrase(
        "Its project was removed, moved to another folder, or closed to this bot.",
        "它的项目已被删除、改到了其他目录，或不再对这个机器人开放。",
    )
    WAITED_TOO_LONG = Phrase(
        "I was offline when it came at {time}, and it waited too long.",
        "它在 {time} 到达时我不在线，已等待太久。",
    )
    WEBHOOK_NEEDS_SANDBOX = Phrase(
        "Anyone may have written a webhook's data, and I cannot hold {agent} to the `{level}` level. {why}",
        "Webhook 的数据可能来自任何人，而我无法把 {agent} 限制在 `{level}` 级别。{why}",
    )
