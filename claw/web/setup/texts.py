"""What Settings says about projects, chat accounts and pairing. The page has its own labels."""

from claw.texts import Phrase

# The config file
NO_CONFIG_FILE = Phrase(
    "This claw gets its settings from the program that runs it, so they cannot be changed here.",
    "这个 claw 的设置由启动它的程序提供，无法在这里修改。",
)
FILE_BROKEN = Phrase(
    "The config file has a fault, so claw goes on with the settings that it had before.",
    "配置文件有错误，claw 仍在使用之前的设置。",
)
FILE_WAITS = Phrase(
    "The config file has a change that an agent could have made, so claw has not applied it. "
    "Nothing can be saved here until you have read the file on the machine and run `claw reload`.",
    "配置文件被修改过，而智能体也可能改写它，所以 claw 没有应用。"
    "请先在电脑上检查该文件并运行 `claw reload`，之后才能在这里保存。",
)
SAVED_NOT_APPLIED = Phrase(
    "This was saved, but it has no effect yet. First mend the config file's fault, which Settings shows.",
    "已保存，但还没有生效。请先修正“设置”顶部显示的配置文件错误。",
)
NOT_SAVED = Phrase("Nothing was saved, because of the config file.", "配置文件有问题，本次没有保存。")
FAULT = Phrase("{label} {problem}.", "{label}：{problem}。")
FIELD_FAULT = Phrase("It {problem}.", "{problem}。")
OVERRIDDEN = Phrase(
    "claw was started with {variable}, which overrides this. Start claw without it to change this here.",
    "claw 启动时设置了 {variable}，它会覆盖这一项。要在这里修改，请去掉该变量后重启 claw。",
)
NO_SUCH_FIELD = Phrase(
    "There is no such field. The fields are: {fields}.", "没有这个字段。可用的有：{fields}。"
)
CHANGED_ELSEWHERE = Phrase(
    "This was changed elsewhere meanwhile, to “{value}”. Save again to replace that with yours.",
    "这一项刚在别处被改成了“{value}”。再次保存会用你填写的内容覆盖它。",
)
CLEARED_ELSEWHERE = Phrase(
    "This was cleared elsewhere meanwhile. Save again to use yours.",
    "这一项刚在别处被清空了。再次保存会使用你填写的内容。",
)

# Projects
NO_SUCH_PROJECT = Phrase(
    "There is no such project. It may have been removed elsewhere.", "没有这个项目，它可能已在别处被移除。"
)
NEEDS_FOLDER = Phrase(
    "Give the project's folder, starting with / or ~.", "请填写项目所在的文件夹，以 / 或 ~ 开头。"
)
FOLDER_TAKEN = Phrase(
    "That folder is the project {name} already. Edit that one, or give this one a name of its own.",
    "这个文件夹已经是项目 {name}。请直接编辑它，或为新项目另起一个名称。",
)
BAD_PROJECT_NAME = Phrase(
    "Use 1 to 64 letters or digits of any script, with only - _ . between them.",
    "请使用 1 到 64 个汉字、字母或数字，中间只能夹 - _ . 这三种符号。",
)
NAME_TAKEN = Phrase("{name} exists already. Choose another name.", "已经有 {name} 了，请换一个名称。")
NO_SUCH_AGENT = Phrase(
    "No enabled profile has that name. Enable it first, or choose another.",
    "没有这个名称的已启用配置。请先启用它，或另选一个。",
)
DEFAULT_STAYS = Phrase(
    "The default project stays, but you can change its folder.", "默认项目不能移除，但可以更换它的文件夹。"
)
ONLY_ALLOWED_PROJECT = Phrase(
    "{account} may use only this project, and without it could use them all. "
    "First give it another: `claw config set {setting} PROJECT`.",
    "{account} 只能使用这个项目，移除后它就能使用所有项目。"
    "请先为它指定别的项目：`claw config set {setting} 项目名`。",
)

# What a change to a project brings
MAY = {
    "read": Phrase("read files", "读取文件"),
    "edit": Phrase("read and change files", "读取和修改文件"),
    "develop": Phrase("change files, run commands and use the network", "修改文件、运行命令并使用网络"),
    "full": Phrase(
        "do anything that you can on this machine, with no sandbox",
        "不受沙箱限制，在这台电脑上做你能做的任何事",
    ),
}
OPENS_FOLDER = Phrase(
    "Whoever may chat with claw can have an agent work in {folder}. There it may {may}.",
    "所有能和 claw 对话的人都可以让智能体在 {folder} 中工作，它可以{may}。",
)
OPENS_ROOT = Phrase(
    "The owner of each account can have an agent work in any repository under {folder}. There it may {may}.",
    "各账号的所有者可以让智能体在 {folder} 下的任何仓库中工作，它可以{may}。",
)
WIDENS_START = Phrase("In {project}, an agent may then {may}.", "在 {project} 中，智能体将可以{may}。")
WIDENS_CEILING = Phrase(
    "In {project}, the owner can then allow an agent to {may}.",
    "在 {project} 中，所有者将可以允许智能体{may}。",
)
DROPS_LEVEL = Phrase(
    "With no level set in {project}, a profile that may run commands can write anywhere and use the network.",
    "{project} 不再设置权限级别后，允许运行命令的配置将可以写入任何位置并使用网络。",
)
FOUND_FOLLOW = Phrase(
    "The same goes for the repositories that claw has found ({count}).",
    "claw 找到的仓库（{count} 个）也是如此。",
)
STAYS_FOUND = Phrase(
    "claw will still find {folder} as a repository, with the default project's rights. "
    "There the owner can allow an agent to {may}.",
    "claw 仍会把 {folder} 当作找到的仓库，沿用默认项目的权限。所有者可以允许智能体在其中{may}。",
)
EXPOSES_CLAW = Phrase(
    "An agent could then change claw's own settings, and so let strangers in or lift its sandbox.",
    "这样智能体就可能修改 claw 自己的设置，从而放陌生人进来或解除沙箱。",
)
HOLDS_HOME = Phrase(
    "{folder} holds your home folder or claw's own files. One project's folder is safer.",
    "{folder} 包含你的主目录或 claw 自己的文件。只选某个项目的文件夹会更安全。",
)
REMOVES_PROJECT = Phrase(
    "The folder {folder} is not touched. Chats in {project} run nothing until they choose another project.",
    "文件夹 {folder} 不会被改动。正在使用 {project} 的对话需要重新选择项目才能继续。",
)
MOVES_PROJECT = Phrase(
    "Chats in {project} must choose their project again, and start new threads there.",
    "正在使用 {project} 的对话需要重新选择项目，并从新的线程开始。",
)
STRANDS = {
    "hook": Phrase("These webhooks can no longer run: {names}.", "这些 webhook 将无法再运行：{names}。"),
    "schedule": Phrase("These schedules can no longer run: {names}.", "这些定时任务将无法再运行：{names}。"),
}
STILL_BROKEN = Phrase(
    "The config file has other faults, so claw cannot tell whether this lets an agent do more. "
    "It applies once they are mended.",
    "配置文件还有其他错误，claw 无法判断这次修改是否会扩大智能体的权限。修正那些错误后，它才会生效。",
)

# Chat accounts
NO_SUCH_ACCOUNT = Phrase(
    "There is no such account. It may have been removed elsewhere.", "没有这个账号，它可能已在别处被移除。"
)
NO_SUCH_KIND = Phrase("Choose one of these services: {kinds}.", "请从这些服务中选择：{kinds}。")
NEEDS_VALUE = Phrase("Fill this in.", "请填写这一项。")
RETYPE_FOR_SERVER = Phrase(
    "Enter this again. A saved secret is never sent to another server.",
    "请重新填写这一项。已保存的密钥不会被发送到另一台服务器。",
)
SAME_BOT = Phrase(
    "That bot is {account} already, and the two would take each other's messages. Create another bot.",
    "这个机器人已经是账号 {account}，两个账号会互相抢消息。请另外创建一个机器人。",
)
ANOTHER_BOT = Phrase(
    "That is another bot, which must not get this one's users. Add it as a new account.",
    "这是另一个机器人，不能沿用当前账号的用户。请把它添加为新账号。",
)
TOO_MANY_ACCOUNTS = Phrase(
    "claw takes {limit} accounts at most. Remove one first.", "claw 最多支持 {limit} 个账号，请先移除一个。"
)
STILL_SERVED = Phrase(
    "An earlier account of this name is still finishing a task. Try again when that has ended.",
    "同名的旧账号还有任务在运行，请等它结束后再试。",
)
ACCOUNT_CHANGED = Phrase(
    "This account was changed elsewhere meanwhile, so nothing was saved. Try again.",
    "这个账号刚在别处被修改，本次没有保存。请重试。",
)
BAD_CREDENTIALS = Phrase(
    "{service} did not accept these credentials. Copy them again, and check the server.",
    "{service} 不接受这些凭据。请重新复制，并确认服务器是否正确。",
)
CANNOT_CHECK = Phrase(
    "claw got no usable answer from {service}, so nothing was saved. Check the server and the network.",
    "claw 没有从 {service} 得到有效的回应，本次没有保存。请检查服务器地址和网络。",
)
ERASES_ACCOUNT = Phrase(
    "claw forgets its credentials, who may use it, its chats, and replies that were not yet sent.",
    "claw 会删除它的凭据、用户名单、对话记录和尚未发出的回复。",
)
LAST_TASK_RUNS = Phrase(
    "Nobody can use it now, but its last task is still running. Its chats are erased when claw next starts.",
    "现在已没有人能使用它，但它的最后一个任务仍在运行。它的对话记录会在 claw 下次启动时清除。",
)
ENABLES_ACCOUNT = Phrase(
    "Everyone who had access can have an agent work on this machine again. Their recent messages may run.",
    "之前有权限的人又可以让智能体在这台电脑上工作了，他们最近发来的消息也可能被执行。",
)

# A bot's scan
NO_SCAN_OPEN = Phrase(
    "This QR code is no longer in use. It may have been cancelled or replaced in another tab.",
    "这个二维码已失效，它可能已在另一个标签页中被取消或替换。",
)
CANNOT_SCAN_AGAIN = Phrase(
    "The config file has no usable account of this name. Remove it, and add it again.",
    "配置文件里没有这个名称的可用账号。请移除后重新添加。",
)
NEEDS_DIGITS = Phrase("Type the digits that the phone shows.", "请输入手机上显示的数字。")
ANOTHER_BOT_SCANNED = Phrase(
    "The scan gave another bot, saved as {account}. {wanted} stays as it was, and you can remove it.",
    "扫码得到的是另一个机器人，已保存为 {account}。{wanted} 保持不变，不需要的话可以移除。",
)
SCANNER_NOT_LET_IN = Phrase(
    "{user}, who scanned, was not let in, since this account has its users already.",
    "这个账号已有用户，所以扫码的 {user} 没有自动获得权限。",
)

# ClawMessenger
REGISTERS_NODE = Phrase(
    "claw registers this machine with the server. Some servers ask you to approve that in a browser.",
    "claw 会把这台电脑注册到服务器上。有些服务器需要你在浏览器里批准。",
)
CLASSIC_SERVER = Phrase("Classic server", "经典服务器")
NEWER_SERVER = Phrase("Newer server", "新版服务器")
ONE_NODE = Phrase(
    "claw has a ClawMessenger account already, and can have only one. To change servers, remove it first.",
    "claw 已经有一个 ClawMessenger 账号，而且只能有一个。要更换服务器，请先移除它。",
)
KEEPS_USERS = Phrase(
    "The users who had access before ({count}) keep it. On another server, their ids may be other people's.",
    "之前有权限的用户（{count} 个）会保留权限。在另一台服务器上，同样的 ID 可能属于别人。",
)
NOT_APPROVED = Phrase(
    "The request was refused, or has expired. Register again for a new code.",
    "请求被拒绝或已过期。请重新注册以获取新的验证码。",
)
NO_APPROVAL_OPEN = Phrase(
    "No registration is waiting. It may have been finished or cancelled in another tab.",
    "没有等待批准的注册，它可能已在另一个标签页中完成或取消。",
)
NEW_OWNER = Phrase(
    "The server now names {user} as the owner, who could run an agent here and answer its approvals.",
    "服务器现在把 {user} 列为所有者。此人将可以在这台电脑上运行智能体，并批准它的请求。",
)
ADD_NODE = Phrase(
    "In the ClawMessenger app, add this node: {node}", "请在 ClawMessenger 应用中添加这个节点：{node}"
)
SWITCH_ON_PRIVATE = Phrase(
    "The owner needs no code. For anyone else, also switch private chats on for this agent in the app.",
    "所有者不需要配对码。要让其他人使用，还需在应用里为这个智能体打开私聊。",
)

# People
BAD_USER_ID = Phrase(
    "Give the user's id at {service}, not a name. Someone who writes to the bot appears here with theirs.",
    "请填写用户在 {service} 上的 ID，而不是名字。对方给机器人发消息后，这里会显示其 ID。",
)
ALLOWS_USER = Phrase(
    "{user} can then have an agent work in your projects, on this machine. Anyone can write to a bot, "
    "so be sure that you know whose id this is.",
    "{user} 将可以让智能体在这台电脑上处理你的项目。任何人都能给机器人发消息，请确认你知道这个 ID 是谁。",
)
BECOMES_OWNER = Phrase(
    "{user} becomes this account's owner, who answers approvals and can widen a chat's access.",
    "{user} 将成为这个账号的所有者，可以批准请求、扩大对话的权限。",
)
REVOKES_USER = Phrase(
    "{user} loses access at once. A task that is running finishes.",
    "{user} 会立即失去权限，正在运行的任务会继续完成。",
)
REVOKES_EVERYONE = Phrase("Only those who are listed here keep their access.", "只有这里列出的人会保留权限。")
STILL_OPEN = Phrase(
    "{user} keeps access for as long as this account is open to everyone.",
    "只要这个账号仍对所有人开放，{user} 就还能使用它。",
)
