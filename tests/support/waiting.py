"""Waiting on conditions."""

import time

PATIENCE_S = 30


def until(condition, what=None, seconds=PATIENCE_S, pause_s=0.02):
    """The first true value of `condition()`. `what` may be a function that describes the state."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(
                f"never happened: {what() if callable(what) else what or condition}"
            )
        time.sleep(pause_s)
    return value
