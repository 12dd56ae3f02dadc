"""What `claw roundtable` prints while it runs. The other commands speak only English."""

from claw.texts.phrase import Phrase


class TerminalTexts:
    """The headings and notices between the agents' own words."""

    PARTICIPANTS = Phrase("Participants: {speakers}", "参与者：{speakers}")
    COMMA = Phrase(", ", "、")
    SPEAKER = Phrase("{name} ({role})", "{name}（{role}）")
    ROUND = Phrase("Round {round} of {rounds}", "第 {round} 轮，共 {rounds} 轮")
    SUMMARY = Phrase("Summary of round {round}", "第 {round} 轮小结")
    RETRYING = Phrase("{name} failed. Trying once more.", "{name} 发言失败，再试一次。")
    SKIPPED = Phrase("{name} failed again, so it is skipped.", "{name} 再次失败，已跳过。")
    UNUSABLE = Phrase("Its answer could not be used.", "它的回答无法使用。")
    WRITING = Phrase("Writing the minutes…", "正在整理纪要……")
    SAVED = Phrase("The minutes are in {path}", "纪要已保存到 {path}")
    STOPPED = Phrase("Stopped. No minutes were written.", "已停止，没有生成纪要。")
    ALL_FAILED = Phrase(
        "Every agent failed, so there are no minutes. See the errors above, or run `claw doctor`.",
        "所有参与者都发言失败，没有生成纪要。请查看上面的错误，或运行 `claw doctor`。",
    )
