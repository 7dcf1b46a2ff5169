"""How often the report calls a side weaker: in faces that are not weak, and in simulated weakness.

python benchmarks/symmetry.py $FACESIM_DATA
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import facesim
from facesim.reporting.symmetry import compare_sides


def false_calls(name: str, folder: Path, files: pd.Series) -> None:
    sides = [pair for file in files for pair in compare_sides(facesim.fit(folder / file).one_face()).values()]
    made = [pair for pair in sides if pair.ratio is not None]
    weaker, neither = (sum(pair.weaker in calls for pair in made) for calls in (("left", "right"), ("neither",)))
    print(f"{name}: of {len(made)} movements, a side is called weaker in {weaker}, and neither in {neither}")


def weakness(share: float) -> None:
    with TemporaryDirectory() as folder:
        clip = Path(folder, "smile.mp4")
        facesim.render(facesim.simulate("smile", facesim.load_face().weakened({"left": share}), fps=15), clip)
        corner = compare_sides(facesim.fit(clip))["mouth_corner"]
    print(f"a smile with {share:.0%} of the left side's strength: ratio {corner.ratio:.0%}, weaker: {corner.weaker}")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    posed, acted = (pd.read_csv(data / name / "labels.csv") for name in ("posed", "acted"))
    moving = posed[posed.label.isin(["smile", "brow_raise", "surprise"])]
    false_calls("rendered, symmetric", data / "posed", moving.file)
    # The threshold was set on each actor's first two smiles, and on the rendered clips.
    false_calls("real, speaking", data / "acted", acted[acted.label == "smile"].groupby("subject").tail(2).file)
    for share in (0.25, 0.6, 0.8, 1):
        weakness(share)
