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
    WEBHOOK_KEEPS_LEVEL = Phrase(
        "This webhook runs at `{level}`, whatever this chat's access is. "
        "Its data may have told the agent to try this.",
        "无论本会话的权限如何，这个 Webhook 都以 `{level}` 权限运行。这次尝试可能是它收到的数据唆使的。",
    )
    WEBHOOK_COULD_HAVE_LEVEL = Phrase(
        "If your own task needs this, remove the webhook and add it again with `--access {level}`.",
        "如果你交给它的任务确实需要，请删除这个 Webhook，再用 `--access {level}` 重新添加。",
    )
    LEVEL_IS_SET_THERE = Phrase(
        "This ran in another project. Send `/project {project}` before you change the access.",
        "这次任务在另一个项目中运行。修改权限前，请先发送 `/project {project}`。",
    )
    WEBHOOK_NEEDS_SANDBOX = Phrase(
        "Anyone may have written a webhook's data, and I cannot hold {agent} to the `{level}` level. {why}",
        "Webhook 的数据可能来自任何人，而我无法把 {agent} 限制在 `{level}` 级别。{why}",
    )
