"""runner, as a user starts it: its own command, default settings, and a state folder that has seen nothing yet."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import yaml

from runner.core.errors import RunnerError
from runner.core.states import Verdict
from runner.workspace.copies import lease
from scripts.racing import ablations
from scripts.racing.heat import Ending, Heat

RUNNER = [sys.executable, "-P", "-m", "runner"]
LOOK_EVERY = 0.02
GRACE = 3  # seconds to stop in; the meter serves it nothing after the cap
BAD_USAGE = 2


def runner(heat: Heat, without: str | None = None) -> list[Ending]:
    file, log = heat.scratch / "tasks.yaml", heat.scratch / "log"
    file.write_text(yaml.safe_dump({"tasks": [_task(heat)]}))
    env = os.environ | {
        "RUNNER_HOME": str(heat.scratch / "home"),
        "XDG_CONFIG_HOME": str(heat.scratch / "config"),
        "OLLAMA_HOST": heat.url,
        "PATH": heat.bench.origin.path,
    }
    with log.open("w") as output:
        program = [sys.executable, "-P", ablations.__file__, without] if without else RUNNER
        command = [*program, "run", str(file), "--model", heat.model.name, "--until", f"{heat.clock.cap:g}s"]
        process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        while process.poll() is None and not heat.clock.over.wait(LOOK_EVERY):
            pass
        seconds = heat.clock.now()
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE)
    finally:
        process.kill()
    if process.wait() == BAD_USAGE or log.read_text().startswith("Traceback"):
        raise RunnerError(f"runner did not start:\n{log.read_text()}")

    def look(*arguments: str) -> bytes:
        return subprocess.check_output([*RUNNER, *arguments], env=env, stderr=subprocess.PIPE)

    if not (tasks := json.loads(look("status", "--json"))):  # the cap came before it had queued anything
        return [Ending(heat.base, False, seconds)]
    return [Ending(_patched(heat, look("diff", "1")), tasks[0]["verdict"] == Verdict.VERIFIED, seconds)]


def _task(heat: Heat) -> dict[str, object]:
    spec = heat.bench.spec
    given = {"files": spec.files, "check": spec.check, "may_edit_tests": spec.may_edit_tests, "mounts": spec.mounts}
    keys = {key: list(values) for key, values in given.items() if values} | heat.job
    return {"name": "task", "goal": spec.goal, "repo": spec.repo, "env": spec.env, "on_ask": "deny", **keys}


def _patched(heat: Heat, patch: bytes) -> str:
    if not patch:
        return heat.base
    with lease(heat.bench.shadow, heat.base) as copy:
        outside_any_repository = os.environ | {"GIT_CEILING_DIRECTORIES": str(copy.path.parent)}
        command = ["git", "apply", "--whitespace=nowarn"]
        subprocess.run(command, input=patch, cwd=copy.path, env=outside_any_repository, check=True)
        return copy.checkpoint("")
