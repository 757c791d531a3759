"""How a run ended, and the next command."""

from runner.app import approvals, views
from runner.cli.approving import say_approvals
from runner.cli.looking import say_status
from runner.cli.output import say
from runner.store.queries import Scope


def say_summary(scope: Scope) -> None:
    rows = views.status(scope)
    say()
    say_status(rows)
    if waiting := approvals.waiting(scope):
        say()
        say_approvals(waiting)
    if ready := [row["id"] for row in rows if row["verdict"] == "verified" and not row["applied"]]:
        say(f"\nNext: runner diff {ready[0]}, then runner apply {' '.join(map(str, ready[:10]))}")
    elif unsuccessful := [row["id"] for row in rows if row["state"] == "done" and not row["succeeded"]]:
        say(f"\nNext: runner show {unsuccessful[0]}")
