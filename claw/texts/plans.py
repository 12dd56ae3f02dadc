"""What the bot says about plans."""

from claw.texts.phrase import Phrase


class PlanTexts:
    """`/plan`, `/approve` and `/revise`."""

    PLAN_USAGE = Phrase("Say what to plan: `/plan <task>`.", "请写上要规划的任务：`/plan <任务>`。")
    CANNOT_PLAN = Phrase(
        "{agent} cannot plan, because I cannot stop it from changing files. {why}",
        "无法阻止 {agent} 写入文件，所以不能用它做计划。{why}",
    )
    ASK_ABOUT_PLAN = Phrase("Carry out this plan?", "要执行这个计划吗？")
    OTHER_MESSAGES_ARE_TASKS = Phrase(
        "Any other message is an ordinary task, which may change files.",
        "其他消息会作为普通任务执行，可能改动文件。",
    )
    APPROVE = Phrase("Approve", "批准")
    REVISE = Phrase("Revise", "修改")
    HOW_TO_APPROVE = Phrase(
        "Send /approve to carry out this plan, or `/revise <what to change>`.",
        "发送 /approve 执行这个计划，或发送 `/revise <修改意见>`。",
    )
    WHAT_TO_REVISE = Phrase(
        "What should change? Your next message revises the plan.", "想怎么改？你的下一条消息将用于修改计划。"
    )

    # How the question ended
    PLAN_APPROVED = Phrase("Approved.", "已批准。")
    PLAN_REPLACED = Phrase("A newer plan has replaced it.", "已被新的计划取代。")
    PLAN_PASSED_OVER = Phrase(
        "Another task began, so the buttons are closed. /approve still carries out the latest plan.",
        "已开始另一个任务，按钮已失效。发送 /approve 仍可执行最新的计划。",
    )

    NO_PLAN = Phrase(
        "No plan is waiting. Make one with `/plan <task>`. To permit a single step, use /allow.",
        "没有等待批准的计划。可用 `/plan <任务>` 制定一个。如果想允许某个步骤，请用 /allow。",
    )
    PLAN_NOT_OPEN = Phrase("That plan is no longer waiting.", "这个计划已不在等待批准。")
    PLAN_ALREADY_APPROVED = Phrase("That plan has already been approved.", "这个计划已经批准过了。")
    PLAN_ELSEWHERE = Phrase(
        "That plan is for another project. Go back to it with /project first.",
        "这个计划属于另一个项目。请先用 /project 切换回去。",
    )
    APPROVE_TAKES_NOTHING = Phrase(
        "Send /approve alone, or change the plan first with `/revise <what to change>`.",
        "请单独发送 /approve，或先用 `/revise <修改意见>` 修改计划。",
    )
    THREAD_NEEDED = Phrase(
        "The agent no longer has this thread. Send the task again to start a new one.",
        "智能体已找不到这个线程。请重新发送任务，开始新线程。",
    )
