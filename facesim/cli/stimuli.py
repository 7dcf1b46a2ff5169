"""The command that makes a whole set of stimuli."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facesim.cli.options import exit_with
from facesim.cli.render import Device

app = typer.Typer()


@app.command()
def stimuli(
    design: Annotated[Path, Argument(help="A CSV with a row for each stimulus: name, what, and any option of render.")],
    output: Annotated[Path, Option("--output", "-o", help="A folder. What it holds already is not made again.")],
    match_luminance: Annotated[
        bool, Option("--match-luminance", help="Give every face the same mean and spread of grey levels.")
    ] = False,
    jobs: Annotated[int | None, Option("--jobs", "-j", min=1, help="Processes; by default, one a core.")] = None,
    device: Annotated[Device, Option(help="Where the tissue is simulated.")] = Device.cpu,
) -> None:
    """Render a set of pictures or clips from a table, with a manifest and a contact sheet."""
    from facesim.stimulus import sets

    done = sets.stimuli(design, output, jobs, device.value, match_luminance)
    if done.files:
        print(f"{len(done.files)} stimuli are in {output} ({len(done.made)} new), with {done.manifest.name}")
    exit_with(done.errors)
