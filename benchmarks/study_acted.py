"""The real actors as a study with no neutral named: is zygomaticus higher in smiles, and corrugator in anger?

python benchmarks/study_acted.py $FACESIM_DATA [--actors 7] [--work FOLDER] [--jobs J]
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

import facesim

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--actors", type=int, default=7)
    parser.add_argument("--work", type=Path, help="keep the tracks and the figure here, and reuse the tracks")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (work := options.work or Path(scratch)).mkdir(exist_ok=True)
        clips = pd.read_csv(options.data / "acted" / "labels.csv")
        clips = clips[clips.subject.isin(clips.subject.unique()[: options.actors])]
        clips.assign(file=f"{options.data.absolute()}/acted/" + clips.file).to_csv(work / "study.csv", index=False)
        tracks = facesim.fit_many(work / "study.csv", work / "tracks", jobs=options.jobs).tracks
        table = facesim.table(tracks.values(), figure=work / "acted.png", by="label")

    means = table.groupby(["label", "subject"])[["zygomaticus_major_mean", "corrugator_mean"]].mean()
    print(means.loc[["smile", "anger"]].unstack("label").round(3))
    higher = (means.loc["smile"] - means.loc["anger"]) * [1, -1] > 0
    smiles, frowns = higher.sum()
    print(f"Of {len(higher)} actors, zygomaticus is higher in smiles for {smiles}, corrugator in anger for {frowns},")
    print(f"and both for {higher.all(axis=1).sum()}")
