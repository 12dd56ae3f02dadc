"""What the bot says about a task's changes: their summary, `/undo`, `/diff` and `/check`."""

from claw.texts.phrase import Phrase


class CheckpointTexts:
    """Checkpoints, diffs and checks."""

    # After a task
    ONE_FILE_CHANGED = Phrase(
        "{count} file changed, +{added} −{removed}", "改动了 {count} 个文件，+{added} −{removed}"
    )
    FILES_CHANGED = Phrase(
        "{count} files changed, +{added} −{removed}", "改动了 {count} 个文件，+{added} −{removed}"
    )
    DIFF = Phrase("Diff", "查看改动")
    UNDO = Phrase("Undo", "撤销")
    REDO = Phrase("Redo", "恢复")
    CHECK = Phrase("Check", "检查")
    SHARED_FOLDER = Phrase(
        "Another chat changed this folder at the same time, so some of these changes may be theirs.",
        "另一个会话同时改动了这个目录，其中一些改动可能是它的。",
    )
    OWN_BRANCH = Phrase("Use my own branch", "改用独立分支")
    HOW_TO_GET_BRANCH = Phrase(
        "To work in a folder of your own, send `{command}`.", "如需在独立目录中工作，请发送 `{command}`。"
    )
    RUNS_WITHOUT_CHECKPOINTS = Phrase(
        "Tasks run here without checkpoints, so /undo cannot revert them.",
        "这里的任务没有检查点，无法用 /undo 撤销。",
    )
    TURN_NOT_SAVED = Phrase(
        "I could not save what this task changed, so /undo cannot revert it.",
        "未能保存这个任务的改动，无法用 /undo 撤销。",
    )
    FOLDER_TOO_LARGE = Phrase(
        "The folder is too large to save quickly. Use a project's own folder, or list its large folders in "
        "`.gitignore`.",
        "这个目录太大，无法快速保存。请改用具体项目的目录，或把大目录写进 `.gitignore`。",
    )
    CHECKPOINTS_TOO_NEW = Phrase(
        "A newer claw wrote this folder's checkpoints. Upgrade claw to use them.",
        "这个目录的检查点由更新版本的 claw 写入，请升级 claw。",
    )

    # Lists
    AND_MORE_FILES = Phrase("{shown} and {count} more", "{shown}，另有 {count} 个")
    MORE_ROWS = Phrase("…and {count} more", "……还有 {count} 个")
    MARK_NEW = Phrase(" (new)", "（新增）")
    MARK_DELETED = Phrase(" (deleted)", "（删除）")
    MARK_BROUGHT_BACK = Phrase(" (brought back)", "（找回）")
    BINARY = Phrase("binary", "二进制")

    # /undo and /redo
    UNDID = Phrase("Undid the task's changes in:", "已撤销该任务对以下文件的改动：")
    REDID = Phrase("Brought back the task's changes in:", "已恢复该任务对以下文件的改动：")
    NOTHING_LEFT_TO_REVERT = Phrase(
        "That task's files were like that already, so I changed nothing.",
        "该任务涉及的文件已经是这个状态，没有做任何改动。",
    )
    KEPT_MOVED_FILES = Phrase(
        "I kept {files}: it may be an ignored file under a new name, and I have no other copy.",
        "保留了 {files}：它可能是改了名的被忽略文件，而我没有其他副本。",
    )
    COMMIT_STAYS = Phrase(
        "The commit that has these changes stays. /commit records the undo.",
        "包含这些改动的提交仍然保留。发送 /commit 可以把这次撤销也提交。",
    )
    ASK_REDO = Phrase("You can bring the changes back.", "这些改动可以恢复。")
    HOW_TO_REDO = Phrase("/redo brings the changes back.", "发送 /redo 可以恢复这些改动。")
    ASK_WHAT_NEXT = Phrase("What next?", "接下来做什么？")
    UNDO_WAS_SHARED = Phrase(
        "Another chat changed this folder during that task, so some of these changes may be theirs:",
        "该任务执行期间，另一个会话也改动了这个目录，以下改动中可能有它的：",
    )
    UNDO_WAS_CUT_OFF = Phrase(
        "claw was down for a while after that task, so some of these changes may be someone else's:",
        "该任务中断后 claw 有一段时间没有运行，以下改动中可能有别人的：",
    )
    ASK_UNDO = Phrase("Undo all of them?", "要全部撤销吗？")
    REVERT_CONFLICT = Phrase(
        "I changed nothing, because later edits are in the way in {files}. Ask the agent to make the change.",
        "{files} 之后又被改过，与这次操作冲突，因此没有做任何改动。可以让智能体来修改。",
    )
    NO_TURN_CHANGED_FILES = Phrase(
        "This chat has no task left that changed files in this folder.",
        "本会话在这个目录中没有（或不再有）改动过文件的任务。",
    )
    NOTHING_TO_REDO = Phrase("Nothing has been undone here.", "这里没有被撤销的改动。")
    ALREADY_UNDONE = Phrase(
        "That task is undone already. /redo brings it back.", "该任务已经撤销。发送 /redo 可以恢复。"
    )
    ALREADY_REDONE = Phrase("That task's changes are back already.", "该任务的改动已经恢复。")
    CHECKPOINT_GONE = Phrase(
        "I have no checkpoint of that task here. It is too old, or ran in another project or branch.",
        "这里没有该任务的检查点。它可能太旧了，或者属于另一个项目或分支。",
    )
    NO_CHECKPOINTS_HERE = Phrase(
        "The last task here ran without checkpoints, so I do not know what it changed.",
        "这里的上一个任务没有检查点，无法知道它改了什么。",
    )
    CHECKPOINTS_OFF = Phrase(
        'Checkpoints are off here. To turn them on, remove `"undo": false` from claw\'s config file.',
        '这里已关闭检查点。如需开启，请从 claw 的配置文件中删除 `"undo": false`。',
    )
    UNDO_TAKES_NOTHING = Phrase(
        "Send {command} alone. Each one covers one task. For a single file, ask the agent.",
        "请单独发送 {command}，每次对应一个任务。如果只想处理某个文件，请让智能体来做。",
    )
    NOT_AT_READ = Phrase(
        "This chat's access is `read`, so I change nothing here. /access shows how to raise it.",
        "本会话的权限是 `read`，不能做任何改动。用 /access 查看如何提高权限。",
    )
    BUTTON_EXPIRED = Phrase(
        "That button no longer works. Send {command} to see how things are now.",
        "这个按钮已失效。请发送 {command} 查看当前情况。",
    )

    # /diff
    NO_CHANGES_THERE = Phrase("Nothing has changed there.", "这个范围内没有改动。")
    HOW_TO_SEE_BRANCH = Phrase(
        "To see this branch's commits too, name the one that it came from, as in `/diff main`.",
        "如果还想看本分支已提交的改动，请写上它的来源分支，例如 `/diff main`。",
    )
    NO_SUCH_PATH_OR_BRANCH = Phrase(
        "There is no file or branch called {name}. /diff lists the changed files, and /branch the branches.",
        "没有名为 {name} 的文件或分支。用 /diff 查看有改动的文件，用 /branch 查看分支。",
    )
    DIFF_OUTSIDE = Phrase(
        "{name} is outside this chat's folder. Give a path inside it.",
        "{name} 不在本会话的目录内。请给出目录内的路径。",
    )
    DIFF_OF_LAST_INSTEAD = Phrase(
        "This folder is no git repository, so here is what the last task changed.",
        "这个目录不是 git 仓库，下面是上一个任务的改动。",
    )
    PATCH_LACKS_BINARIES = Phrase("The patch leaves out the binary files.", "补丁中不含二进制文件。")
    TOO_LONG_FOR_PAGE = Phrase(
        "This file is left out, since the page is full. The patch has it.",
        "页面已满，未显示这个文件。补丁中有完整内容。",
    )
    WHICH_FILE_TO_SEE = Phrase("See one file?", "要单独查看某个文件吗？")

    # The web chat's Changes panel
    NO_BRANCH_TO_COMPARE = Phrase(
        "There is no other branch to compare this one with.", "没有其他分支可以用来比较。"
    )
    NO_SUCH_BASE = Phrase(
        "There is no branch called {name}. Choose another.", "没有名为 {name} 的分支，请另选一个。"
    )
    CHANGED_SINCE_LISTED = Phrase(
        "The files have changed since they were listed. Refresh to see them as they are now.",
        "列出之后文件又有了变化。请刷新，查看最新的改动。",
    )

    # /check, and a worktree's setup
    NO_CHECK = Phrase(
        'This project has no check. Add one such as `"check": "pytest -q"` to {where}.',
        '这个项目还没有设置检查命令。请在{where}中加上类似 `"check": "pytest -q"` 的设置。',
    )
    CHECK_TAKES_NOTHING = Phrase(
        "Send /check alone. It runs only the command from claw's config file. To ask the agent something, "
        "write it without /check.",
        "请单独发送 /check，它只运行 claw 配置文件中的命令。如果是想问智能体，请去掉 /check。",
    )
    RUN_PASSED = Phrase("✅ {command} passed in {seconds} s.", "✅ {command} 通过，用时 {seconds} 秒。")
    RUN_FAILED = Phrase(
        "❌ {command} failed after {seconds} s, with status {status}.",
        "❌ {command} 失败，用时 {seconds} 秒，退出码 {status}。",
    )
    RUN_TIMED_OUT = Phrase(
        "❌ I stopped {command} after {minutes} minutes.", "❌ {command} 运行了 {minutes} 分钟，已被停止。"
    )
    HOSTS_WERE_BLOCKED = Phrase(
        "The sandbox kept it from {hosts}. The network needs `/access develop`, and a place in `allowHosts` "
        "if "
        "that is set.",
        "沙箱阻止了它访问 {hosts}。联网需要 `/access develop`；如果设置了 `allowHosts`，还需要把域名加进去。",
    )
    ASK_FIX = Phrase("Have the agent fix it?", "要让智能体修复吗？")
    FIX_IT = Phrase("Fix it", "修复")
    NEEDS_A_SANDBOX = Phrase(
        "That would run the project's own code, which I do only in a sandbox.",
        "这一步要运行项目自己的代码，我只会在沙箱中运行。",
    )
    SANDBOX_NOT_PREPARED = Phrase("I could not start the sandbox:", "无法启动沙箱：")
    DISK_TROUBLE = Phrase(
        "I could not read or write a file. Check the disk's free space and the file's permissions, and try "
        "again.",
        "无法读写文件。请检查磁盘空间和文件权限，然后重试。",
    )
