"""The command that shows the whole of facesim at work."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the files go.")] = Path(
        "facesim-demo"
    ),
    expression: Annotated[str, typer.Option(help="What the face does.")] = "smile",
) -> None:
    """Render an expression, fit that video and recognise it. Start here."""
    from facesim.demonstration import FILES, run_demo

    label, paths = run_demo(output, expression, lambda step: print(step, file=sys.stderr))
    for path, content in zip(paths, FILES.values(), strict=True):
        print(f"{path}: {content}")
    print(f"recognised: {label}")
