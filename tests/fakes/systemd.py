"""A `systemctl` and a `loginctl` that only record their calls, and a reader of claw's unit."""

import glob
import re
import shlex
from pathlib import Path

_SCRIPT = """\
#!/bin/sh
echo "${0##*/} $*" >> "${0%/*}/calls"
if [ -e "${0%/*}/fail-$2" ]; then echo "refused by the fake" >&2; exit 1; fi
if [ -e "${0%/*}/linger" ]; then echo Linger=yes; fi
"""


class FakeSystemd:
    """Put `folder` first on PATH. A file `fail-VERB` in it makes that verb fail."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "calls").touch()
        for name in ("systemctl", "loginctl"):
            (folder / name).write_text(_SCRIPT)
            (folder / name).chmod(0o755)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


def launch_of(unit_file):
    """The command, the folder and the whole environment that the unit gives its process."""
    text = unit_file.read_text().replace("%%", "%")

    def values(key):
        return re.findall(rf"^{key}=(.*)", text, re.MULTILINE)

    [file] = glob.glob(re.sub(r"\\(.)", lambda match: glob.escape(match[1]), values("EnvironmentFile")[0]))  # noqa: PTH207
    environ = dict(shlex.split(value)[0].split("=", 1) for value in values("Environment"))
    for name, value in re.findall(r'^(\w+)="(.*)"$', Path(file).read_text(), re.MULTILINE):
        environ[name] = re.sub(r"\\(.)", r"\1", value)
    return shlex.split(values("ExecStart")[0].replace("$$", "$")), values("WorkingDirectory")[0], environ
