"""What the bot says about choosing an agent and a model."""

from claw.texts.phrase import Phrase


class ChoosingTexts:
    """The phrases for choosing an agent and a model."""

    NOTHING_CHANGED = Phrase("Nothing changed.", "未更改。")
    BACK_TO_DEFAULT = Phrase("Back to the default", "恢复默认")

    # /agent
    AGENT_ANSWERS = Phrase("{agent} answers in this chat.", "本会话由 {agent} 回答。")
    PROJECTS_AGENT_ANSWERS = Phrase(
        "{agent} answers in this chat, as the project's agent.", "本会话由项目指定的 {agent} 回答。"
    )
    CHOSEN_AGENT_IS_GONE = Phrase(
        "This chat's agent, {agent}, has been removed or disabled. Choose another with /agent.",
        "本会话的智能体 {agent} 已被删除或停用。请用 /agent 另选一个。",
    )
    NOW_ANSWERS = Phrase("{agent} now answers in this chat.", "本会话现在由 {agent} 回答。")
    CONTINUES_ITS_THREAD = Phrase(
        "Your next message continues its last thread.", "下一条消息将继续它上次的线程。"
    )
    WHICH_AGENT = Phrase("Who should answer?", "由谁回答？")
    BUILT_IN_CODEX = Phrase("Codex (built in)", "Codex（内置）")
    UNDO_AGENT = Phrase("`/agent default` undoes this chat's choice.", "发送 `/agent default` 可恢复默认。")
    DISABLED_AGENTS = Phrase(
        "These are disabled. To enable one, run this on claw's machine:",
        "以下智能体未启用。如需启用，请在 claw 所在的电脑上运行：",
    )
    NO_AGENT_OF_THAT_NAME = Phrase("Nothing changed. There is no such agent.", "未更改。没有这个智能体。")
    AGENT_IS_OFF = Phrase(
        "{agent} is disabled. To enable it, run {run} on claw's machine.",
        "{agent} 未启用。如需启用，请在 claw 所在的电脑上运行 {run}。",
    )
    AGENT_IS_NOT_SET_UP = Phrase(
        "{agent} is not set up. Install it on claw's machine, and run {run} there.",
        "{agent} 还没有配置。请在 claw 所在的电脑上安装它，然后运行 {run}。",
    )
    ADD_AND_ENABLE = Phrase(
        "`claw agents add {name}`, then `claw agents enable {name}`",
        "`claw agents add {name}` 和 `claw agents enable {name}`",
    )
    OR_REWORD = Phrase(
        "If you meant this for the chat's own agent, start the message with other words.",
        "如果这条消息是给本会话当前智能体的，请换个开头再发。",
    )

    # /model
    MODEL = Phrase("Model", "模型")
    DEFAULT_MODEL = Phrase("Codex's default", "Codex 默认")
    AGENTS_DEFAULT_MODEL = Phrase("the agent's default", "智能体默认")
    WITH_EFFORT = Phrase("{model}, effort {effort}", "{model}，推理强度 {effort}")
    MODEL_IS = Phrase("This chat's model: {model}.", "本会话的模型：{model}。")
    AGENTS_MODEL_IS = Phrase("This chat's model for {agent}: {model}.", "本会话中 {agent} 的模型：{model}。")
    MODEL_IS_FOR_CODEX = Phrase(
        "It applies only to Codex, and this chat is talking to another agent.",
        "它只对 Codex 生效，而本会话当前使用的是其他智能体。",
    )
    HAS_NO_MODELS = Phrase(
        "The model of {agent} cannot be chosen from a chat.", "{agent} 的模型无法在聊天中选择。"
    )
    WHICH_MODEL = Phrase("Which model for {agent}?", "{agent} 使用哪个模型？")
    MODEL_USAGE = Phrase(
        "Send `/model <name or number>`, or `/model default`.",
        "请发送 `/model <名称或序号>`，或 `/model default`。",
    )
    MODEL_USAGE_BY_NAME = Phrase(
        "Send `/model <name>`, or `/model default`.", "请发送 `/model <名称>`，或 `/model default`。"
    )
    PAGE_OF_MODELS = Phrase(
        "Page {page} of {pages}. To search, send /model with a part of a name.",
        "第 {page} 页，共 {pages} 页。在 /model 后加上名称的一部分即可搜索。",
    )
    NEXT_PAGE = Phrase("{command} shows the next page.", "发送 {command} 查看下一页。")
    MORE_MODELS = Phrase("More…", "更多…")
    MODELS_MATCHING = Phrase(
        "Nothing changed yet. Models that match {words}:", "尚未更改。与 {words} 匹配的模型："
    )
    NO_SUCH_MODEL = Phrase("Nothing changed. That model is not on the list.", "未更改。该模型不在列表中。")
    NO_MODELS = Phrase(
        "To offer others, list them under `models` in claw's config file.",
        "如需其他模型，请在 claw 配置文件的 `models` 中列出。",
    )
    LISTS_NO_MODELS = Phrase("{agent} lists no models to choose from.", "{agent} 没有列出可选的模型。")
    LIST_LEAVES_NOTHING = Phrase(
        "The `models` list in claw's config file has none of the models of {agent}. "
        "Add them there, or give its profile a `models` list of its own.",
        "claw 配置文件的 `models` 列表中没有 {agent} 的任何模型。"
        "请把它们加进去，或在它的工具配置中单独设置 `models`。",
    )
    MORE_MODELS_FOR_OWNER = Phrase(
        "Only the owner can choose another model or an effort, "
        "unless claw's config file has a `models` list.",
        "只有所有者可以选择其他模型或推理强度，除非 claw 配置文件中设置了 `models` 列表。",
    )
    MODELS_UNKNOWN = Phrase("I could not get the models of {agent}.", "未能获取 {agent} 的模型。")
    BUTTON_OF_ANOTHER_AGENT = Phrase(
        "Nothing changed. That choice is for another agent. Send /model to see this one's models.",
        "未更改。那个选项属于另一个智能体。请发送 /model 查看当前智能体的模型。",
    )
    EFFORTS = Phrase("Reasoning efforts: {efforts}.", "推理强度：{efforts}。")
    EFFORT_USAGE = Phrase("Choose one as in {command}.", "例如发送 {command}。")
    WHICH_EFFORT = Phrase("Which reasoning effort for {model}?", "{model} 使用哪种推理强度？")
    NO_SUCH_EFFORT = Phrase(
        "That model's reasoning efforts are {efforts}.", "该模型的推理强度有：{efforts}。"
    )
    NO_EFFORTS = Phrase(
        "The agent lists no reasoning efforts for that model. See /model.",
        "智能体没有为该模型列出推理强度。请查看 /model。",
    )
