"""Progress bars on stderr. The command line turns them on; the library is silent."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_shown = False


def show_progress(shown: bool = True) -> None:
    global _shown
    _shown = shown


def progress(items: Iterable[Item], description: str, total: int | None = None, slow: bool = False) -> Iterator[Item]:
    """The items, counted by a bar on a terminal. In a log, only `slow` work is announced, in one line."""
    if _shown and sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import track

        show_progress(False)  # work inside this work gets no bar of its own
        try:
            yield from track(items, escape(description), total, console=Console(stderr=True), transient=True)
        finally:
            show_progress()
    else:
        if _shown and slow:
            print(f"{description} ...", file=sys.stderr)
        yield from items
