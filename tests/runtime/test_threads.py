import signal
import threading
import time

import polars  # noqa: F401 - it changes how waits respond to Ctrl-C.
import pytest

from bayesdial.runtime import progress
from bayesdial.runtime.threads import checkpoint, map_threads


def test_results_keep_their_order_and_progress_is_reported():
    seen = []
    with progress.listening(lambda *step: seen.append(step)):
        assert map_threads(lambda n: time.sleep(0.02 - n / 100) or n, range(3), 2, "work") == [0, 1, 2]
    assert seen == [("work", done, 3) for done in range(4)]


def press_ctrl_c():
    time.sleep(0.05)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize(
    ("trouble", "error"), [(press_ctrl_c, KeyboardInterrupt), (lambda: 1 / 0, ZeroDivisionError)]
)
def test_long_tasks_stop_at_their_next_checkpoint(trouble, error):
    completed = []

    def work(number):
        if number == 0:
            trouble()
        for _ in range(1000):
            time.sleep(0.01)
            checkpoint()
        completed.append(number)

    with pytest.raises(error):
        map_threads(work, range(4), 2)
    assert not completed
