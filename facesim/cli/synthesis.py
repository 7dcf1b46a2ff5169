"""Commands that list and drive the muscles."""

import typer

app = typer.Typer()


@app.command()
def muscles() -> None:
    """List the muscles, action units and expressions by name."""
    from facesim import facs

    print("\n".join(facs.ACTUATORS))
