"""What claw says about a race between the user's agents."""

from claw.texts.phrase import Phrase


class RaceTexts:
    """The messages of `/race`."""

    # Why a command does nothing
    RACE_USAGE = Phrase(
        "To start a race, name a task: `/race Fix the login bug`. To choose the agents, put them first: "
        "`/race codex,claude <task>`.",
        "要发起比赛，请写上任务：`/race 修复登录问题`。"
        "要指定参赛者，请写在任务前面：`/race codex,claude <任务>`。",
    )
    RACE_NEEDS_MINUTES = Phrase(
        "The roundtable has no minutes yet. Send /finish, and then /race.",
        "圆桌还没有纪要。请先发送 /finish，再发送 /race。",
    )
    RACE_STILL_RUNS = Phrase(
        "A race is under way, or waits in line. Wait for its results, or send /stop.",
        "已有比赛正在进行或排队。请等待结果，或发送 /stop。",
    )
    RACE_ALREADY_OPEN = Phrase(
        "The last race still waits for your pick. Pick a result or discard them all, then send this again.",
        "上一场比赛还在等你选择。请先选一个结果或全部放弃，再重发这条消息。",
    )
    TOO_MANY_RACES = Phrase(
        "{limit} races are open already. End one in its chat, with `/race pick none`.",
        "已有 {limit} 场比赛没有结束。请到对应的会话里，用 `/race pick none` 结束一场。",
    )
    RACE_NONE = Phrase("No race waits for a pick here.", "这里没有等待选择的比赛。")
    RACE_STALE = Phrase("That race is over, so its buttons no longer work.", "那场比赛已结束，按钮已失效。")
    RACE_WHICH = Phrase(
        "Name one result by its number alone, as in `/race {verb} {number}`. There are: {numbers}.",
        "请只写一个结果的编号，例如 `/race {verb} {number}`。可以选择：{numbers}。",
    )
    ENTRANT_HAS_NO_RESULT = Phrase(
        "Entrant {number} changed no file that a pick could apply.",
        "{number} 号没有可以采用的文件改动。",
    )
    RACE_RAN_ELSEWHERE = Phrase(
        "That race ran in another project or branch. Send {command}, and pick again.",
        "那场比赛属于另一个项目或分支。请先发送 {command}，再重新选择。",
    )
    RACE_TAKES_NO_STEERING = Phrase(
        "A race cannot be steered, so nobody got this. Tell the winner later, or send /stop and start again.",
        "比赛中不能补充指示，这条消息没有转达。可以之后告诉获胜者，或发送 /stop 后重新开始。",
    )
    RACE_PROJECT_GONE = Phrase(
        "That race ran in a project that this chat can no longer use. Send `/race pick none` to discard it.",
        "那场比赛属于本会话已无法使用的项目。可发送 `/race pick none` 放弃它。",
    )
    RACE_FOLDER_GONE = Phrase(
        "That entrant's folder has been deleted. Pick another, or send `/race pick none`.",
        "这位参赛者的目录已被删除。请另选一个，或发送 `/race pick none`。",
    )
    RACE_CONFLICT = Phrase(
        "I changed nothing, because your folder has other edits to {files}. Take those back and pick again, "
        "or copy what you need from `/race diff {number}`.",
        "你的目录里对 {files} 另有改动，与这个结果冲突，因此没有做任何改动。"
        "请撤回那些改动后重新选择，或从 `/race diff {number}` 中取用所需内容。",
    )
    RACE_HALF_APPLIED = Phrase(
        "An earlier pick of result {number} was cut short, so part of it may be in your folder. "
        "Send `/race pick {number}` to finish it, or `/race pick none`.",
        "之前采用 {number} 号结果时中断了，你的目录里可能已有它的部分改动。"
        "发送 `/race pick {number}` 完成它，或发送 `/race pick none`。",
    )

    # While it runs
    RACE_BEGUN = Phrase(
        "The race has begun: {names}. Send /race to see how they are doing, or /stop to end it.",
        "比赛开始：{names}。发送 /race 查看进展，发送 /stop 终止。",
    )
    RACE_LIVE = Phrase(
        "**Race.** Each agent works in its own copy of the project.",
        "**比赛中**：每个智能体各用一份项目副本。",
    )
    RACE_REVIEWING = Phrase(
        "**Race.** A reviewer is comparing the results.", "**比赛中**：评审正在比较各个结果。"
    )
    RACE_SUMMARISING = Phrase(
        "**Race.** I am summing up this conversation for the agents.",
        "**比赛中**：正在为参赛者整理之前的对话。",
    )
    RACE_WITHOUT_SUMMARY = Phrase(
        "I could not sum up this conversation, so the agents get only the task.",
        "无法整理之前的对话，参赛者只会收到这条任务。",
    )
    ENTRANT_AWAITS_APPROVAL = Phrase("waiting for an approval…", "等待批准……")
    ENTRANT_PREPARING = Phrase("copying the project…", "正在复制项目……")
    ENTRANT_WAITING = Phrase("waiting its turn…", "等待空位……")
    ENTRANT_WORKING = Phrase("working…", "正在工作……")
    ENTRANT_CHECKING = Phrase("being checked…", "正在检查……")
    ENTRANT_DONE = Phrase("finished", "已完成")
    ENTRANT_FAILED = Phrase("✗ did not finish", "✗ 没有完成")
    ENTRANT_ASKS = Phrase("**Race entrant {name}**", "**参赛者 {name}**")
    RACE_STOPPED = Phrase("Stopped the race, and applied none of its work.", "比赛已终止，没有采用任何改动。")
    RACE_REVIEW_STOPPED = Phrase(
        "The race's review was stopped, but its results are in. Send /race to see them.",
        "比赛的评审已停止，但结果都在。发送 /race 查看。",
    )
    RACE_CUT_SHORT = Phrase(
        "The race was cut short, and none of its work was applied.", "比赛中断了，没有采用任何改动。"
    )

    # The results
    RACE_RESULTS = Phrase("**Race results, as claw measured them**", "**比赛结果（claw 实测）**")
    RACE_RESULTS_IN_COLUMNS = Phrase(
        "**Race results.** Each card has what claw measured, and under the line a model's opinion.",
        "**比赛结果**：每张卡片的虚线上方是 claw 实测的数据，下方是模型的看法。",
    )
    RACE_NO_RESULTS = Phrase(
        "**No entrant changed a file that a pick could apply.**",
        "**没有参赛者做出可以采用的文件改动。**",
    )
    RACE_TABLE = Phrase(
        "| Entrant | Check | Changes | Time | Tokens |", "| 参赛者 | 检查 | 改动 | 用时 | Token |"
    )
    CHECK_PASSED = Phrase("✓ passed", "✓ 通过")
    CHECK_FAILED = Phrase("✗ failed", "✗ 未通过")
    CHECK_TIMED_OUT = Phrase("✗ timed out", "✗ 超时")
    CHECK_NOT_RUN = Phrase("not tested", "未测试")
    ENTRANT_CHECK = Phrase("Check: {outcome}", "检查：{outcome}")
    ENTRANT_NO_CHANGES = Phrase("no changes", "没有改动")
    ENTRANT_ONE_FILE = Phrase("1 file, +{added} −{removed}", "1 个文件，+{added} −{removed}")
    ENTRANT_FILES = Phrase("{count} files, +{added} −{removed}", "{count} 个文件，+{added} −{removed}")
    ENTRANT_SECONDS = Phrase("{seconds} s", "{seconds} 秒")
    ENTRANT_MINUTES = Phrase("{minutes} min {seconds} s", "{minutes} 分 {seconds} 秒")
    ENTRANT_TOKENS = Phrase("{count} tokens", "{count} token")
    ENTRANT_SETUP_FAILED = Phrase("Its `setup` command failed.", "它的 `setup` 命令失败了。")
    REMOVED_TESTS = Phrase("Removed existing tests: {files}", "删除了原有测试：{files}")
    CHANGED_TESTS = Phrase(
        "Changed existing tests, or how they run: {files}", "改动了原有测试或其运行方式：{files}"
    )
    EXTENDED_TESTS = Phrase("Added lines to existing tests: {files}", "在原有测试文件里新增了内容：{files}")
    ENTRANT_LEFT_UNSAVED = Phrase(
        "A pick leaves out these ignored or large files that it wrote: {files}",
        "它写的这些文件被忽略或过大，采用时不会带上：{files}",
    )
    RACE_COPIES_LACK = Phrase(
        "The copies lacked {files}: hidden, too large or too many to copy. That can fail a check.",
        "项目副本里缺少 {files}：它们被隐藏、过大或数量过多。检查可能因此失败。",
    )
    ENTRANT_REPORT = Phrase("Its own report:", "它自己的说明：")
    RACE_UNTESTED = Phrase(
        'Nothing was tested, because this project has no check. Add one such as `"check": "pytest -q"` to '
        "{where}.",
        '这个项目没有设置检查命令，所以没有做任何测试。请在{where}中加上类似 `"check": "pytest -q"` 的设置。',
    )
    RACE_MAY_LACK_SETUP = Phrase(
        "Every check failed. The copies lack ignored files, such as `node_modules` or `.venv`. If the check "
        "needs those, set `setup` or `copy` in {where}.",
        "所有检查都没有通过。项目副本里没有 `node_modules`、`.venv` 这类被忽略的文件。"
        "如果检查需要它们，请在{where}中设置 `setup` 或 `copy`。",
    )
    RACE_FOLDER_CHANGED = Phrase(
        "Your own folder changed during the race. A pick keeps those edits, which the checks did not see.",
        "比赛期间，你自己的目录有了改动。采用结果时会保留这些改动，但两者没有一起测试过。",
    )
    RACE_OPINION = Phrase(
        "**A model's opinion.** {agent} compared the results without being told who wrote which.",
        "**模型的看法**：{agent} 在不知道作者的情况下比较了各个结果。",
    )
    ENTRANT_VERDICT = Phrase("Model's opinion: {verdict}", "模型的看法：{verdict}")
    RACE_FAVOURITE = Phrase("It prefers **{name}**.", "它更看好 **{name}**。")
    RACE_NO_FAVOURITE = Phrase("It prefers none of them.", "它没有看好的结果。")
    RACE_NO_REVIEW = Phrase("No model has reviewed these results.", "这些结果没有经过模型评审。")

    # The pick
    RACE_ASK = Phrase("Which result should go into your folder?", "要把哪个结果用到你的目录里？")
    RACE_DIFF = Phrase("Diff {number}", "差异 {number}")
    RACE_PICK = Phrase("Pick {number}", "选 {number}")
    RACE_ASK_AFTER_DIFF = Phrase("Put this result into your folder?", "要把这个结果用到你的目录里吗？")
    RACE_ALL_RESULTS = Phrase("All results", "全部结果")
    RACE_PICK_NONE = Phrase("Discard all", "全部放弃")
    RACE_HOW_TO_PICK = Phrase(
        "`/race diff {number}` shows a result, and `/race pick {number}` puts it into your folder. "
        "`/race pick none` discards them all.",
        "`/race diff {number}` 查看某个结果，`/race pick {number}` 把它用到你的目录里。"
        "`/race pick none` 全部放弃。",
    )
    RACE_SHOWN_AGAIN = Phrase("Shown again below.", "已在下方重新显示。")
    RACE_OUTCOME = Phrase("Picked {number} · {agent}", "已选 {number} · {agent}")
    RACE_PICKED = Phrase(
        "The result of **{name}** is now in your folder.", "**{name}** 的结果已用到你的目录里。"
    )
    RACE_PICK_CHANGED_NOTHING = Phrase(
        "Picking **{name}** changed no file in your folder, so there is nothing to undo.",
        "采用 **{name}** 没有改动你目录里的任何文件，因此无需撤销。",
    )
    RACE_KEPT_MOVED = Phrase(
        "I kept {files}, which it had moved among those.", "{files} 被它移到了上述位置，因此我保留了原文件。"
    )
    RACE_GOES_ON = Phrase("{agent} goes on from there.", "接下来由 {agent} 继续。")
    RACE_LEFT_PROTECTED = Phrase(
        "I left out its changes to {files}, which agents may not write at this access level.",
        "它对 {files} 的改动没有采用，因为在当前权限下智能体不能写这些文件。",
    )
    RACE_DISCARDED = Phrase("Discarded all the results.", "已放弃全部结果。")
    RACE_DISCARDED_HALF_APPLIED = Phrase(
        "Discarded all the results. An earlier pick was cut short, so look at /diff for what it left.",
        "已放弃全部结果。之前有一次采用中断了，请用 /diff 查看它留下的改动。",
    )
    RACE_EXPIRED = Phrase(
        "Nobody picked a result for {days} days, so the race's results were deleted.",
        "{days} 天内没有人做出选择，比赛结果已删除。",
    )

    # In /status
    RACE = Phrase("Race", "比赛")
    RACE_UNDER_WAY = Phrase("under way", "进行中")
    RACE_AWAITS_PICK = Phrase(
        "waiting for your pick. /race shows the results.", "等你选择。发送 /race 查看结果。"
    )
