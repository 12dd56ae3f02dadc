"""What people read of discussions: the seats' roles, the checkpoints, the minutes and a node's errors."""

from claw.texts.phrase import Phrase

# The roles that a roundtable hands out. A user may type either name to ask for one.
ARCHITECT = Phrase("Architect", "架构师")
SKEPTIC = Phrase("Skeptic", "质疑者")
PRAGMATIST = Phrase("Pragmatist", "务实派")
TESTER = Phrase("Tester", "测试者")
USER_ADVOCATE = Phrase("User advocate", "用户代言人")
MAINTAINER = Phrase("Maintainer", "维护者")
HOST_NAME = Phrase("Host", "主持人")
HOST_ROLE = Phrase("Moderator", "主持")

# A checkpoint: the summary of one round.
POSITIONS = Phrase("Positions", "各方立场")
POSITION = Phrase("**{name}** ({role}): {position}", "**{name}**（{role}）：{position}")
AGREEMENTS = Phrase("Agreements", "共识")
DISPUTES = Phrase("Disputes", "分歧")
OPEN_QUESTIONS = Phrase("Open questions", "待解问题")
EMPTY_SECTION = Phrase("None.", "无。")
SUGGESTS_ANOTHER_ROUND = Phrase("The host suggests another round.", "主持人建议再讨论一轮。")
SUGGESTS_FOCUS = Phrase(
    "The host suggests another round, focusing on: {focus}", "主持人建议再讨论一轮，重点：{focus}"
)
SUGGESTS_FINISHING = Phrase("The host suggests finishing here.", "主持人建议到此结束。")
NOBODY_SPOKE = Phrase("None of the agents could answer in this round.", "本轮没有智能体能够作答。")
NO_SUMMARY = Phrase(
    "The host could not sum up this round, so here is the start of what each agent said.",
    "主持人未能总结本轮，以下是各方发言的开头。",
)

# The minutes. ClawMessenger's discussions expect these two Chinese headings exactly.
ROUND_HEADING = Phrase("Round {round}", "第 {round} 轮")
CONCLUSION_HEADING = Phrase("Conclusion", "综合方案")
INTERJECTIONS = Phrase("Your comments", "你的插话")
NO_CONCLUSION = Phrase(
    "The host could not write a conclusion, so these minutes only list the summary of each round.",
    "主持人未能写出结论，因此本纪要只列出各轮小结。",
)

# A node's errors in ClawMessenger's discussions. Other people read them, so both languages are sent.
INVALID_DECISION = Phrase("The host's decision was invalid.", "主持人的决定无效。")
MODEL_ERROR = Phrase("The model could not answer.", "模型未能作答。")
TURN_TIMED_OUT = Phrase("The turn timed out.", "本次发言超时。")
