"""Commands that name the muscles, and find them in shapes."""

from pathlib import Path
from typing import Annotated

import typer

from facesim.cli.options import FaceFile

app = typer.Typer()


@app.command()
def muscles() -> None:
    """List the muscles, action units and expressions by name."""
    from facesim import facs
    from facesim.expressions import PRESETS, SYNONYMS

    def mix(levels: dict[str, float]) -> str:
        return ", ".join(name if level == 1 else f"{name}={level}" for name, level in levels.items())

    print("Muscles (left and right are the subject's; a name without its side means both)")
    for region, names in facs.REGIONS.items():
        print(f"  {region}", *(f"    {name + '_left':44}{name}_right" for name in names), sep="\n")
    print("  jaw", *(f"    {name}" for name in facs.JAW), sep="\n")
    print("  air and tongue (played, not measured)", *(f"    {n:44}{unit}" for n, unit in facs.ORAL.items()), sep="\n")
    print("\nAction units (add an intensity from A to E, and _left or _right)")
    print(*(f"  {unit}  {look:22}{mix(levels)}" for unit, (look, levels) in facs.ACTION_UNITS.items()), sep="\n")
    print("\nExpressions")
    print(*(f"  {name:16}{mix(levels)}".rstrip() for name, levels in PRESETS.items()), sep="\n")
    print("\nOther spellings")
    print(*(f"  {name:16}{', '.join(others)}" for name, others in SYNONYMS.items()), sep="\n")
    print("\nFor --weaken: a muscle, a side (left, right), or a branch of the facial nerve, with or without its side")
    print(f"  {', '.join(facs.NERVE_BRANCHES)}")


@app.command()
def match(
    shapes: Annotated[list[Path], typer.Argument(help="Meshes with the rigged head's vertices, in its order.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The track CSV to write: a row for each shape.")],
    face: FaceFile = None,
) -> None:
    """Find the activations that best reproduce 3D shapes of a rigged head."""
    import facesim
    from facesim.files import check_output
    from facesim.track import TRACK

    check_output(output, [*shapes, face], TRACK)
    facesim.match(shapes, facesim.load_face(face)).save(output)
