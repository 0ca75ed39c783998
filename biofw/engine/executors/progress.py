"""Progress bars on standard error."""

import time
from collections.abc import Iterator
from typing import TypeVar

Output = TypeVar("Output")

_SECONDS_BETWEEN_DRAWS = 0.1


class Progress:
    """Draws a bar for the stage that is running, if it is `visible`."""

    def __init__(self, visible: bool = False) -> None:
        self.visible = visible

    def track(self, outputs: Iterator[Output], total: int, label: str) -> Iterator[Output]:
        """Yield the outputs of `total` tasks, and advance the bar with each."""
        return self._with_bar(outputs, total, label) if self.visible else outputs

    def _with_bar(self, outputs: Iterator[Output], total: int, label: str) -> Iterator[Output]:
        from rich import progress
        from rich.console import Console

        title = progress.TextColumn("{task.description:.44}", markup=False)
        # No drawing thread and no redirection: a forked worker could inherit their locks, held.
        bar = progress.Progress(
            title,
            progress.BarColumn(20),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        task, drawn = bar.add_task(label, total=total), time.monotonic()
        self.visible = False  # one bar at a time
        try:
            with bar:
                for output in outputs:
                    bar.advance(task)
                    if time.monotonic() - drawn > _SECONDS_BETWEEN_DRAWS:
                        bar.refresh()
                        drawn = time.monotonic()
                    yield output
        finally:
            self.visible = True
