"""What the bot says about `/commit` and `/push`."""

from claw.texts.phrase import Phrase


class ShippingTexts:
    """Commits, pushes and pull requests."""

    FOR_OWNER_AND_APPROVERS = Phrase(
        "Only the owner and the approvers can use {command}. Ask one of them.",
        "只有所有者和审批人可以使用 {command}，请找他们操作。",
    )

    # /commit
    COMMIT = Phrase("Commit", "提交")
    ASK_COMMIT = Phrase("Commit these changes?", "要提交这些改动吗？")
    COMMIT_WOULD_TAKE = Phrase("This would be committed on {branch}:", "将在 {branch} 上提交：")
    COMMITTED = Phrase("Committed `{id}` on {branch}.", "已在 {branch} 上提交 `{id}`。")
    NOT_COMMITTED = Phrase("Nothing was committed.", "没有提交。")
    NOTHING_TO_COMMIT = Phrase("There is nothing to commit.", "没有可提交的改动。")
    NOTHING_OF_THIS_CHAT = Phrase(
        "This chat has no changes to commit. Other changed files: {count}. `/commit all` takes them.",
        "本会话没有可提交的改动。另有 {count} 个文件有改动，可用 `/commit all` 提交。",
    )
    OTHER_FILES_LEFT = Phrase(
        "Other changed files, left as they are: {count}. `/commit all` takes them too.",
        "另有 {count} 个文件有改动，保持原样。`/commit all` 可以一并提交。",
    )
    CANNOT_TELL_FILES = Phrase(
        "Without checkpoints I cannot tell which files this chat changed, so these are all the changed ones.",
        "没有检查点，无法分辨哪些文件是本会话改的，所以列出了全部有改动的文件。",
    )
    MAY_HAVE_OTHERS_CHANGES = Phrase(
        "Some of these changes may be someone else's, made while this chat's task ran.",
        "其中一些改动可能是别人在本会话的任务执行期间做的。",
    )
    FINISHES_A_MERGE = Phrase(
        "This finishes a merge, and takes all that is staged.",
        "这次提交会完成一个合并，并包含所有已暂存的内容。",
    )
    MARK_HAD_CONFLICT = Phrase(" (had a conflict)", "（曾有冲突）")
    NESTED_NOT_COMMITTED = Phrase(
        "I leave out the changes in {folders}, which is a repository of its own. To commit there, make it a "
        "project in claw's config file.",
        "{folders} 是独立的仓库，其中的改动不会提交。如需在那里提交，请在 claw 的配置文件中把它设为项目。",
    )
    HOOK_ADDED_SECRETS = Phrase(
        "I committed nothing, because a hook added what looks like a key or a password: {files}.",
        "钩子加入的内容像是密钥或密码（{files}），因此没有提交。",
    )
    CHANGED_SINCE_BUTTON = Phrase(
        "The files or the branch have changed since that button.", "那个按钮出现之后，文件或分支发生了变化。"
    )
    HIDDEN_NOT_COMMITTED = Phrase(
        "I leave out {files}, which `hide` lists or which is claw's own.",
        "{files} 列在 `hide` 中或是 claw 自己的文件，不会提交。",
    )
    LOOKS_LIKE_SECRETS = Phrase(
        "⚠️ This looks like a key or a password: {files}.", "⚠️ 以下位置像是密钥或密码：{files}。"
    )
    COMMIT_ANYWAY = Phrase("Commit anyway", "仍然提交")
    TOO_MANY_TO_COMMIT = Phrase(
        "That is over {limit} files. List generated ones in `.gitignore`, or commit on claw's machine.",
        "文件超过 {limit} 个。请把生成的文件写进 `.gitignore`，或在 claw 所在的电脑上提交。",
    )
    STILL_CONFLICTED = Phrase(
        "There are still conflict markers in {files}. Ask the agent to resolve them, or send `/merge abort`.",
        "{files} 中仍有冲突标记。请让智能体解决，或发送 `/merge abort`。",
    )
    STAGED_IN_THE_WAY = Phrase(
        "This chat's changes in {files} build on what you have staged there. `/commit all` commits both.",
        "本会话对 {files} 的改动依赖于你已暂存的内容。`/commit all` 可以一起提交。",
    )
    NO_GIT_IDENTITY = Phrase(
        "git does not know who you are. On claw's machine, run `git config --global user.name NAME` and "
        "`git config --global user.email ADDRESS`.",
        "git 还不知道你是谁。请在 claw 所在的电脑上运行 `git config --global user.name 名字` 和 "
        "`git config --global user.email 邮箱`。",
    )
    HOOK_FAILED = Phrase("A git hook failed:", "git 钩子执行失败：")
    FILTER_FAILED = Phrase(
        "One of the repository's filters failed in the sandbox:", "仓库的过滤器在沙箱中执行失败："
    )
    COMMIT_WITHOUT_HOOKS = Phrase("Commit without hooks", "跳过钩子并提交")
    HOOKS_SKIPPED = Phrase("The hooks were skipped, as you asked.", "已按你的要求跳过钩子。")
    SIGNING_FAILED = Phrase(
        "Your commits are signed, but signing failed. The key may have to be unlocked on claw's machine.",
        "你的提交需要签名，但签名失败了。可能需要先在 claw 所在的电脑上解锁密钥。",
    )
    COMMIT_UNSIGNED = Phrase("Commit unsigned", "不签名提交")
    IS_UNSIGNED = Phrase("It is not signed, as you asked.", "已按你的要求不签名。")
    HELPER_IN_PROJECT = Phrase(
        "Your git setting {setting} names a file that an agent could have changed. "
        "Move it out of the project and `/tmp`.",
        "你的 git 设置 {setting} 指向的文件可能被智能体改过。请把它移到项目和 `/tmp` 之外。",
    )
    TAKE_BACK = Phrase("Take it back", "撤回")
    COMMIT_TAKEN_BACK = Phrase(
        "Took `{id}` back. Its changes are still in the files.", "已撤回 `{id}`，改动仍保留在文件中。"
    )
    NO_LONGER_THE_LAST_COMMIT = Phrase(
        "The branch has moved on since, so I cannot take that back.", "分支之后又有了变化，无法撤回。"
    )
    ALREADY_PUSHED = Phrase(
        "That has been pushed, so I cannot take it back. Use /undo and /commit to add a commit that "
        "reverses it.",
        "该提交已经推送，无法撤回。可以用 /undo 和 /commit 新增一个反向提交。",
    )

    # /push
    PUSH = Phrase("Push", "推送")
    ASK_PUSH = Phrase("Push it?", "要推送吗？")
    PUSH_WOULD_ADD = Phrase(
        "These commits would go to {target} at {address}:", "将把以下提交推送到 {target}（{address}）："
    )
    PUSH_WOULD_CREATE = Phrase(
        "A push would make the branch {target} at {address}.", "推送后将新建分支 {target}（{address}）。"
    )
    FOLLOWS_ANOTHER = Phrase(
        "This branch follows {upstream}, but goes there only if git's `push.default` is `upstream`.",
        "本分支跟踪的是 {upstream}，但只有 git 的 `push.default` 设为 `upstream` 时才会推送到那里。",
    )
    PUSH_TAKES_NOTHING = Phrase(
        "Send /push alone. It pushes this chat's branch to the one of the same name, and never forces.",
        "请单独发送 /push。它把本会话的分支推送到同名的远程分支，从不强制推送。",
    )
    PUSHED = Phrase("Pushed to {target}.", "已推送到 {target}。")
    NOT_PUSHED = Phrase("Nothing was pushed.", "没有推送。")
    PUSH_WITHOUT_HOOKS = Phrase("Push without hooks", "跳过钩子并推送")
    NOTHING_TO_PUSH = Phrase(
        "{target} has all of this branch's commits already.", "{target} 已包含本分支的全部提交。"
    )
    UNCOMMITTED_NOT_PUSHED = Phrase(
        "Uncommitted files, which a push leaves out: {count}.", "另有 {count} 个未提交的文件，不会被推送。"
    )
    NO_REMOTE = Phrase(
        "This repository has no remote. Add one on claw's machine with `git remote add origin ADDRESS`.",
        "这个仓库还没有远程仓库。请在 claw 所在的电脑上用 `git remote add origin 地址` 添加。",
    )
    PUSH_REJECTED = Phrase(
        "The push was rejected, because {target} has commits that this branch lacks.",
        "推送被拒绝，因为 {target} 上有本分支没有的提交。",
    )
    ASK_UPDATE = Phrase("Merge them into this branch?", "要把它们合并到本分支吗？")
    UPDATE = Phrase("Update from upstream", "从上游更新")
    UPDATED = Phrase(
        "Updated from {target}. New commits: {count}.", "已从 {target} 更新，新增 {count} 个提交。"
    )
    REMOTE_FAILED = Phrase(
        "git failed with the remote. If it needs a login, make that work on claw's machine without typing.",
        "git 与远程仓库通信失败。如果需要登录，请在 claw 所在的电脑上设置免输入登录。",
    )
    REMOTE_FAILED_WITHOUT = Phrase(
        "git failed with the remote. I do not use the repository's own {settings}, which an agent could have "
        "written. If that is needed, move it to `~/.gitconfig`.",
        "git 与远程仓库通信失败。仓库自己的 {settings} 可能由智能体写入，所以我没有使用。"
        "如果确实需要，请移到 `~/.gitconfig`。",
    )
    REMOTE_TOO_SLOW = Phrase(
        "I gave up on the remote after {minutes} minutes. Check claw's network, and try again.",
        "远程仓库 {minutes} 分钟内没有完成响应，已放弃。请检查 claw 的网络后重试。",
    )
    REMOTE_MISLEADS = Phrase(
        "The way to that remote leads through a folder that an agent can write. Set the remote to its real "
        "path.",
        "通往该远程仓库的路径经过智能体可写的目录。请把远程地址改为它的真实路径。",
    )

    # A pull request
    ASK_PULL_REQUEST = Phrase("Open a pull request?", "要创建拉取请求吗？")
    OPEN_PULL_REQUEST = Phrase("Open a pull request", "创建拉取请求")
    PULL_REQUEST_LINK = Phrase("Open a pull request: <{link}>", "创建拉取请求：<{link}>")
    PULL_REQUEST_OPENED = Phrase("The pull request is open: <{link}>", "拉取请求已创建：<{link}>")
    PULL_REQUEST_FAILED = Phrase("{program} could not open the pull request:", "{program} 未能创建拉取请求：")
