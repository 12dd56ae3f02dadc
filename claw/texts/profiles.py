"""What claw says of agent profiles and routings: why one is refused, and what a check has found."""

from typing import NamedTuple

from claw.texts.phrase import Language, Phrase


class Rule(NamedTuple):
    """What a field must be, worded for someone who edits the file and for someone who fills in a form."""

    in_file: Phrase  # the rest of a sentence that starts with the field's key
    in_form: Phrase | None = None  # a whole sentence; None if no form can break the rule

    def for_form(self, language: Language, field: str, **values: object) -> str:
        if self.in_form:
            return self.in_form.text(language, **values)
        return ProfileTexts.FIELD.text(language, field=field, rule=self.in_file.text(language, **values))


class Rules:
    """The rules for the fields of a profile."""

    TEXT = Rule(Phrase("must be text in double quotes", "必须是带双引号的文本"))
    TEXTS = Rule(Phrase('must be a list of texts, such as ["a", "b"]', '必须是文本列表，例如 ["a", "b"]'))
    FLAG = Rule(Phrase("must be true or false, without quotes", "必须是 true 或 false，不带引号"))
    MODE = Rule(Phrase("must be stateless, history or native", "必须是 stateless、history 或 native"))
    GRANTS = Rule(
        Phrase(
            'must be a list that holds "edit", "shell", both or neither',
            '必须是列表，其中只能有 "edit" 和 "shell"',
        )
    )
    TWICE = Rule(
        Phrase(
            "is given twice, and disagrees with {other}; keep one of them",
            "出现了两次，且与 {other} 不一致，请只保留一个",
        )
    )
    DOCUMENT = Rule(
        Phrase(
            'must be in an object: {{"version": 1, "profiles": [...]}}',
            '必须写在对象里：{{"version": 1, "profiles": [...]}}',
        )
    )
    OBJECTS = Rule(
        Phrase(
            'must hold objects, such as {{"name": "x", "command": "x"}}',
            '的每一项都必须是对象，例如 {{"name": "x", "command": "x"}}',
        )
    )
    LIST = Rule(
        Phrase("must be a list of at most {limit} profiles", "必须是列表，最多 {limit} 个配置"),
        Phrase("Keep the list to {limit} profiles at most.", "配置最多只能有 {limit} 个。"),
    )
    SIZE = Rule(
        Phrase("take up over 1 MiB; shorten the longest icon_svg", "超过了 1 MiB，请缩短最长的 icon_svg"),
        Phrase(
            "The profiles would take up over 1 MiB. Shorten the longest text, or remove a profile.",
            "全部配置加起来会超过 1 MiB。请缩短最长的内容，或移除一个配置。",
        ),
    )
    VARIABLES = Rule(
        Phrase(
            'must be an object of texts, such as {{"NAME": "value"}}',
            '必须是值为文本的对象，例如 {{"NAME": "value"}}',
        ),
        Phrase("Write each line as NAME=value.", "每行请写成 NAME=value 的形式。"),
    )
    VARIABLE_NAME = Rule(
        Phrase("has a name that is empty or holds =", "中有名称为空或含有 = 的变量"),
        Phrase("Put a name before each =.", "每个 = 前面都要有变量名。"),
    )
    HIDDEN_VALUE = Rule(
        Phrase("has no saved value for {name}", "中没有 {name} 的已保存值"),
        Phrase("Type the whole value of {name} in place of the dots.", "请删掉圆点，完整输入 {name} 的值。"),
    )
    COUNT = Rule(
        Phrase("must be a whole number from 1 to 50, without quotes", "必须是 1 到 50 的整数，不带引号"),
        Phrase("Enter a whole number from 1 to 50.", "请输入 1 到 50 的整数。"),
    )
    TIMEOUT = Rule(
        Phrase(
            "must be a whole number of seconds above 0, without quotes, or null",
            "必须是大于 0 的整数秒（不带引号），或 null",
        ),
        Phrase(
            "Enter a whole number of seconds, such as 900, or leave it empty.",
            "请输入整数秒，例如 900，或者留空。",
        ),
    )
    NUMBERS = Rule(
        Phrase("must be a list of whole numbers, such as [0]", "必须是整数列表，例如 [0]"),
        Phrase(
            "Enter whole numbers with commas between them, such as 0, 1.",
            "请输入整数并用逗号分隔，例如 0, 1。",
        ),
    )
    HALF_CHARACTER = Rule(
        Phrase("holds half of a character; type it again", "含有不完整的字符，请重新输入"),
        Phrase("It holds half of a character. Type it again.", "其中有不完整的字符，请重新输入。"),
    )
    NUL = Rule(
        Phrase("cannot hold a NUL character", "不能含有 NUL 字符"),
        Phrase(
            "It holds an invisible NUL character. Type it again.", "其中有不可见的 NUL 字符，请重新输入。"
        ),
    )
    NAME = Rule(
        Phrase(
            "must be given, as one line with no tab or invisible character",
            "必须填写，只能有一行，且不含制表符或不可见字符",
        ),
        Phrase("Enter a name, with no tab or invisible character.", "请输入名称，不要含制表符或不可见字符。"),
    )
    RESERVED = Rule(
        Phrase('cannot be "{name}", which is reserved', "不能是保留名称“{name}”"),
        Phrase("claw uses “{name}” itself. Choose another name.", "“{name}”是 claw 的保留名称，请换一个。"),
    )
    REPEATS = Rule(
        Phrase('repeats "{name}", which "{owner}" already has', "中的“{name}”已被“{owner}”使用"),
        Phrase(
            "The profile “{owner}” already goes by “{name}”. Choose another name.",
            "配置“{owner}”已经在用“{name}”这个名字，请换一个。",
        ),
    )
    STILL_IN_USE = Rule(
        Phrase(
            'cannot take "{name}" from "{owner}" until the tasks from before its rename have ended',
            "要等“{owner}”改名前的任务结束后，才能收回“{name}”",
        ),
        Phrase(
            "Tasks from before “{name}” became “{owner}” have not ended. Save again when they have.",
            "“{name}”改名为“{owner}”之前的任务还没有结束。请等它们结束后再保存。",
        ),
    )
    TYPE = Rule(
        Phrase("must be cli, codex, claude or acp", "必须是 cli、codex、claude 或 acp"),
        Phrase("Choose one of the types in the list.", "请从列表中选择一种类型。"),
    )
    COMMAND = Rule(
        Phrase("must name the program to run", "必须写明要运行的程序"),
        Phrase("Enter the program to run.", "请输入要运行的程序。"),
    )
    ENCODING = Rule(
        Phrase(
            'must name a text encoding, such as "utf-8", "gbk", "big5" or "utf-16-le"',
            '必须是文本编码，例如 "utf-8"、"gbk"、"big5" 或 "utf-16-le"',
        ),
        Phrase(
            "Enter a text encoding, such as utf-8, gbk, big5 or utf-16-le.",
            "请输入文本编码，例如 utf-8、gbk、big5 或 utf-16-le。",
        ),
    )
    STATE_DIRS = Rule(
        Phrase(
            'must list folders from / or ~, such as ["~/.mine"]',
            '必须是以 / 或 ~ 开头的目录，例如 ["~/.mine"]',
        ),
        Phrase(
            "Start each folder with / or ~/, as in ~/.mine.", "每个目录都要以 / 或 ~/ 开头，例如 ~/.mine。"
        ),
    )
    WIDE_STATE_DIR = Rule(
        Phrase(
            "cannot hold {folder}, which would open too much; name the agent's own folder",
            "不能包含 {folder}，那样开放的范围太大，请填写智能体自己的目录",
        ),
        Phrase(
            "{folder} would open too much. Name the agent’s own folder.",
            "{folder} 开放的范围太大，请填写智能体自己的目录。",
        ),
    )
    HOSTS = Rule(
        Phrase(
            "must list at most {limit} hosts such as pypi.org or *.npmjs.org, with no port, path or password",
            "必须是 pypi.org 或 *.npmjs.org 这样的主机名，最多 {limit} 个，不带端口、路径或密码",
        ),
        Phrase(
            "Enter up to {limit} hosts such as api.example.com, with no port, path or password.",
            "请输入 api.example.com 这样的主机名，最多 {limit} 个，不要带端口、路径或密码。",
        ),
    )
    MODELS = Rule(
        Phrase(
            "must list names with no line break, tab or invisible character",
            "中的名称不能含有换行、制表符或不可见字符",
        ),
        Phrase("Enter names with no tab or invisible character.", "名称中不要含制表符或不可见字符。"),
    )


class ProfileTexts:
    """Why the profiles file cannot be used, or a change cannot be saved."""

    FIELD = Phrase("{field} {rule}.", "{field} {rule}。")
    IN_PROFILE = Phrase('Profile "{profile}": {problem}', "配置“{profile}”：{problem}")
    FILE_EMPTY = Phrase(
        "{path} is empty. Fill it in, or delete it to get the defaults.",
        "{path} 是空文件。请填入内容，或删除它以恢复默认配置。",
    )
    CHANGED_MEANWHILE = Phrase(
        "{path} has changed since it was read, so nothing was saved. Try again.",
        "{path} 在读取之后又被修改了，所以没有保存。请重试。",
    )
    CONFLICT = Phrase(
        "This was changed elsewhere in the meantime, so nothing was saved.",
        "这项设置刚在别处被修改过，所以没有保存。",
    )
    GONE = Phrase("“{name}” was removed elsewhere.", "“{name}”已在别处被移除。")
    NO_PROFILE_SENT = Phrase(
        'profile must be an object: {{"profile": {{"name": "x", ...}}}}.',
        'profile 必须是对象：{{"profile": {{"name": "x", ...}}}}。',
    )
    TOO_MANY_CHECKS = Phrase(
        "{limit} checks are running, which is the limit. Try again shortly.",
        "已有 {limit} 项检查在进行，达到了上限。请稍后再试。",
    )
    ACCOUNT_NEEDS = Phrase(
        "The account “{account}” depends on “{name}”. Change that account’s routing first.",
        "账号“{account}”正在使用“{name}”，请先更改该账号的路由。",
    )
    PROJECT_NEEDS = Phrase(
        "The project “{project}” depends on “{name}”. Give that project another agent first.",
        "项目“{project}”正在使用“{name}”，请先为该项目另选智能体。",
    )


class RoutingTexts:
    """Why a routing cannot be saved."""

    NO_SUCH_ACCOUNT = Phrase(
        "There is no such account. The accounts are: {accounts}.", "没有这个账号。现有账号：{accounts}。"
    )
    ACCOUNT_REMOVED = Phrase("{account} has been removed from {path}.", "{account} 已从 {path} 中移除。")
    NOT_A_FIELD = Phrase(
        "{key} is not a field. Send {mode} and {profile}.",
        "没有 {key} 这个字段。请发送 {mode} 和 {profile}。",
    )
    BAD_MODE = Phrase("Choose ai or direct.", "请选择 ai 或 direct。")
    BAD_NAME = Phrase("Give one profile’s name.", "请填写一个配置的名称。")
    NEEDS_PROFILE = Phrase("Choose a profile for direct routing.", "请为直接路由选择一个配置。")
    NO_SUCH_PROFILE = Phrase(
        "There is no profile “{name}”. Choose another.", "没有名为“{name}”的配置，请另选一个。"
    )
    DISABLED = Phrase(
        "The profile “{name}” is disabled. Enable it, or choose another.",
        "配置“{name}”未启用。请先启用，或另选一个。",
    )
    NOT_APPLIED = Phrase(
        "{path} has another routing for this account, which is not in force yet, so nothing was saved. "
        "Run `claw reload`, and try again.",
        "{path} 中该账号的路由已被修改但尚未生效，所以没有保存。请运行 `claw reload` 后重试。",
    )


class CheckTexts:
    """What a check of a profile finds."""

    FOUND = Phrase("Found {program}.", "已找到 {program}。")
    NO_COMMAND = Phrase("The command is empty. Name the program to run.", "命令为空。请填写要运行的程序。")
    NOT_FOUND = Phrase(
        '"{command}" is neither an executable file nor a program on claw\'s PATH.',
        "“{command}”既不是可执行文件，也不在 claw 的 PATH 中。",
    )
    INSTALL_IT = Phrase("Install it, or give its full path.", "请先安装，或填写完整路径。")
    SPLIT_COMMAND = Phrase("Give its arguments apart from the command.", "请把参数与命令分开填写。")
    UNKNOWN_TYPE = Phrase(
        'claw knows no type "{type}". Choose cli, codex, claude or acp.',
        "没有“{type}”这种类型。请选择 cli、codex、claude 或 acp。",
    )
    NOT_SET = Phrase("Not set in claw's environment: {names}.", "claw 的环境中没有设置：{names}。")

    NO_WORKSPACE = Phrase(
        "The project's folder {folder} does not exist. Restore it.", "项目目录 {folder} 不存在，请先恢复。"
    )
    BAD_FOLDER = Phrase(
        "The working folder {named} is not an existing folder inside {folder}. Create it, or name another.",
        "工作目录 {named} 不是 {folder} 内已有的文件夹。请先创建，或另填一个。",
    )
    NOT_IN_PROJECTS = Phrase(
        "Warning: it cannot start in these projects: {projects}.",
        "注意：它无法在这些项目中启动：{projects}。",
    )
    NO_SCRIPT = Phrase(
        "There is no file {path}. Correct the argument {argument}.",
        "文件 {path} 不存在。请修改参数 {argument}。",
    )
    NOT_EXPANDED = Phrase(
        "No shell is used, so the argument {argument} is passed on as written. Give the full path.",
        "命令不经过 shell，参数 {argument} 会原样传入。请填写完整路径。",
    )
    SHELL_SYNTAX = Phrase(
        "Warning: no shell is used, so {argument} is passed on as written, as one argument.",
        "注意：命令不经过 shell，{argument} 会作为一个参数原样传入。",
    )

    VERSION = Phrase("Version: {line}.", "版本：{line}。")
    NO_OUTPUT = Phrase("no output", "没有输出")
    NO_VERSION = Phrase(
        "Warning: it did not answer --version within {seconds:g} s.",
        "注意：它在 {seconds:g} 秒内没有响应 --version。",
    )
    VERSION_FAILED = Phrase(
        "Warning: --version ended with status {status}: {line}.",
        "注意：--version 的退出码为 {status}：{line}。",
    )
    CANNOT_RUN = Phrase(
        "It cannot run: --version ended with status {status}: {line}.",
        "它无法运行：--version 的退出码为 {status}：{line}。",
    )
    CANNOT_EXECUTE = Phrase(
        "It cannot be started ({cause}). Check its first line, or install it again.",
        "它无法启动（{cause}）。请检查文件的第一行，或重新安装。",
    )
    DOES_NOT_START = Phrase(
        "It does not start ({cause}). Check its arguments and its own settings.",
        "它没能启动（{cause}）。请检查它的参数和它自己的设置。",
    )
    RAN_IN_SANDBOX = Phrase(
        "It ran in the sandbox: if it needs a folder of its own, add that to state_dirs.",
        "它是在沙箱中运行的：如果它需要自己的目录，请把该目录加入 state_dirs。",
    )
    NO_SANDBOX = Phrase(
        "Warning: it runs with no sandbox, not at {level}. `claw doctor` says why.",
        "注意：它不在沙箱中运行，不受 {level} 级别的限制。运行 `claw doctor` 可查看原因。",
    )

    NOT_PLACEHOLDERS = Phrase(
        "Not a placeholder, and so passed on as written: {names}.", "这些不是占位符，会原样传入：{names}。"
    )
    GETS_NO_TASK = Phrase(
        "It is never told the task. Put {{prompt}} in an argument or in its standard input.",
        "它收不到任务内容。请在参数或标准输入中填写 {{prompt}}。",
    )
    NO_OWN_SESSIONS = Phrase(
        "This tool has no sessions that claw can resume, so native falls back to history.",
        "claw 无法恢复此工具自身的会话，所以 native 会按 history 处理。",
    )
    NOT_CONFINED = Phrase(
        '"state_dirs" and "hosts" do not confine it. Add "sandbox": true for that.',
        "state_dirs 和 hosts 本身不会限制它。要限制它，请开启沙箱（sandbox）。",
    )
    ASKS_TOO_LITTLE = Phrase(
        'claw can refuse only what it asks about, so "allow" and the read-only sandbox do not cover its '
        'hooks, or tools that its own settings let it use unasked. An "access" level holds those too.',
        "claw 只能拒绝它主动询问的操作，所以 allow 和只读沙箱管不到它的钩子，"
        "也管不到它自己的设置允许直接使用的工具。设置 access 级别后，这些也会受到限制。",
    )
