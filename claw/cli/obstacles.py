"""What the terminal commands say when no sandbox can be made: the cause, and its cure."""

import os
from pathlib import Path

from claw.core.access import Obstacle
from claw.system.sandbox.disk import read_text

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
CONTAINER_SIGNS = ("/.dockerenv", "/run/.containerenv", "/var/run/secrets/kubernetes.io")

_CURES = {
    Obstacle.NO_BUBBLEWRAP: (
        "Bubblewrap is not installed. On Debian or Ubuntu run `sudo apt install bubblewrap`; other systems "
        "use the same name. claw looks for it in system folders such as /usr/bin, and never on PATH."
    ),
    Obstacle.UNSUPPORTED_SYSTEM: (
        "Bubblewrap needs Linux on x86-64 or ARM64. Elsewhere, as on macOS, use Codex, which has a sandbox "
        "of its own, or run claw in a Linux virtual machine."
    ),
    Obstacle.SANDBOX_OFF: 'To confine it, put "sandbox": true in its profile.',
    Obstacle.RUNS_ELSEWHERE: "Its command runs the agent elsewhere or as another user; confine it there.",
    Obstacle.FOREIGN_AGENT: "The program that gave claw this agent has to confine it.",
}
_APPARMOR = (
    "AppArmor restricts user namespaces, as it does from Ubuntu 24.04. Install the package bubblewrap, and "
    "give /usr/bin/bwrap an AppArmor profile with the rule `userns,`; claw's troubleshooting page has one."
)
_CONTAINER = (
    "This container does not allow a sandbox inside it. With Docker, start it with `--security-opt "
    "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, "
    "or run claw outside it."
)
_KERNEL = (
    "The system does not let this user make a sandbox. That takes bubblewrap 0.5 or later, and user "
    "namespaces: `sysctl user.max_user_namespaces kernel.unprivileged_userns_clone` must show no 0."
)


def explain(obstacle: Obstacle, error: str = "") -> str:
    """`error` is what the sandbox's program said."""
    cure = _namespaces_cure() if obstacle is Obstacle.NO_NAMESPACES else _CURES[obstacle]
    return f"{cure} The error was: {one_line(error)}" if error.strip() else cure


def one_line(output: str) -> str:
    """The end of a program's output, fit for a terminal."""
    return "".join(filter(str.isprintable, " ".join(output.split())))[-300:]


def _namespaces_cure() -> str:
    if any(os.access(sign, os.F_OK) for sign in CONTAINER_SIGNS):
        return _CONTAINER
    return _APPARMOR if read_text(APPARMOR_SWITCH).strip() == "1" else _KERNEL
