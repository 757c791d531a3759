"""Merging results in order, checking the sum, and finding the task that breaks it."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

from msgspec.structs import replace

from runner.core.states import Verdict
from runner.sandbox.installs import has_installs
from runner.sandbox.probe import require_sandbox
from runner.solve.belongings import installs_of, shadow_of
from runner.solve.workshop import bench_for
from runner.store import queries
from runner.store.tables import Task
from runner.verify.verifier import Verifier
from runner.workspace.shadow import Conflict


class Merge(NamedTuple):
    task: Task
    before: str
    after: str


@dataclass
class Combination:
    merges: list[Merge]
    left_out: dict[int, str]  # why, by task


def combine(tasks: Sequence[Task], onto: str, barred: Mapping[int, str], *, check: bool) -> Combination:
    """`tasks` come parents first. A task that is left out takes its children with it."""
    combination = _merge(tasks, onto, barred)
    while check and _failure(combination.merges):
        merges = combination.merges
        culprit = bisect_left(range(len(merges)), True, key=lambda index: bool(_failure(merges[: index + 1])))
        why = f"the checks fail once it is merged: {_failure(merges[: culprit + 1])}"
        barred = {**barred, merges[culprit].task.id: why}
        combination = _merge(tasks, onto, barred)
    return combination


def _merge(tasks: Sequence[Task], tree: str, barred: Mapping[int, str]) -> Combination:
    combination = Combination([], dict(barred))
    parents = queries.parents(task.id for task in tasks)
    lost = {number: number for number in barred}  # each with the task to blame
    for task in (task for task in tasks if task.id not in barred):
        if missing := next((lost[parent] for parent in parents[task.id] if parent in lost), None):
            lost[task.id] = missing
            if task.change:
                combination.left_out[task.id] = f"it needs task {missing}, which was left out"
        elif task.change:
            base, result = task.change
            try:
                before, tree = tree, shadow_of(task).merge(base, tree, result)
                combination.merges.append(Merge(task, before, tree))
            except Conflict as conflict:
                lost[task.id], paths = task.id, ", ".join(conflict.paths)
                combination.left_out[task.id] = f"it conflicts in {paths}: `runner retry {task.id} --fresh` redoes it"
    return combination


def _failure(merges: Sequence[Merge]) -> str | None:
    """Why these tasks' checks reject the last tree. A failed task that is forced in has none to keep, unless it
    is a job's partial result."""
    judged = set()
    # Of tasks that share a check, one with installs runs it: the merged files may import what it installed.
    for task, _, _ in sorted(merges, key=lambda merge: not has_installs(installs_of(merge.task.id))):
        start, tree = merges[0].before, merges[-1].after
        # A job's own checks are about that task's change alone, such as that it touched only docstrings.
        spec = replace(task.spec, job_checks=())
        key = (spec.repo, spec.check, spec.expect, repr(spec.env), spec.mounts)
        if task.verdict == Verdict.FAILED:
            is_exempt = not task.spec.job_checks
        else:
            is_exempt = task.change is not None and tree == task.change[1]
        if key in judged or is_exempt:
            continue
        judged.add(key)
        require_sandbox()
        judgement = Verifier(bench_for(task, spec, Event()), start).judge(tree, trusted=tree)
        if judgement.verdict == Verdict.FAILED:
            return judgement.reason
    return None
