"""`runner doctor`: is this machine ready for a night's work on this folder?"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from runner.agent.speaker import DEFAULT_WINDOW, SMALL_BILLIONS
from runner.app import service
from runner.app.config import Config, load_config
from runner.app.diagnosis import Caution, Finding, Skipped, examine
from runner.app.enqueue import chosen_model
from runner.app.models import connect, default_ladder
from runner.app.notify import DESKTOP, notifier
from runner.app.workbench import bench_at
from runner.core import paths
from runner.core.chat import ModelInfo
from runner.core.checking.detection import CONFIGURATION
from runner.core.checks import CheckResult
from runner.core.errors import UsageError
from runner.core.spec import TaskSpec
from runner.core.text import counted
from runner.llm.server import Server
from runner.queue.presence import live_workers
from runner.sandbox.probe import find_bwrap, require_sandbox
from runner.store import database
from runner.store.database import LEAST_FREE_BYTES
from runner.verify.verifier import Verifier
from runner.workspace.git import require_git
from runner.workspace.source import is_repository, locate

AMPLE_BYTES = 2 * 10**9
AMPLE_WINDOW = 8192


def diagnose(folder: Path, checks: Sequence[str]) -> Iterator[Finding]:
    """Yields as it goes, since the folder's checks may take minutes."""
    yield (git := examine("git", _git))
    yield (sandbox := examine("sandbox", _sandbox))
    yield (config := examine("config", _config))
    if config.status == "ok":
        with _Models(load_config()) as models:
            yield examine("server", models.server)
            yield examine("model", models.ladder)
            yield examine("window", models.window)
        yield examine("notify", _notifications)
    yield (disk := examine("disk", _disk))
    yield examine("service", _service)
    if broken := [finding.name for finding in (git, sandbox, disk) if finding.status == "fail"]:
        yield Finding("checks", "skip", f"not tried without {' and '.join(broken)}")
    else:
        yield examine("checks", lambda: _checks(folder, checks))


class _Models(ExitStack):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._config = config
        self._server: Server | None = None
        self._infos: list[ModelInfo] = []

    def server(self) -> str:
        server = self.enter_context(connect(self._config))
        installed = server.installed()
        self._server = server
        return f"Ollama at {server.host}, with {counted(len(installed), 'model')}"

    def ladder(self) -> str:
        if self._server is None:
            raise Skipped("not tried without a server")
        self._infos = list(map(self._server.info, chosen_model(()) or default_ladder(self._server, self._config)))
        names = ", then ".join(info.name + " (native tool calls)" * info.tools for info in self._infos)
        if all(info.billions is not None and info.billions < SMALL_BILLIONS for info in self._infos):
            remedy = "If memory allows: runner setup --model qwen2.5-coder:7b"
            raise Caution(f"{names} is small: expect it to manage only one-function changes", remedy)
        return names

    def window(self) -> str:
        if not self._infos:
            raise Skipped("not tried without a model")
        most = min(info.window for info in self._infos)
        if most < AMPLE_WINDOW:
            raise Caution(f"{most:,} tokens is little room for code", f"Choose a model with {AMPLE_WINDOW:,} or more.")
        return f"{min(most, DEFAULT_WINDOW):,} tokens used, of the model's {most:,}"


def _git() -> str:
    require_git()
    return str(shutil.which("git"))


def _sandbox() -> str:
    require_sandbox()
    return f"{find_bwrap()} starts one"


def _config() -> str:
    load_config()
    return str(paths.config_file()) + (" is absent: defaults apply" * (not paths.config_file().exists()))


def _notifications() -> str:
    config = load_config()
    if notifier(config) is None:
        raise Skipped(f"none: install {DESKTOP}, or set `notify` in the config file")
    return f"by {config.notify or DESKTOP}"


def _disk() -> str:
    with database.opened(paths.home()):
        free = shutil.disk_usage(paths.home()).free
    detail = f"{free / 1e9:,.1f} GB free for {paths.home()}"
    remedy = "Run `runner gc`, or point RUNNER_HOME at a larger disk."
    if free < LEAST_FREE_BYTES:
        raise UsageError(f"{detail}.\n{remedy}")
    if free < AMPLE_BYTES:
        raise Caution(detail, remedy)
    return detail


def _service() -> str:
    installed = service.unit_file().exists()
    if workers := live_workers():
        return f"{counted(len(workers), 'worker')} running; the service is {'' if installed else 'not '}installed"
    if installed:
        raise Caution("installed, but no worker is running", f"See why: systemctl --user status {service.NAME}")
    raise Skipped("not installed; `runner service install` works from boot")


def _checks(folder: Path, commands: Sequence[str]) -> str:
    """A red check is no fault of the set-up: mending it is what a task is for."""
    if not (commands or is_repository(locate(folder)[0]) or any((folder / name).exists() for name in CONFIGURATION)):
        raise Skipped(f"{folder.resolve()} does not look like a project")
    spec = TaskSpec("doctor", "", str(folder.resolve()), check=tuple(commands) or None)
    baseline = Verifier(*bench_at(spec)).baseline()
    if baseline.cannot_run:
        raise UsageError(baseline.cannot_run)
    if not baseline.results:
        remedy = "Give each task a `check`. To try one: runner doctor --check COMMAND"
        raise Caution("none detected, so no result here could be verified", remedy)
    return "\n".join(map(_ran, baseline.results))


def _ran(result: CheckResult) -> str:
    if result.timed_out:
        raise Caution(f"`{result.command}` did not finish", "Narrow it, or raise limits.command_time in the task file.")
    ending = "passes" if result.passed else "runs, and is red" if result.red else "runs, but finds no tests"
    return f"`{result.command}` {ending} ({result.seconds:.1f} s)"
