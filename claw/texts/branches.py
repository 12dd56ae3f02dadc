"""What the bot says about repositories, `/branch` and `/merge`."""

from claw.texts.phrase import Phrase


class BranchTexts:
    """Repositories, branches, worktrees and merges."""

    # Any use of git
    NO_GIT = Phrase(
        "git is not installed on claw's machine. Install it, and try again.",
        "claw 所在的电脑上没有安装 git。请安装后重试。",
    )
    NOT_A_REPOSITORY = Phrase(
        "This folder is not a git repository. Run `git init` in it on claw's machine.",
        "这个目录不是 git 仓库。请在 claw 所在的电脑上对它运行 `git init`。",
    )
    REPOSITORY_MISLEADS = Phrase(
        "I leave this repository alone, since git could be led outside it. Look at it on claw's machine.",
        "这个仓库可能把 git 引到仓库之外，所以我不会动它。请在 claw 所在的电脑上检查。",
    )
    GIT_COMMAND_FAILED = Phrase("{command} failed:", "{command} 失败：")
    TOO_MUCH_FOR_GIT = Phrase(
        "There are too many files for me to handle. List generated ones in `.gitignore`.",
        "文件太多，无法处理。请把生成的文件写进 `.gitignore`。",
    )
    GIT_IS_BUSY = Phrase(
        "A rebase, cherry-pick, revert or bisect is under way there. Finish it on claw's machine first.",
        "那里正在进行 rebase、cherry-pick、revert 或 bisect。请先在 claw 所在的电脑上完成它。",
    )
    NOT_ON_A_BRANCH = Phrase(
        "That folder is not on a branch with a commit. Make a commit, or use `/branch <name>`.",
        "那个目录不在任何已有提交的分支上。请先提交，或使用 `/branch <名称>`。",
    )
    CHANGED_SINCE_SHOWN = Phrase(
        "Things have changed since I showed that, so I did nothing. Send the command again.",
        "情况在显示之后发生了变化，所以没有执行。请重新发送命令。",
    )

    # /status
    BRANCH = Phrase("Branch", "分支")
    BRANCH_CLEAN = Phrase("{name}, no uncommitted changes", "{name}，没有未提交的改动")
    BRANCH_CHANGED = Phrase("{name}, uncommitted files: {count}", "{name}，有 {count} 个文件未提交")
    BRANCH_MERGING = Phrase(
        "{name}, in a merge, uncommitted files: {count}", "{name}，正在合并，有 {count} 个文件未提交"
    )

    # /branch
    IN_PROJECTS_FOLDER = Phrase("the project's folder", "项目目录")
    HAS_WORKTREE = Phrase("has a folder", "有独立目录")
    WHICH_BRANCH = Phrase("Go to which branch?", "要切换到哪个分支？")
    BRANCH_USAGE = Phrase(
        "`/branch <name>` gives this chat a folder of its own on that branch, even a new one. `/branch off` "
        "goes back.",
        "`/branch <名称>` 让本会话在该分支的独立目录中工作，分支不存在时会新建。`/branch off` 回到项目目录。",
    )
    ON_BRANCH = Phrase(
        "This chat now works on {name}, in a folder of its own.", "本会话现在在 {name} 的独立目录中工作。"
    )
    ON_NEW_BRANCH = Phrase(
        "This chat now works on the new branch {name}, made from {base}, in a folder of its own.",
        "已从 {base} 新建分支 {name}，本会话现在在它的独立目录中工作。",
    )
    CHANGES_STAY_BEHIND = Phrase(
        "Uncommitted changes stay in the project's folder.", "未提交的改动仍留在项目目录中。"
    )
    COPIED_FILES = Phrase("Copied {files}.", "已复制 {files}。")
    NOT_COPIED = Phrase(
        "I did not copy {files}, which `hide` lists, or which is too large or unreadable.",
        "没有复制 {files}：它列在 `hide` 中，或者太大、无法读取。",
    )
    SUBMODULES_ARE_EMPTY = Phrase(
        "Its submodules are empty. To fill them, run `git submodule update --init` there on claw's machine.",
        "其中的子模块是空的。如有需要，请在 claw 所在的电脑上对该目录运行 `git submodule update --init`。",
    )
    SETUP_RUNS_AGAIN = Phrase(
        "To run the setup again, send this /branch command again.",
        "如需重新运行初始化，请再次发送这条 /branch 命令。",
    )
    BACK_IN_PROJECT = Phrase("This chat is back in the project's folder.", "本会话已回到项目目录。")
    ALREADY_IN_PROJECT = Phrase(
        "This chat works in the project's folder already.", "本会话已经在项目目录中。"
    )
    WORKTREE_STAYS = Phrase(
        "The folder of {name} stays until you remove it.", "{name} 的目录会保留，直到你删除它。"
    )
    BAD_BRANCH_NAME = Phrase(
        "{name} cannot be a branch's name. Use up to 100 letters, digits, `-` and `/`.",
        "{name} 不能用作分支名。请使用文字、数字、`-` 和 `/`，最多 100 个字符。",
    )
    BRANCH_IN_USE = Phrase(
        "{name} is checked out in {folder}, and git allows only one such place. Choose another name.",
        "{name} 已在 {folder} 中检出，git 不允许同时检出两份。请换一个名称。",
    )
    BRANCH_NEEDS_COMMIT = Phrase(
        "A branch needs a first commit to start from. Send `/commit all`.",
        "新建分支需要先有一个提交。请发送 `/commit all`。",
    )
    TOO_MANY_WORKTREES = Phrase(
        "A project can have folders for {limit} branches. Delete one with `/branch remove <name>`.",
        "每个项目最多有 {limit} 个分支目录。请用 `/branch remove <名称>` 删除一个。",
    )
    WORKTREE_GONE = Phrase(
        "The folder of {name} is gone. Make it again with /branch, or send `/branch off`.",
        "{name} 的目录已不存在。请用 /branch 重新创建，或发送 `/branch off`。",
    )
    NEW_THREAD_WITH_SUMMARY = Phrase(
        "{agent} cannot take a thread to another folder, so a new one starts with a summary of the old.",
        "{agent} 的线程不能换目录，所以开始了新线程，并附上了旧线程的摘要。",
    )
    NEW_THREAD_WITHOUT_SUMMARY = Phrase(
        "{agent} cannot take a thread to another folder, so a new one starts, without the earlier messages.",
        "{agent} 的线程不能换目录，所以开始了新线程，不含之前的消息。",
    )

    # /branch remove
    REMOVE_WORKTREE = Phrase("Remove the folder", "删除该目录")
    WHICH_WORKTREE = Phrase(
        "Name the branch: `/branch remove <name>`.", "请写上分支名：`/branch remove <名称>`。"
    )
    NO_SUCH_WORKTREE = Phrase(
        "I have made no folder for {name}. /branch lists them.", "没有为 {name} 创建过目录。用 /branch 查看。"
    )
    WORKTREE_HAS_UNSAVED = Phrase(
        "The folder of {name} has files that are in no commit. They would be lost for good:",
        "{name} 的目录中有未提交的文件，删除后将无法找回：",
    )
    WORKTREE_HAS_CHATS = Phrase("Another chat works in that folder.", "另一个会话正在使用那个目录。")
    WORKTREE_IS_FOR_OWNER = Phrase(
        "That folder has unsaved work or another chat in it, so only the owner or an approver can remove it.",
        "那个目录中有未保存的工作，或有其他会话在使用，只有所有者或审批人可以删除。",
    )
    ASK_REMOVE = Phrase("Remove the folder all the same?", "仍然要删除这个目录吗？")
    REMOVE_ANYWAY = Phrase("Remove it", "仍然删除")
    WORKTREE_REMOVED = Phrase(
        "Removed the folder of {name}. The branch and its commits stay.",
        "已删除 {name} 的目录，分支和提交仍然保留。",
    )

    # /merge
    MERGE = Phrase("Merge", "合并")
    MERGE_UNSIGNED = Phrase("Merge unsigned", "不签名合并")
    MERGE_USAGE = Phrase(
        "Send /merge alone to merge this chat's branch into the project's, or `/merge abort` to give up a "
        "merge.",
        "单独发送 /merge 可把本会话的分支合并到项目的分支；发送 `/merge abort` 可放弃正在进行的合并。",
    )
    MERGE_NEEDS_BRANCH = Phrase(
        "This chat works in the project's own folder. Go to the branch with `/branch <name>`, then send "
        "/merge.",
        "本会话就在项目目录中。请先用 `/branch <名称>` 切换到要合并的分支，再发送 /merge。",
    )
    MERGED = Phrase(
        "Merged {name} into {into}. Files changed: {files}.",
        "已把 {name} 合并到 {into}，涉及 {files} 个文件。",
    )
    ASK_AFTER_MERGE = Phrase(
        "To push {into}, send `/branch off` and then /push.",
        "如需推送 {into}，请先发送 `/branch off`，再发送 /push。",
    )
    NOTHING_TO_MERGE = Phrase(
        "{into} has all of this branch's commits already.", "{into} 已包含本分支的全部提交。"
    )
    UNCOMMITTED_NOT_MERGED = Phrase(
        "Uncommitted files that are not part of it: {count}. /commit commits them.",
        "另有 {count} 个未提交的文件不在其中，可用 /commit 提交。",
    )
    UNCOMMITTED_IN_THE_WAY = Phrase(
        "I changed nothing, because that would touch uncommitted work in {files}. Commit it or put it aside "
        "first.",
        "这会影响 {files} 中未提交的改动，所以没有做任何改动。请先提交或移走这些改动。",
    )
    MERGE_CONFLICT = Phrase(
        "The two branches conflict in {files}, so I left both as they were.",
        "两个分支在 {files} 中有冲突，两边都保持原样。",
    )
    ASK_RESOLVE = Phrase(
        "Have the agent resolve it on this chat's branch?", "要让智能体在本会话的分支上解决冲突吗？"
    )
    RESOLVE = Phrase("Resolve", "解决冲突")
    RESOLVING = Phrase(
        "I am merging {name} into this chat's branch. Once the agent is done, /commit finishes the merge, "
        "and "
        "`/merge abort` gives it up.",
        "正在把 {name} 合并到本会话的分支。智能体完成后，用 /commit 完成合并，或用 `/merge abort` 放弃。",
    )
    MERGE_UNDER_WAY = Phrase(
        "A merge is under way there. Finish it with /commit, or give it up with `/merge abort`.",
        "那里有一个合并尚未完成。请用 /commit 完成，或用 `/merge abort` 放弃。",
    )
    NO_MERGE_UNDER_WAY = Phrase("No merge is under way.", "没有正在进行的合并。")
    ABORT_WOULD_RESET = Phrase(
        "Giving up the merge puts these files back as the last commit has them:",
        "放弃合并会把以下文件恢复为上一次提交时的样子：",
    )
    ASK_ABORT = Phrase("Give up the merge?", "要放弃合并吗？")
    ABORT = Phrase("Give it up", "放弃合并")
    WORKTREE_LEFT_BRANCH = Phrase(
        "This chat's folder is no longer on {name}. Switch it back on claw's machine, or choose a /branch.",
        "本会话的目录已不在 {name} 上。请在 claw 所在的电脑上切换回去，或用 /branch 重新选择。",
    )
    MERGE_ABORTED = Phrase("Gave up the merge.", "已放弃合并。")
    MERGE_HOOKS_SKIPPED = Phrase(
        "These hooks did not run for the merge: {hooks}.", "这次合并没有运行以下钩子：{hooks}。"
    )
    MERGE_TAKEN_BACK = Phrase(
        "Took the merge back. {branch} is as it was.", "已撤回合并，{branch} 已恢复原样。"
    )
