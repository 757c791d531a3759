"""Bringing results into the user's checkout or onto a branch, and taking them out again."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from runner.app.combine import Combination, combine
from runner.core.secrets import mask
from runner.core.states import State, Verdict
from runner.solve.belongings import shadow_of
from runner.store import checkouts, machines, queries, transitions
from runner.store.tables import Task
from runner.workspace.branch import Branch
from runner.workspace.checkout import locked, write_checkout
from runner.workspace.shadow import Conflict
from runner.workspace.source import locate


@dataclass(frozen=True)
class Applied:
    id: int
    name: str
    result: Literal["applied", "committed", "rolled back", "nothing to do", "left out"]
    why: str = ""


def verified_here(folder: Path) -> queries.Scope:
    """The unapplied verified results for the repository that holds `folder`, evals aside."""
    return queries.READY_TO_APPLY & queries.NOT_AN_EVAL & queries.in_repository(str(locate(folder)[0]))


def apply(scope: queries.Scope, *, force: bool = False, check: bool = True, branch: str | None = None) -> list[Applied]:
    chosen = queries.tasks(scope)
    named = {task.id for task in chosen}
    results = []
    for tasks in _by_repository(queries.with_ancestors(chosen)):
        shadow = shadow_of(tasks[0])
        with locked(shadow):
            now = {task.id: task for task in queries.tasks(queries.among(Task.id, (task.id for task in tasks)))}
            tasks = [now[task.id] for task in tasks]  # another apply may have held the lock
            # A branch starts from HEAD, which may well lack what was applied to the checkout.
            idle = {task.id: why for task in tasks if (why := _nothing_to_do(task, again=bool(branch)))}
            results += [
                Applied(t.id, t.name, "nothing to do", idle[t.id]) for t in tasks if t.id in idle and t.id in named
            ]
            if due := [task for task in tasks if task.id not in idle]:
                barred = {task.id: why for task in due if (why := _objection(task, force=force))}
                # A task with no change of its own still ties its children to its parents.
                tasks = [task for task in tasks if task.id not in idle or not task.change]
                results += _commit(tasks, barred, check, branch) if branch else _write(tasks, barred, check)
    return results


def rollback(scope: queries.Scope) -> list[Applied]:
    results = []
    for chosen in reversed(queries.parents_first(scope)):
        shadow = shadow_of(chosen)
        with locked(shadow):
            task = Task.get_by_id(chosen.id)  # another command may have held the lock
            if not task.applied:
                results.append(Applied(task.id, task.name, "nothing to do", "it is not applied"))
                continue
            if task.applied_on != machines.here():
                why = f"it was applied on {task.applied_on}: roll it back there"
                results.append(Applied(task.id, task.name, "left out", why))
                continue
            (before, after), now = task.applied, shadow.snapshot().tree
            try:
                note = checkouts.make_note(task.id, None)
                write_checkout(shadow, now, shadow.merge(after, now, before), note=note, record=checkouts.record)
                results.append(Applied(task.id, task.name, "rolled back"))
            except Conflict as conflict:
                why = f"the same lines have since been edited in {', '.join(conflict.paths)}, so nothing was changed"
                results.append(Applied(task.id, task.name, "left out", why))
    return results


def _write(tasks: list[Task], barred: dict[int, str], check: bool) -> Iterator[Applied]:
    shadow = shadow_of(tasks[0])
    combination = combine(tasks, shadow.snapshot().tree, barred, check=check)
    stopped = ""
    for task, before, after in combination.merges:
        try:
            if not stopped:
                note = checkouts.make_note(task.id, (before, after))
                write_checkout(shadow, before, after, note=note, record=checkouts.record)
                yield Applied(task.id, task.name, "applied")
                continue
            combination.left_out[task.id] = stopped
        except Conflict as conflict:
            combination.left_out[task.id] = f"files in the checkout are in the way: {', '.join(conflict.paths)}"
            stopped = f"it was checked together with {task.name}, which was left out: apply it again"
    yield from _left_out(tasks, combination)


def _commit(tasks: list[Task], barred: dict[int, str], check: bool, name: str) -> Iterator[Applied]:
    branch = Branch(shadow_of(tasks[0]), name)
    for task in tasks:
        shadow_of(task)  # its result may have been made elsewhere
        if task.change and (blocked := branch.out_of_reach(*task.change)):
            barred[task.id] = (
                f"a commit here cannot hold its change to {', '.join(blocked)}, a submodule or secret file"
            )
    combination = combine(tasks, branch.tree, barred, check=check)
    merged = [merge for merge in combination.merges if merge.before != merge.after]
    for task, before, after in merged:
        branch.add(before, after, _commit_message(task))
    branch.publish()
    for task, before, after in combination.merges:
        if before == after:
            yield Applied(task.id, task.name, "nothing to do", "HEAD already has its change")
        else:
            transitions.note(task.id, f"committed to the branch {name}")
            yield Applied(task.id, task.name, "committed")
    yield from _left_out(tasks, combination)


def _left_out(tasks: Sequence[Task], combination: Combination) -> list[Applied]:
    return [
        Applied(t.id, t.name, "left out", combination.left_out[t.id]) for t in tasks if t.id in combination.left_out
    ]


def _nothing_to_do(task: Task, *, again: bool) -> str | None:
    if task.applied and not again:
        return "it is already applied"
    return "it changed nothing" if task.succeeded and not task.change else None


def _objection(task: Task, *, force: bool) -> str | None:
    if task.state != State.DONE:
        return f"it is {task.state}"
    if task.discarded:
        return "its result was discarded"
    if not task.change:
        return f"it is {task.verdict}, and changed nothing"
    if task.verdict != Verdict.VERIFIED and not force:
        return f"it is {task.verdict}: read `runner diff {task.id}`, then use --force"
    return None


def _commit_message(task: Task) -> str:
    """Masked, since branches get pushed."""
    goal = mask(task.spec.goal.strip())
    subject = textwrap.shorten(goal, 72, placeholder="…").rstrip(".")
    body = "" if subject == goal.rstrip(".") else f"{goal}\n\n"
    return f"{subject}\n\n{body}Task {task.name}, {task.verdict}: {mask(task.reason or '')}"


def _by_repository(tasks: Sequence[Task]) -> list[list[Task]]:
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(task.source.root, []).append(task)
    return list(groups.values())
