"""A flow that keeps going in the background."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from types import TracebackType
from typing import Self

from freshet import _native
from freshet._options import Option, Place, encoded
from freshet.errors import Error
from freshet.results import Batch, WatchState, records

_MOST_BATCHES_KEPT = 10_000
# A signal that another thread receives ends no wait of the main one.
_SIGNAL_CHECK_SECONDS = 0.1


class Watch:
    """A running flow. Leaving its `with` block stops it, and raises what made it fail.

    Iterating gives each batch once, as it is committed, until the flow ends. The last 10,000 wait to be taken.
    """

    def __init__(self, command: str, places: Sequence[Place], options: Mapping[str, Option]) -> None:
        self._flow = _native.Following(command, places, encoded(options))
        self._changed = threading.Condition()
        self._batches: deque[Batch] = deque(maxlen=_MOST_BATCHES_KEPT)
        self._has_ended = False
        self._has_raised = False
        try:
            threading.Thread(target=self._listen, name=f"freshet {command}", daemon=True).start()
            with self._changed:
                while not (self._has_ended or self._flow.has_opened()):
                    self._changed.wait(_SIGNAL_CHECK_SECONDS)
        except BaseException:
            self._flow.stop()
            raise
        if not self._flow.has_opened():
            self._flow.check()

    @property
    def running(self) -> bool:
        """False once the flow has been stopped or has failed."""
        return not (self._has_ended or self._flow.is_inherited())

    @property
    def state(self) -> WatchState:
        """The sums since the start, and how far behind the flow is."""
        self._check_owner()
        return records(self._flow.state(), WatchState)[0]

    def next_batch(self, timeout: float | None = None) -> Batch | None:
        """The oldest batch not yet taken. None once the flow has stopped, or if none comes in `timeout` seconds."""
        self._check_owner()
        deadline = None if timeout is None else time.monotonic() + timeout
        with self._changed:
            while not (self._batches or self._has_ended):
                left = _SIGNAL_CHECK_SECONDS if deadline is None else deadline - time.monotonic()
                if left <= 0:
                    return None
                self._changed.wait(min(left, _SIGNAL_CHECK_SECONDS))
            if self._batches:
                return self._batches.popleft()
        self._raise_failure()
        return None

    def stop(self) -> None:
        """Finishes or drops the batch in hand, and waits. Raises what made the flow fail, unless that was raised."""
        if self._flow.is_inherited():
            return
        self._flow.stop()
        with self._changed:
            while not self._has_ended:
                self._changed.wait(_SIGNAL_CHECK_SECONDS)
        if not self._has_raised:
            self._raise_failure()

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.next_batch, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.stop()

    def _check_owner(self) -> None:
        if self._flow.is_inherited():
            raise Error("this watch runs in the process that this one was forked from")

    def _raise_failure(self) -> None:
        self._has_raised = True
        self._flow.check()

    def _listen(self) -> None:
        import logging  # Not above, since it takes longer than a small load.

        has_ended = False
        failures = 0
        try:
            while not has_ended:
                output, has_ended = self._flow.news()
                state = self.state
                if state.failure and state.failures > failures:
                    logging.getLogger("freshet").warning("%s; trying again", state.failure)
                    failures = state.failures
                with self._changed:
                    self._batches.extend(records(output, Batch))
                    self._changed.notify_all()
            self._flow.check()
        except Error as error:
            if self._flow.has_opened():
                logging.getLogger("freshet").error("the flow has ended: %s", error)
        finally:
            self._flow.stop()
            with self._changed:
                self._has_ended = True
                self._changed.notify_all()
