"""The check of the web chat's port."""

from claw.cli.checks.finding import Finding, Skipped, Subject, ok, warning
from claw.config.settings import WEB
from claw.core.errors import ClawError
from claw.service.status import read_status
from claw.web.switch import listen


async def check_port(subject: Subject) -> list[Finding]:
    settings = subject.settings
    if WEB in read_status(subject.paths)["links"]:
        return [ok("The web chat is served. `claw web` prints a link.")]
    if not settings.web.port:
        raise Skipped("The web chat takes any free port.")
    try:
        listen(settings.web.port).close()
    except ClawError as error:
        if settings.starts_with_web:
            raise
        return [warning(str(error))]
    return [ok(f"The web chat's port {settings.web.port} is free.")]
