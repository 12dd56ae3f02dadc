"""What the bot says about access levels, about what a sandbox has blocked, and about a missing sandbox."""

from claw.texts.phrase import Phrase


class AccessTexts:
    """`/access`, the sandbox's line in `/status`, and the notices of a task that met a limit."""

    # /access. Each level has a `LEVEL_` phrase for its button, and an `ABOUT_` phrase.
    ACCESS = Phrase("Access", "权限")
    ACCESS_IS = Phrase("This chat's access: {level}.", "本会话的权限：{level}。")
    FROM_CONFIG = Phrase("`{value}` (from the config file)", "`{value}`（配置文件设置）")
    FROM_WHOLE_CHAT = Phrase(
        "`{value}` (limited by the chat that this topic is in)", "`{value}`（受本话题所在会话的限制）"
    )
    CHOICE_CAPPED = Phrase(
        "`{value}` (this chat chose `{chosen}`, which does not apply here)",
        "`{value}`（本会话选择的 `{chosen}` 在这里不生效）",
    )
    AGENTS_LIMITS = Phrase("{agent}: {limits}", "{agent}：{limits}")
    LEVEL_READ = Phrase("read", "只读 read")
    LEVEL_EDIT = Phrase("edit", "编辑 edit")
    LEVEL_DEVELOP = Phrase("develop", "开发 develop")
    LEVEL_FULL = Phrase("full", "完全 full")
    LEVEL_DEFAULT = Phrase("default", "默认")
    ABOUT_READ = Phrase("read the project", "读取项目")
    ABOUT_EDIT = Phrase("also write in it", "还可修改项目")
    ABOUT_DEVELOP = Phrase("also install, build and test, in the sandbox", "还可在沙箱中安装、构建和测试")
    ABOUT_FULL = Phrase("do anything, with nothing hidden", "不受限制，不隐藏任何文件")
    ABOUT_DEFAULT = Phrase("go back to the config file's level", "恢复为配置文件中的级别")
    CHANGE_ACCESS = Phrase(
        "Change this chat's access from `{level}` to:", "把本会话的权限从 `{level}` 改为："
    )
    CEILING_IS = Phrase(
        "Here the owner can go up to `{ceiling}`. `maxAccess` in claw's config file sets that limit.",
        "所有者在这里最多可设为 `{ceiling}`。这个上限由 claw 配置文件中的 `maxAccess` 决定。",
    )
    NO_SUCH_LEVEL = Phrase(
        "Nothing changed. Send /access with `read`, `edit`, `develop`, `full` or `default`.",
        "未更改。请在 /access 后写上 `read`、`edit`、`develop`、`full` 或 `default`。",
    )
    WIDENING_IS_FOR_OWNER = Phrase(
        "Nothing changed. Only the bot's owner can give this chat more access.",
        "未更改。只有机器人的所有者可以放宽本会话的权限。",
    )
    DEFAULT_IS_FOR_OWNER = Phrase(
        "Nothing changed. The default allows more than this chat has now, here or in another project, "
        "so only the bot's owner can go back to it.",
        "未更改。默认设置在当前或其他项目中比本会话现有的权限更宽，只有机器人的所有者可以恢复默认。",
    )
    ABOVE_CEILING = Phrase(
        "Nothing changed. This chat can go up to `{ceiling}`. {cure}",
        "未更改。本会话最多可设为 `{ceiling}`。{cure}",
    )
    RAISE_CEILING = Phrase(
        'To allow `{level}`, set `"maxAccess": "{level}"` in {where}{also}. Then send `/access {level}`.',
        '如需 `{level}`，请在 {where}中设置 `"maxAccess": "{level}"`{also}，然后发送 `/access {level}`。',
    )
    IN_CONFIG = Phrase("claw's config file", "claw 的配置文件")
    IN_PROJECT_ENTRY = Phrase("the project `{name}` in claw's config file", "claw 配置文件的项目 `{name}` ")
    ALSO_ALLOW_FULL = Phrase(
        ', with `"allowDangerFullAccess": true` at the top level',
        '，并在顶层设置 `"allowDangerFullAccess": true`',
    )
    DEVELOP_NEEDS_SANDBOX = Phrase(
        "Nothing changed. `develop` needs a sandbox, and {agent} has none. {why}",
        "未更改。`develop` 需要沙箱，但 {agent} 没有沙箱。{why}",
    )
    WIDER_COMMANDS = Phrase(
        "Commands that were started with more access must end.", "以更高权限启动的命令不能继续运行。"
    )

    # What an agent can do now. `LIMITS` takes one of each of the three groups that follow it.
    LIMITS = Phrase("{reads}; {writes}; {network}.", "{reads}；{writes}；{network}。")
    READS_UNHIDDEN = Phrase("reads all but secrets (`hide`)", "可读取机密（`hide`）以外的文件")
    READS_ALL = Phrase("reads any file", "可读取任何文件")
    READS_ALL_BY_CHOICE = Phrase("reads any file, since `hide` is empty", "可读取任何文件（`hide` 为空）")
    WRITES_NOTHING = Phrase("writes none", "不可写入")
    WRITES_IN = Phrase("writes in the project{more}{git}", "可写入项目{more}{git}")
    AND_FOLDERS = Phrase(" and {folders}", "和 {folders}")
    NOT_IN_GIT = Phrase(" but not in .git", "（.git 除外）")
    WRITES_ANYWHERE = Phrase("writes anywhere", "可写入任何位置")
    NETWORK_ON = Phrase("network on", "可联网")
    NETWORK_OFF = Phrase("no network", "不可联网")
    NETWORK_LISTED = Phrase("reaches only {hosts} (`allowHosts`)", "只能访问 {hosts}（`allowHosts`）")
    NO_COMMANDS = Phrase("runs no commands unasked", "未经同意不执行命令")
    FILE_LIMITS = Phrase("{reads}; {writes}.", "{reads}；{writes}。")
    NO_SHELL = Phrase("It cannot run commands.", "它不能执行命令。")
    DEVELOP_GIVES_SHELL = Phrase("`/access develop` lets it.", "发送 `/access develop` 后即可执行。")
    FULL_ACCESS = Phrase(
        "no limits on files or network, and nothing is hidden.", "文件和网络均不受限制，不隐藏任何文件。"
    )
    OWN_LIMITS = Phrase("{reads}; does what its own settings allow.", "{reads}；其余取决于它自己的设置。")
    ONLY_DELEGATES = Phrase(
        "it only hands work to other agents. To see the limits of one, choose it with /agent.",
        "它只把工作交给其他智能体。要查看某个智能体的限制，请用 /agent 切换过去。",
    )
    LEVEL_WOULD_CONFINE = Phrase("`/access {level}` confines it.", "发送 `/access {level}` 可加以限制。")
    HAS_NO_SANDBOX = Phrase("It has no sandbox. {why}", "它没有沙箱。{why}")
    NOT_HELD = Phrase(
        "It has no sandbox, so it is not held to `{level}`. {why}",
        "它没有沙箱，因此不受 `{level}` 级别约束。{why}",
    )
    CODEX_HAS_NO_SANDBOX = Phrase(
        "it cannot run commands on this machine unless one is approved, which then runs with nothing hidden. "
        "{why}",
        "它在这台电脑上无法执行命令，除非该命令获得批准；获批的命令运行时不隐藏任何文件。{why}",
    )
    WILL_NOT_RUN = Phrase(
        "it will not run, because it needs a sandbox and has none. {why}",
        "它需要沙箱但没有沙箱，因此不会运行。{why}",
    )

    # One for each `Obstacle`: the cause, then the cure.
    NO_BUBBLEWRAP = Phrase(
        "Bubblewrap is not installed. Install it on claw's machine, as with `sudo apt install bubblewrap`.",
        "没有安装 bubblewrap。请在 claw 所在的电脑上安装，例如 `sudo apt install bubblewrap`。",
    )
    NO_NAMESPACES = Phrase(
        "The system restricts user namespaces, as Ubuntu 24.04 and containers may. "
        "Run `claw doctor` on claw's machine to see how to allow them.",
        "系统限制了用户命名空间（Ubuntu 24.04 和容器中常见）。"
        "请在 claw 所在的电脑上运行 `claw doctor` 查看如何放开。",
    )
    UNSUPPORTED_SYSTEM = Phrase(
        "claw's sandbox needs Linux on x86-64 or ARM64. On macOS, use Codex, which has its own.",
        "claw 的沙箱需要 x86-64 或 ARM64 的 Linux。在 macOS 上请使用自带沙箱的 Codex。",
    )
    SANDBOX_OFF = Phrase(
        'Its profile leaves the sandbox off. Set `"sandbox": true` there.',
        '它的配置没有开启沙箱。请在其中设置 `"sandbox": true`。',
    )
    RUNS_ELSEWHERE = Phrase(
        "It is started through a program such as docker or ssh, which claw cannot confine. "
        "Limit it there, or let the profile's `command` name the agent itself.",
        "它通过 docker、ssh 之类的程序启动，claw 无法限制。"
        "请在那边加以限制，或把配置中的 `command` 改为智能体本身。",
    )
    FOREIGN_AGENT = Phrase(
        "The program that runs claw brought this agent, and has to limit it itself.",
        "这个智能体由调用 claw 的程序提供，需要由该程序自行限制。",
    )
    LEVEL_REFUSED = Phrase(
        "{agent} has no sandbox, so it is not held to `{level}`, and nothing is hidden from it. "
        "It gets only what its profile allows. {why}",
        "{agent} 没有沙箱，因此不受 `{level}` 级别约束，也无法对它隐藏文件。它只获得其配置允许的权限。{why}",
    )
    CODEX_LEVEL_REFUSED = Phrase(
        "{agent} can make no sandbox, so {limits}", "{agent} 无法创建沙箱，因此{limits}"
    )

    # What was blocked. Each `Blocked.kind` has a `BLOCKED_` phrase, and an `UNNAMED_` one for no subject.
    WAS_BLOCKED = Phrase("The agent was not allowed to:", "智能体的以下操作被拦截：")
    BLOCKED_READ = Phrase("read {subject}", "读取 {subject}")
    BLOCKED_WRITE = Phrase("write {subject}", "写入 {subject}")
    BLOCKED_PROTECTED = Phrase("change {subject}", "修改 {subject}")
    BLOCKED_MOVED = Phrase("create {subject}", "创建 {subject}")
    BLOCKED_NETWORK = Phrase("reach {subject}", "访问 {subject}")
    BLOCKED_LOOPBACK = Phrase(
        "reach {subject}, unless that server is just down", "访问 {subject}（也可能只是该服务没有启动）"
    )
    BLOCKED_MODEL_HOST = Phrase(
        "reach {subject}, which may serve its model", "访问 {subject}（可能是它的模型服务）"
    )
    BLOCKED_SOCKET = Phrase("connect to {subject}", "连接 {subject}")
    BLOCKED_COMMAND = Phrase("run {subject}", "执行 {subject}")
    BLOCKED_TOOL = Phrase("use the tool {subject}", "调用工具 {subject}")
    UNNAMED_WRITE = Phrase("write a file", "写入文件")
    UNNAMED_NETWORK = Phrase("use the network", "联网")
    UNNAMED_SOCKET = Phrase("connect to a Unix socket", "连接 Unix 套接字")
    MORE_BLOCKED = Phrase("and {count} more", "另有 {count} 项")

    # How to permit it. A `CURE_` phrase stands on a line of its own, under the thing that it cures.
    SWITCH_LEVEL = Phrase("Switch to {level}", "切换到 {level}")
    CURE_LEVEL = Phrase("That needs `{level}` access.", "这需要 `{level}` 权限。")
    CURE_OBSTACLE = Phrase(
        "`develop` access would need a sandbox, and {agent} has none. {why}",
        "`develop` 权限需要沙箱，但 {agent} 没有沙箱。{why}",
    )
    CURE_HIDE = Phrase(
        "To allow it, change `hide` in claw's config file.", "如需允许，请修改 claw 配置文件中的 `hide`。"
    )
    CURE_FOLDER = Phrase(
        "Add the folder to `additionalDirs` in {where}.", "请把该目录加入 {where}中的 `additionalDirs`。"
    )
    CURE_GIT = Phrase(
        "The agent can only read `.git`. Send /commit (or /branch, /merge, /push), and I will do it.",
        "智能体只能读取 `.git`。请发送 /commit（或 /branch、/merge、/push），由我来完成。",
    )
    CURE_PROTECTED = Phrase(
        "Only `full` access can. It is safer to change it yourself.",
        "只有 `full` 权限可以修改。建议你自己修改。",
    )
    CURE_MOVED = Phrase(
        "A new settings file could widen the sandbox, so I added `{suffix}` to its name. "
        "If you want it, read it first and then rename it back.",
        "新建的设置文件可能放宽沙箱，我已在它的名字后加上 `{suffix}`。如果确实需要，请先检查内容再改回原名。",
    )
    CURE_HOST = Phrase(
        "Add the host to `allowHosts` in claw's config file.",
        "请把该主机加入 claw 配置文件中的 `allowHosts`。",
    )
    CURE_LOOPBACK_LEVEL = Phrase(
        "If it runs on this machine outside the sandbox, that needs `{level}` access.",
        "如果该服务在这台电脑的沙箱之外运行，则需要 `{level}` 权限。",
    )
    CURE_LOOPBACK_HOST = Phrase(
        "If it runs on this machine outside the sandbox, list that name in `allowHosts` in claw's config "
        "file, together with the other hosts needed.",
        "如果该服务在这台电脑的沙箱之外运行，请把这个名字连同其他所需主机一起写入 claw 配置文件中的 "
        "`allowHosts`。",
    )
    CURE_LOOPBACK_HOST_TOO = Phrase(
        "Also list that name in `allowHosts` in claw's config file, together with the other hosts needed.",
        "还需要把这个名字连同其他所需主机一起写入 claw 配置文件中的 `allowHosts`。",
    )
    CURE_LOOPBACK_PROXY = Phrase(
        "If it runs on this machine outside the sandbox, only a program that uses the sandbox's proxy "
        "(`HTTP_PROXY`) can reach it.",
        "如果该服务在这台电脑的沙箱之外运行，只有使用沙箱代理（`HTTP_PROXY`）的程序才能访问。",
    )
    CURE_MODEL_HOST = Phrase(
        "If its model is there, add the host to `hosts` in the profile of {agent}.",
        "如果它的模型在该主机上，请把主机加入 {agent} 配置中的 `hosts`。",
    )
    CURE_FULL = Phrase(
        "Only `full` access reaches the services of claw's machine, such as Docker or ssh-agent.",
        "只有 `full` 权限可以访问 claw 所在电脑上的服务，如 Docker 或 ssh-agent。",
    )
    CURE_TOOL = Phrase(
        "Add it to `allowTools` in claw's config file.", "请把它加入 claw 配置文件中的 `allowTools`。"
    )
    CURE_ASK = Phrase(
        'To be asked each time, set `"approvals": "ask"` in claw\'s config file.',
        '如需每次由你批准，请在 claw 的配置文件中设置 `"approvals": "ask"`。',
    )
