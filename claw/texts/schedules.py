"""What claw says about schedules."""

from claw.texts.phrase import Phrase


def _bad_field(english: str, chinese: str, values: str) -> Phrase:
    return Phrase(
        f"`{{field}}` is not a valid {english}, which takes {values}. "
        "The order is minute, hour, day, month and weekday, as in `0 9 * * 1-5`.",
        f"`{{field}}` 不是有效的{chinese}，取值范围是 {values}。"
        "顺序为：分、时、日、月、星期，如 `0 9 * * 1-5`。",
    )


class ScheduleTexts:
    """The phrases about schedules."""

    # Reading a time. The agent's tool gives the model the English.
    CRON_MINUTE = _bad_field("minute", "分钟", "0-59")
    CRON_HOUR = _bad_field("hour", "小时", "0-23")
    CRON_DAY = _bad_field("day of the month", "日期", "1-31")
    CRON_MONTH = _bad_field("month", "月份", "1-12")
    CRON_WEEKDAY = _bad_field("weekday", "星期", "0-7")
    CRON_FIVE_FIELDS = Phrase(
        "A cron expression has five fields, with spaces between them: minute, hour, day, month and weekday, "
        "as in `0 9 * * 1-5`. `@hourly`, `@daily`, `@weekly`, `@monthly` and `@yearly` work too.",
        "cron 表达式有五个字段，用空格隔开：分、时、日、月、星期，如 `0 9 * * 1-5`。"
        "也可以写 `@hourly`、`@daily`、`@weekly`、`@monthly` 或 `@yearly`。",
    )
    CRON_SIX_FIELDS = Phrase(
        "That cron expression has more than five fields. Leave out the seconds and the year, as in "
        "`0 9 * * 1-5`. If the sixth is the start of the task, put quotation marks around the five.",
        "这个 cron 表达式超过了五个字段。请去掉秒和年，如 `0 9 * * 1-5`。"
        "如果第六项是任务的开头，请给前五项加上引号。",
    )
    CRON_NEVER = Phrase(
        "`{cron}` would never run, because there is no such date. Check its day and its month.",
        "`{cron}` 永远不会执行，因为没有这样的日期。请检查日和月。",
    )
    BAD_DELAY = Phrase(
        "Give a delay from one second to {days} days, such as `30s`, `10m`, `1h30m` or `1d`.",
        "延时应在 1 秒到 {days} 天之间，如 `30s`、`10m`、`1h30m` 或 `1d`。",
    )
    BAD_MOMENT = Phrase(
        "That is no day and time. Write it like `15:00`, `tomorrow 15:00` or `2030-12-31 15:00`.",
        "无法识别这个时间。请写成 `15:00`、`tomorrow 15:00` 或 `2030-12-31 15:00`。",
    )
    MOMENT_OUT_OF_RANGE = Phrase(
        "That time has passed, or is more than {days} days away.", "这个时间已经过去，或在 {days} 天之后。"
    )
    NO_TIME_ZONE = Phrase(
        "claw cannot tell this machine's time zone. Name it there, as with "
        "`claw config set timeZone Asia/Shanghai`, and try again.",
        "claw 无法确定本机的时区。请在该机器上指定时区后重试，如 `claw config set timeZone Asia/Shanghai`。",
    )

    # Making one.
    SCHEDULE_EXAMPLES = Phrase(
        "`/schedule in 2h check the build`\n`/schedule 0 9 * * 1-5 sum up the commits`\n"
        "`/schedule every Friday at 5 pm, run the tests`",
        "`/schedule in 2h 检查构建`\n`/schedule 0 9 * * 1-5 总结提交`\n`/schedule 每周五下午五点运行测试`",
    )
    SCHEDULE_NEEDS_TASK = Phrase("Write the task after the time:", "请在时间后面写上任务：")
    SCHEDULE_TOO_LONG = Phrase(
        "That task is too long to be shown whole. A schedule takes {limit} characters. "
        "Put the rest in a file, and name it in the task.",
        "任务太长，无法完整显示。定时任务最多 {limit} 个字符。请把其余内容放进文件，并在任务中写明文件名。",
    )
    SCHEDULES_FULL_HERE = Phrase(
        "This chat has {limit} schedules, which is the limit. Delete one with /schedule first.",
        "本会话已有 {limit} 个定时任务，达到上限。请先用 /schedule 删除一个。",
    )
    SCHEDULES_FULL = Phrase(
        "All chats together have {limit} schedules, which is the limit. Delete one with /schedule first.",
        "所有会话合计已有 {limit} 个定时任务，达到上限。请先用 /schedule 删除一个。",
    )
    SCHEDULE_NOT_FOR_BOTS = Phrase(
        "Only a person can make or change a schedule.", "只有真人可以创建或更改定时任务。"
    )
    SCHEDULED = Phrase("Scheduled {id}: {task}", "已创建定时任务 {id}：{task}")
    SCHEDULE_SEE_LIST = Phrase("/schedule pauses or deletes it.", "可用 /schedule 暂停或删除。")
    SCHEDULE_OVER_CAP = Phrase(
        "Schedules and webhooks may start {limit} tasks a day in all (`maxDailyRuns`), "
        "so this one will miss some of its times.",
        "定时任务和 Webhook 每天合计最多执行 {limit} 次（`maxDailyRuns`），所以它有些时间不会执行。",
    )
    NOTHING_SCHEDULED = Phrase(
        "Nothing is scheduled yet. If the agent cannot propose a schedule, send /new and ask again, or type "
        "the time yourself: `/schedule 0 9 * * * <task>` or `/schedule in 2h <task>`.",
        "目前还没有创建定时任务。如果智能体无法提议，请发送 /new 后再说一次，或直接写明时间："
        "`/schedule 0 9 * * * <任务>` 或 `/schedule in 2h <任务>`。",
    )

    # Its facts.
    SCHEDULE_DAYS = Phrase("Mon Tue Wed Thu Fri Sat Sun", "周一 周二 周三 周四 周五 周六 周日")
    SCHEDULE_TIME = Phrase("{weekday} {date} {time}", "{date} {weekday} {time}")
    SCHEDULE_NEXT_TIMES = Phrase("Next runs of {cron}:", "{cron} 接下来的执行时间：")
    SCHEDULE_ONE_TIME = Phrase("It runs once:", "只执行一次：")
    SCHEDULE_TIME_PASSED = Phrase("Its time has passed, so it runs now.", "时间已过，现在就执行。")
    SCHEDULE_ZONE = Phrase("Time zone: {zone}", "时区：{zone}")
    SCHEDULE_WHERE = Phrase("Runs on {agent} in {project}", "由 {agent} 在项目 {project} 中执行")
    SCHEDULE_ON = Phrase("Runs on {agent}", "由 {agent} 执行")
    SCHEDULE_ONCE = Phrase("once", "单次")
    SCHEDULE_NEXT = Phrase("Next: {time}", "下次：{time}")
    SCHEDULE_IS_PAUSED = Phrase("**Paused**", "**已暂停**")
    SCHEDULE_IS_RUNNING = Phrase("Running now", "正在执行")
    SCHEDULE_FAILURES = Phrase("Failures in a row: {count}", "已连续失败 {count} 次")

    # A proposal.
    ASK_SCHEDULE = Phrase("Schedule this task?", "要创建这个定时任务吗？")
    ASK_SCHEDULE_ABOVE = Phrase("Schedule the task above?", "要把上面的任务设为定时任务吗？")
    SCHEDULE_RIGHTS = Phrase("It gets the rights of whoever confirms.", "它将使用确认者的权限。")
    CONFIRM_SCHEDULE = Phrase("Confirm", "确认")
    PROPOSAL_CONFIRMED = Phrase("Scheduled", "已创建")
    PROPOSAL_DISCARDED = Phrase("Discarded. Nothing was scheduled.", "已放弃，没有创建定时任务。")
    PROPOSAL_NOT_OPEN = Phrase(
        "That proposal has expired or was discarded. Ask again for a new one.",
        "该提议已过期或已放弃。请重新提出。",
    )
    PROPOSAL_TAKEN = Phrase(
        "That is scheduled already. /schedule pauses or deletes it.",
        "它已经创建了。可用 /schedule 暂停或删除。",
    )

    # The list, and what can be done there.
    NO_SCHEDULES = Phrase("This chat has no schedules. To make one:", "本会话没有定时任务。可以这样创建：")
    SCHEDULES = Phrase("This chat's schedules:", "本会话的定时任务：")
    SCHEDULES_OPEN = Phrase("Pause, run or delete one:", "选择要暂停、执行或删除的任务：")
    SCHEDULES_USAGE = Phrase(
        "`/schedule pause {id}` pauses one. `resume`, `run`, `delete` and `show` work alike.",
        "`/schedule pause {id}` 暂停一个。把 `pause` 换成 `resume`、`run`、`delete` 或 `show`，"
        "即可恢复、立即执行、删除或查看。",
    )
    SCHEDULE_PAUSE = Phrase("Pause", "暂停")
    SCHEDULE_RESUME = Phrase("Resume", "恢复")
    SCHEDULE_DELETE = Phrase("Delete", "删除")
    SCHEDULE_WHICH = Phrase("Add one of these: {ids}", "请加上其中一个编号：{ids}")
    NO_SUCH_SCHEDULE = Phrase(
        "This chat has no such schedule. /schedule lists them.",
        "本会话没有这个定时任务。发送 /schedule 查看。",
    )
    SCHEDULE_IS_ANOTHERS = Phrase(
        "Only the person who made this schedule, or the owner, can change or run it.",
        "只有创建者或所有者可以更改或执行这个定时任务。",
    )
    SCHEDULE_READ_FIRST = Phrase(
        "Someone else wrote the task above, and it would run with your rights.",
        "上面的任务是别人写的，它将使用你的权限执行。",
    )
    SCHEDULE_RUN_AS_MINE = Phrase("Run it with my rights", "用我的权限执行")
    SCHEDULE_RESUME_AS_MINE = Phrase("Resume it as mine", "由我接手并恢复")
    SCHEDULE_PAUSED = Phrase("Paused {id}: {task}", "已暂停 {id}：{task}")
    SCHEDULE_HOW_TO_RESUME = Phrase(
        "`/schedule resume {id}` resumes it.", "发送 `/schedule resume {id}` 可恢复。"
    )
    SCHEDULE_RESUMED = Phrase("Resumed {id}: {task}", "已恢复 {id}：{task}")
    SCHEDULE_NOT_PAUSED = Phrase("{id} is not paused.", "{id} 没有暂停。")
    SCHEDULE_DELETED = Phrase("Deleted {id}. It was:", "已删除 {id}。它的内容是：")
    SCHEDULE_RUN_GOES_ON = Phrase(
        "Its last run is still going. /stop ends it.", "它的上一次执行还没结束，可用 /stop 停止。"
    )
    SCHEDULE_CAP_REACHED = Phrase(
        "Schedules and webhooks have had their {limit} tasks for today (`maxDailyRuns`). "
        "Send the task as a message, or try again tomorrow.",
        "定时任务和 Webhook 今天的 {limit} 次已用完（`maxDailyRuns`）。请把任务作为消息发送，或明天再试。",
    )
    SCHEDULE_STARTED = Phrase("Running {id} now: {task}", "现在执行 {id}：{task}")

    # What the scheduler says.
    SCHEDULE_FAILED_OFTEN = Phrase(
        "It has failed {count} times in a row. Resume it once the cause is fixed.",
        "它已连续失败 {count} 次。请排除原因后再恢复。",
    )
    SCHEDULE_NOT_DONE = Phrase(
        "Its one run did not get done. It is kept, so that you can run it again.",
        "它唯一的一次执行没有完成。任务已保留，可以再次执行。",
    )
    SCHEDULE_CREATOR_GONE = Phrase(
        "The person who made it no longer has access.", "它的创建者已没有使用权限。"
    )
    SCHEDULE_ZONE_GONE = Phrase(
        "This machine no longer knows its time zone, {zone}. Install `tzdata` there, and resume it.",
        "本机已无法识别它的时区 {zone}。请在该机器上安装 `tzdata` 后再恢复。",
    )
