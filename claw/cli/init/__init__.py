"""`claw init`: a short guided set-up, from an empty home to a running claw and a paired owner.

Each step asks its questions, and adds what the answers change to one `Plan`. Nothing is written until the
last answer is in, so Ctrl+C leaves everything as it was. Then claw is started, and the user is let in.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from claw.cli.channel import scan_option
from claw.cli.common import config_option
from claw.cli.init import agents, chat, project, running
from claw.cli.init.plan import Plan
from claw.cli.init.questions import Questions
from claw.cli.shell_lines import TakesShellLines
from claw.config.paths import Paths
from claw.core.errors import ClawError


@click.command(cls=TakesShellLines)
@click.option("--agents", "enabled", metavar="NAMES", help="The agents to use, with commas between them.")
@click.option("--default-agent", "--agent", metavar="NAME", help="The one that takes a new chat's tasks.")
@click.option("--folder", metavar="PATH", help="The default project's folder.")
@click.option("--project", "name", metavar="NAME", help="Add the current folder as a named project, or `no`.")
@click.option("--check", metavar="COMMAND", help="The line of shell that tests the project, or `none`.")
@click.option("--access", metavar="LEVEL", help="What agents may do: read, edit or develop.")
@click.option("--chat", "service", metavar="SERVICE", help=f"Where to chat: {', '.join(chat.services())}.")
@click.option("--name", "bot_name", metavar="NAME", help="For a bot: its account's name.  [default: main]")
@click.option("--api-url", "--server", "url", metavar="URL", help="The service's server, if not the usual.")
@scan_option
@click.option("--run", "how", metavar="HOW", help="How claw runs: service, background or no.")
@click.option("--wait/--no-wait", default=None, help="Whether to stay until you have paired.")
@click.option("-y", "--yes", is_flag=True, help="Take the default wherever no flag answers.")
@config_option
def init(
    paths: Paths,
    enabled: str | None,
    default_agent: str | None,
    folder: str | None,
    name: str | None,
    check: str | None,
    access: str | None,
    service: str | None,
    bot_name: str | None,
    url: str | None,
    scans: bool | None,
    how: str | None,
    wait: bool | None,
    yes: bool,
) -> None:
    """Set claw up step by step: agents, a project, an access level and a chat service.

    Run it in your project's folder. Run it again to change an answer, or in another folder to add that.
    Every question has a flag. A bot is set up by a scan, or its credentials are typed or piped in.

    \b
    Examples:
      claw init
      claw init --yes --default-agent claude --access develop
      claw init --yes --chat telegram --run service < token.txt
    """
    questions, plan = Questions(takes_defaults=yes), Plan(paths)
    with _cancelled_by_ctrl_c():
        questions.explain("Enter takes the answer in [brackets]. Ctrl+C leaves everything as it is.\n")
        chosen_agents = agents.choose(plan, questions, enabled, default_agent)
        chosen_project = project.choose(plan, questions, folder, name)
        project.choose_check(plan, questions, chosen_project, check)
        project.choose_access(plan, questions, chosen_project, access)
        way = running.choose(plan, questions, how)
        # Last, so that no later question can waste a scan or an approval. A service gives its secret once.
        account = chat.choose(plan, questions, service, bot_name, url, scans)
    has_changed = plan.save()
    agents.tell_about(plan, chosen_agents)
    running.start(plan, way, has_changed=has_changed)
    chat.let_user_in(plan, account, wait=questions.is_interactive if wait is None else wait)


@contextmanager
def _cancelled_by_ctrl_c() -> Iterator[None]:
    is_cancelled = False
    try:
        yield
    except* (KeyboardInterrupt, click.Abort):  # a call to a chat service may wrap it in a group
        is_cancelled = True
    if is_cancelled:
        raise ClawError("\nCancelled. Nothing was changed.")
