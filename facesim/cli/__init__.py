"""The command line. It parses and prints; a command imports the library only when it runs."""

import io
import logging
import signal
import sys
import warnings
from typing import Annotated

import typer

from facesim import __version__
from facesim.cli import demo, fit, person_analysis, recognition, render, reporting, rig, stimuli, synthesis, view
from facesim.errors import FacesimError, FacesimWarning
from facesim.progress import show_progress

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(demo.app)
app.add_typer(render.app)
app.add_typer(stimuli.app)
app.add_typer(fit.app)
app.add_typer(view.app)
app.add_typer(recognition.app)
app.add_typer(reporting.app)
app.add_typer(synthesis.app)
app.add_typer(rig.app)
app.add_typer(person_analysis.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"facesim {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """One physical model of the face: simulate expressions, measure each muscle in video, and name what it sees."""


def _prepare_process() -> None:
    """`kill` and a lost terminal unwind as Ctrl-C does, and any name can be printed whatever the system's code page."""
    for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:  # a file or a pipe gets what -o would
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")


def main() -> None:
    _prepare_process()
    show_progress()
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it complains of a read-only home
    warnings.simplefilter("ignore")
    warnings.simplefilter("always", FacesimWarning)
    warnings.showwarning = lambda message, *_, **__: print(f"facesim: warning: {message}", file=sys.stderr)
    try:
        app(prog_name="facesim")
    except (FacesimError, OSError) as error:
        sys.exit(f"facesim: {error}")
    except MemoryError:
        sys.exit("facesim: out of memory; close other programs, or use a smaller input")
