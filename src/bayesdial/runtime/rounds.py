"""Let threads share costly passes over the data."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from bayesdial.runtime.threads import map_threads, wait_for

Item = TypeVar("Item")
Result = TypeVar("Result")


class Rounds:
    """Lets several threads get their answers from one pass over the data.

    A thread that calls `ask` waits. Once every thread is waiting or has finished, a round takes place:
    `answer` is called once with all their questions, and each thread gets its own answers back.
    """

    def __init__(self, answer: Callable[[list[Any]], list[Any]]) -> None:
        self._answer, self.members = answer, 1
        self._waiting: list[tuple[Sequence[Any], Future[list[Any]]]] = []
        self._lock = threading.Lock()

    def map(self, work: Callable[[Item], Result], items: Iterable[Item], task: str) -> list[Result]:
        """Return `work(item)` for each item. Each gets a thread, which may `ask`, so give few items."""
        pending = list(items)

        def take_part(item: Item) -> Result:
            try:
                return work(item)
            finally:
                with self._lock:
                    self.members -= 1
                    self._answer_if_complete()

        self.members = len(pending)
        return map_threads(take_part, pending, max(1, len(pending)), task)

    def ask(self, questions: Sequence[Any]) -> list[Any]:
        """Wait for the next round, and return one answer for each question."""
        answers: Future[list[Any]] = Future()
        with self._lock:
            self._waiting.append((questions, answers))
            self._answer_if_complete()
        return wait_for(answers)

    def _answer_if_complete(self) -> None:
        if not self._waiting or len(self._waiting) < self.members:
            return
        waiting, self._waiting = self._waiting, []
        try:
            found = iter(self._answer([question for questions, _ in waiting for question in questions]))
        except BaseException as error:
            for _, answers in waiting:
                answers.set_exception(error)
        else:
            for questions, answers in waiting:
                answers.set_result([next(found) for _ in questions])
