"""Commands that do the work."""

import sys
import time
from pathlib import Path

import click

from runner.cli import options
from runner.cli.morning import say_ending
from runner.cli.output import say, say_json, warn
from runner.cli.queueing import headline

PARKED = 3

workers = click.option(
    "--workers", type=click.IntRange(1, 64), help="Tasks at once. Default: `slots` in the config file, or 1."
)
no_sandbox = click.option(
    "--no-sandbox", is_flag=True, help="Without bubblewrap: every command and edit needs approval."
)


def _moment(_context: click.Context, _parameter: click.Parameter, text: str | None) -> float | None:
    from datetime import datetime

    from runner.core.clock import next_moment

    return None if text is None else next_moment(text, datetime.now()).timestamp()


until = click.option(
    "--until", callback=_moment, metavar="TIME", help="Keep trying what fails until then: 07:00, or 8h."
)


@click.command()
@options.task_file
@options.default_model
@options.again
@until
@workers
@no_sandbox
@options.as_json
@options.with_home
def run(
    file: Path,
    model: tuple[str, ...],
    again: bool,
    until: float | None,
    workers: int | None,
    no_sandbox: bool,
    as_json: bool,
) -> None:
    """Queue a file's tasks, see them through, and report.

    Exits 0 if all succeeded, 1 if one did not, and 3 if none failed but some wait for your approval.

    \b
    Example:
      runner run tasks.yaml --until 07:00
    """
    from runner.app import views, work
    from runner.app.enqueue import enqueue_file
    from runner.cli.progress import displayed
    from runner.store.queries import in_batch

    enqueued = enqueue_file(file, model=model, again=again)
    (warn if as_json else say)(headline(enqueued))
    scope = in_batch(enqueued.batch or 0)
    with displayed(to_stderr=as_json) as show:
        work.run(scope, work.Shift(workers=workers, isolated=not no_sandbox, until=until), show)
    rows = views.status(scope)
    say_json(rows) if as_json else say_ending(scope)
    unsuccessful = {row["state"] for row in rows if not row["succeeded"]}
    sys.exit(0 if not unsuccessful else PARKED if unsuccessful <= {"parked", "waiting"} else 1)


@click.command()
@click.option("--drain", is_flag=True, help="Exit when nothing can move.")
@options.default_model
@until
@workers
@no_sandbox
@options.with_home
def work(drain: bool, model: tuple[str, ...], until: float | None, workers: int | None, no_sandbox: bool) -> None:
    """Recover crashed tasks, then serve the queue.

    \b
    Example:
      runner work --drain
    """
    from runner.app import report, work
    from runner.cli.progress import displayed
    from runner.store.queries import EVERYTHING

    began = time.time()
    with displayed() as show:
        work.work(EVERYTHING, work.Shift(drain, workers, not no_sandbox, model, until), show)
    say_ending(report.since(began))


@click.command()
@options.task_argument(required=False)
@options.default_model
@workers
@no_sandbox
@options.with_home
def resume(task: str | None, model: tuple[str, ...], workers: int | None, no_sandbox: bool) -> None:
    """Go on with crashed, interrupted or just-approved tasks.

    With no TASK, also with the rest of their batches.

    \b
    Example:
      runner resume
    """
    from runner.app import work
    from runner.cli.progress import displayed
    from runner.store import queries

    scope = queries.named(task) if task else queries.in_begun_batches()
    if not queries.count_states(scope):
        say("Nothing to resume. `runner work --drain` starts tasks that have not begun.")
        return
    with displayed() as show:
        work.run(scope, work.Shift(workers=workers, isolated=not no_sandbox, model=model), show)
    say_ending(scope)
