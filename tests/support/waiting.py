"""Polling with a deadline, in place of a fixed sleep."""

import time


def wait_until(condition, seconds=30):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value
