"""`for_each: {findings: COMMAND}`: one task for each failing test, or else for each file that the command names."""

import os
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from runner.core import paths
from runner.core.errors import UsageError
from runner.core.spec import Origin, TaskSpec
from runner.sandbox.probe import require_sandbox
from runner.store.check_cache import CheckCache
from runner.verify.bench import Bench
from runner.verify.verifier import Verifier
from runner.workspace.shadow import Shadow


def find(spec: TaskSpec, command: str, origin: Origin, snapshot: str) -> list[str]:
    require_sandbox()
    spec = replace(spec, check=(command,), job_checks=(), shared_checks=(), expect="fix")
    bench = Bench(Shadow(paths.home(), Path(origin.root)), origin, spec, None, True, CheckCache(), Event())
    baseline = Verifier(bench, snapshot).baseline()
    if baseline.cannot_run:
        raise UsageError(f"`{command}` cannot run: {baseline.cannot_run}")
    tests = [test for result in baseline.results for test in sorted(result.named("failed"))]
    files = (os.path.relpath(f"/{path}", f"/{origin.subdir}") for path, _ in baseline.mentions)
    return tests or sorted({file for file in files if not file.startswith("../")})
