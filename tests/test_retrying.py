import time

import pytest

from evalharness.system.retrying import Retries


@pytest.fixture
def attempt(monkeypatch):
    """Gives what came of an action that raises the errors in turn, and the waits."""
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)

    def attempt(retries, *errors):
        left = list(errors)

        def action():
            if left:
                raise left.pop(0)
            return "done"

        try:
            return retries.call(action), waits
        except Exception as error:
            return error, waits

    return attempt


def test_it_tries_until_the_action_succeeds(attempt):
    assert attempt(Retries(OSError, 2), OSError(), OSError()) == ("done", [2, 2])


def test_another_error_is_raised_at_once(attempt):
    other = ValueError()
    assert attempt(Retries(OSError, 2), other) == (other, [])


def test_the_last_try_raises_its_own_error_and_needs_no_wait(attempt):
    retries = Retries(OSError, lambda error, tries: (1, 3)[tries - 1], tries=3)
    errors = [OSError() for _ in range(4)]
    assert attempt(retries, *errors) == (errors[2], [1, 3])


def test_too_long_a_wait_is_not_begun(attempt):
    retries = Retries(OSError, lambda error, tries: error.args[0], max_wait=60)
    errors = [OSError(60), OSError(61)]
    assert attempt(retries, *errors) == (errors[1], [60])


def test_past_the_deadline_there_is_one_try(attempt):
    error = OSError()
    retries = Retries(OSError, 2, deadline=time.monotonic() - 1)
    assert attempt(retries, error) == (error, [])
