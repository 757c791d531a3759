"""`for_each: {findings: COMMAND}`."""

import pytest

from tests.support.night import PYTEST
from tests.support.repos import write_files


def sweep(name, command):
    return {"name": name, "goal": "See to {item}.", "for_each": {"findings": command}}


def test_files_are_found_whatever_the_exit_code(night):
    write_files(night.repo, {"lib/a.py": "# TODO\n", "lib/b c.py": "# FIXME\n", "top.py": "# TODO\n"})
    night.plan(
        sweep("numbered", "grep -rn --include='*.py' TODO . .."),
        sweep("listed", "grep -rl FIXME ."),
        sweep("nothing", "grep -rn XXX ."),
        repo=str(night.repo / "lib"),
    )
    night("enqueue", night.file)
    assert set(night.states()) == {"numbered[a.py]", "listed[b c.py]"}


@pytest.mark.parametrize(
    ("command", "time", "complaint"),
    [(f"{PYTEST} --no-such-flag", 60, "unrecognized arguments"), ("echo calc.py:1; sleep 60", 0.5, "did not finish")],
)
def test_a_command_that_broke_is_not_one_that_found_nothing(night, command, time, complaint):
    night.plan(sweep("red", command), limits={"command_time": time})
    assert complaint in night("enqueue", night.file, code=2)
