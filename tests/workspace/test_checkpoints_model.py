"""Undo and redo against a model of the folder, which knows nothing of git."""

import os
import shutil
import stat
from pathlib import Path
from random import Random

import pytest

from claw.texts import Say
from claw.workspace.git import Declined
from tests.workspace.rig import CHAT, open_checkpoints, sh

NAMES = ("a", "b", "说明 书.md", "d", "d/x", "d/e/y", "nested/f", "x.log", "d/y.log")
PADDING = b"\n1\n2\n3\n4\n"  # so edits to different fields merge


def random_edits(random, names, count):
    """A story has only a few names, so that its edits meet."""

    def one():
        name, other = random.choice(names), random.choice(names)
        text = ("text", name, random.randrange(3), random.randrange(1, 9))
        return random.choice(
            [
                *[text] * 6,
                ("binary", name, random.randrange(3)),
                ("delete", name),
                ("rename", name, other),
                *[("chmod", name, random.choice([0o644, 0o755, 0o600, 0o640]))] * 2,
                ("link", name, random.choice(["../outside", "../outside/x", "a"])),
                *[("ignore", random.random() < 0.5)] * 2,
                ("repository", random.choice(["nested", "d"])),
            ]
        )

    return [one() for _ in range(count)]


def random_story(seed):
    """The folder's first edits, and the steps. A person's edits during a turn are among the turn's own."""
    random = Random(seed)
    names, steps = random.sample(NAMES, 3), []
    first = [*(("text", name, 0, 0) for name in names), ("ignore", True), *random_edits(random, names, 1)]
    for _ in range(4):
        steps.append(("turn", random_edits(random, names, random.randint(1, 4))))
        for kind in random.choices(["person", "undo", "redo", "restart"], [4, 5, 3, 1], k=4):
            steps.append((kind, random_edits(random, names, 1)))
    return first, steps


def read_folder(folder):
    """By name, each file's mode and content."""
    found = {}
    for above, folders, files in os.walk(folder):
        for path in (Path(above, name) for name in (*folders, *files)):
            if path.is_symlink():
                found[str(path.relative_to(folder))] = ("link", str(path.readlink()))
            elif path.is_file():
                found[str(path.relative_to(folder))] = (stat.S_IMODE(path.stat().st_mode), path.read_bytes())
        folders[:] = [name for name in folders if name != ".git"]
    return found


def clear_way(folder, name):
    for above in reversed(Path(name).parents[:-1]):
        if (folder / above).is_symlink() or (folder / above).is_file():
            (folder / above).unlink()
        (folder / above).mkdir(exist_ok=True)
    path = folder / name
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    return path


def edit(folder, kind, *arguments):
    mode, content = read_folder(folder).get(arguments[0], (None, None))
    match kind, *arguments:
        case "text", name, field, value:
            fields = content.split(PADDING) if is_text((mode, content)) else [b"f0", b"f1", b"f2"]
            fields[field] = b"f%d=%d" % (field, value)
            (path := clear_way(folder, name)).write_bytes(PADDING.join(fields))
            path.chmod(mode if isinstance(mode, int) else 0o644)
        case "binary", name, value:
            clear_way(folder, name).write_bytes(bytes([0, 255, value, 13, 10]))
        case "delete", name if mode:
            (folder / name).unlink()
        case "rename", name, new if mode:
            (folder / name).rename(folder.parent / "moving")
            (folder.parent / "moving").rename(clear_way(folder, new))
        case "chmod", name, new if isinstance(mode, int):
            (folder / name).chmod(new)
        case "link", name, target:
            clear_way(folder, name).symlink_to(target)
        case "ignore", is_on:
            (folder / ".gitignore").write_text("*.log\n" if is_on else "")
        case "repository", name if not mode:
            sh(folder, f"git init -q --template= {name}")


def is_text(file):
    return bool(file) and isinstance(file[1], bytes) and PADDING in file[1]


def is_ignored(name, files):
    return name.endswith(".log") and files[".gitignore"][1] != b""


CONFLICT = object()


def merged(old, new, now):
    """What is left of `now` once the change from `old` to `new` is taken out."""
    return old if now == new else now if new == old or now == old else CONFLICT


def expected_file(old, new, now):
    if (whole := merged(old, new, now)) is not CONFLICT:
        return whole
    if not all(file and file[0] != "link" for file in (old, new, now)):
        return CONFLICT
    content = merged(old[1], new[1], now[1])
    if content is CONFLICT and all(map(is_text, (old, new, now))):
        fields = list(map(merged, *(file[1].split(PADDING) for file in (old, new, now))))
        content = CONFLICT if CONFLICT in fields else PADDING.join(fields)
    return CONFLICT if content is CONFLICT else (old[0] if now[0] == new[0] else now[0], content)


class Model:
    def __init__(self, folder):
        self.folder, self.done, self.undone = folder, [], []

    async def turn(self, checkpoints, turn, changes):
        before = read_folder(self.folder)
        assert (await checkpoints.begin(turn, CHAT, lambda: True)).has_checkpoint
        for each in changes:
            edit(self.folder, *each)
        summary, after = await checkpoints.end(turn, has_run=True), read_folder(self.folder)
        changed = {name for name in {*before, *after} if before.get(name) != after.get(name)}
        assert bool(summary) == bool(changed) or all(name.endswith(".log") for name in changed)
        self.done += [(before, after)] if summary else []

    async def revert(self, checkpoints, *, is_redo):
        source, target = (self.undone, self.done) if is_redo else (self.done, self.undone)
        now = read_folder(self.folder)
        try:
            plan = await checkpoints.plan_undo(CHAT, is_redo=is_redo)
            await checkpoints.undo(CHAT, plan)
        except Declined as why:
            assert read_folder(self.folder) == now
            if source:
                assert why.phrase == Say.REVERT_CONFLICT
                assert all(self._may_conflict(name, *source[-1], now) for name in why.values["files"])
            return
        (old, new), result = source.pop(), read_folder(self.folder)
        for name in {*old, *new, *now, *result}:
            wanted = expected_file(old.get(name), new.get(name), now.get(name))
            if name in plan.reversal.kept:
                assert result[name] == now[name] and any(is_ignored(each, old) for each in old)
            elif is_ignored(name, old) or is_ignored(name, new):  # it may have been left out
                assert result.get(name) in (wanted, now.get(name))
                assert name in result or not (name in old and name in now)
            else:
                assert result.get(name) == wanted, name
        steps = plan.reversal.steps.keys()
        assert steps == {name for name in {*now, *result} if now.get(name) != result.get(name)}
        target.append((now, result))

    def _may_conflict(self, name, old, new, now):
        if expected_file(old.get(name), new.get(name), now.get(name)) is CONFLICT:
            return True
        is_in_the_way = any(each.startswith(f"{name}/") or name.startswith(f"{each}/") for each in now)
        return name in old and (is_in_the_way or (self.folder / name / ".git").exists())


@pytest.mark.parametrize("seed", range(60))
async def test_undo_and_redo_do_what_the_model_says(home, seed):
    first, steps = random_story(seed)
    folder, outside = home / "folder", home / "outside"
    sh(home, "mkdir folder outside; echo decoy >outside/x; touch folder/.gitignore")
    for each in first:
        edit(folder, *each)
    checkpoints, model, untouched = open_checkpoints(folder), Model(folder), read_folder(outside)
    for number, (kind, changes) in enumerate(steps):
        if kind == "turn":
            await model.turn(checkpoints, f"turn{number}", changes)
        elif kind == "person":
            edit(folder, *changes[0])
        elif kind == "restart":
            await checkpoints.prune()
            checkpoints = open_checkpoints(folder)
        else:
            await model.revert(checkpoints, is_redo=kind == "redo")
    assert read_folder(outside) == untouched
