"""Every method of recognition on every set, as Markdown tables.

    python benchmarks/recognition.py $FACESIM_DATA [--sets posed acted ...] [--keep FOLDER] [--jobs J]

Each clip is fitted once. `--keep` holds the fits for the next run; delete the folder when the tracker changes.
"""

import argparse
import csv
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import facesim
from facesim import facs
from facesim.expressions import EXPRESSIONS
from facesim.formats.labels import Labelled, read_labels
from facesim.recognition import gesturing
from facesim.recognition.clip import Clip
from facesim.recognition.confusion import as_text
from facesim.recognition.method import DEFAULT, METHODS, NEUTRAL, Example, method_named
from facesim.recognition.model import Model, Recognition, built_in
from facesim.recognition.scoring import Evaluation
from facesim.recognition.sources import Reading, read_all, read_examples, with_other_clips
from facesim.recognition.training import left_out
from facesim.vision.footage import VIDEO_SUFFIXES, files_in

WATCHERS = {method_named(name).watcher for name in METHODS}
YAWS = (0, 15, 30, 45)
STRANGERS = ({"identity": 1, "sex": "female", "skin_tone": 0.2}, {"identity": 2, "sex": "male", "skin_tone": 0.7})
SIX = ("anger", "disgust", "fear", "sadness", "smile", "surprise")
CREMA = {"ANG": "anger", "DIS": "disgust", "FEA": "fear", "HAP": "smile", "NEU": NEUTRAL, "SAD": "sadness"}


class Bench:
    def __init__(self, data: Path, folder: Path, jobs: int | None) -> None:
        self.data, self.folder, self.jobs = data, folder, jobs

    def kept(self, name: str, read: Callable[[], list[Example]]) -> list[Example]:
        path = self.folder / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(read()))
        return pickle.loads(path.read_bytes())

    def alone(self, name: str, rows: Sequence[Labelled], neutral=lambda file: None, watchers=WATCHERS) -> list[Example]:
        """Each file fitted by itself, as `facesim recognize` does."""

        def read() -> list[Example]:
            clips = read_all([Reading(row.file, watchers, {"neutral": neutral(row.file)}) for row in rows], self.jobs)
            if errors := [clip for clip in clips if isinstance(clip, facesim.FacesimError)]:
                raise errors[0]
            return [Example(clip, row.label, row.subject) for clip, row in zip(clips, rows, strict=True)]

        return self.kept(name, read)

    def together(self, name: str, rows: Sequence[Labelled]) -> list[Example]:
        """With each subject's neutral face from all their clips, as `facesim evaluate` does."""
        return self.kept(name, lambda: read_examples(rows, WATCHERS, self.jobs)[0])

    def acted(self) -> list[Example]:
        return self.together("acted", read_labels(self.data / "acted" / "labels.csv"))

    def speech_rows(self) -> list[Labelled]:
        return [Labelled(file, NEUTRAL, file.stem) for file in files_in(self.data / "speech", VIDEO_SUFFIXES)]


def show(title: str, cell: Callable[[str], str], methods: Sequence[str] = METHODS) -> None:
    print(f"| {title} | " + " | ".join(map(cell, methods)) + " |", flush=True)


def scored(examples: Sequence[Example], results: Sequence[Recognition]) -> Evaluation:
    return Evaluation.of("", examples, results, [""] * len(examples), {})


def untrained(method: str, examples: Sequence[Example]) -> Evaluation:
    return scored(examples, [built_in(method).recognise(example.clip) for example in examples])


def percent(share: float) -> str:
    return f"{100 * share:.0f}"


def from_two_others(method: str, examples: Sequence[Example]) -> float:
    """The mean accuracy on everyone else, over every pair of people who could give the templates."""
    right = []
    for pair in combinations(sorted({example.subject for example in examples}), 2):
        model = Model.train(method, [example for example in examples if example.subject in pair])
        right += [model.recognise(e.clip).label == e.label for e in examples if e.subject not in pair]
    return float(np.mean(right))


def posed(bench: Bench) -> None:
    examples = bench.alone("posed", read_labels(bench.data / "posed" / "labels.csv"))
    show("`posed`, built in", lambda method: percent(untrained(method, examples).accuracy))
    show("... false alarms as errors", lambda method: percent(untrained(method, examples).strict_accuracy))
    show("`posed`, from two other people", lambda method: percent(from_two_others(method, examples)))
    show("`posed`, one person left out", lambda method: percent(scored(examples, left_out(method, examples)).accuracy))


def given_clips(count: int, method: str, examples: Sequence[Example], pose: bool = False) -> str:
    """The left-out actor's neutral face is from all their clips, but only so many of the others are adapted to."""
    right, random = [], np.random.default_rng(0)
    for subject in sorted({example.subject for example in examples}):
        model = Model.train(method, [example for example in examples if example.subject != subject], pose)
        for example in (example for example in examples if example.subject == subject):
            others = [example.clip.other_clips[k] for k in random.permutation(len(example.clip.other_clips))[:count]]
            right.append(model.recognise(with_other_clips(example.clip, others)).label == example.label)
    return percent(float(np.mean(right)))


def acted(bench: Bench) -> None:
    examples = bench.acted()
    evaluations = {method: scored(examples, left_out(method, examples)) for method in METHODS}
    show("`acted`, one actor left out", lambda method: percent(evaluations[method].accuracy))
    show("... 95% interval", lambda method: "-".join(map(percent, evaluations[method].interval)))
    show("... false alarms as errors", lambda method: percent(evaluations[method].strict_accuracy))

    show("... with 5 of the actor's other clips", lambda method: given_clips(5, method, examples))
    show("... with none of them", lambda method: given_clips(0, method, examples))
    show("`acted`, built in", lambda method: percent(untrained(method, examples).accuracy))


def crema(bench: Bench) -> None:
    files = files_in(bench.data / "crema", VIDEO_SUFFIXES)
    examples = bench.together(
        "crema", [Labelled(file, CREMA[file.stem.split("_")[2]], file.stem[:4]) for file in files]
    )
    show("`crema`, built in", lambda method: percent(untrained(method, examples).accuracy))


def speech(bench: Bench) -> None:
    examples = bench.alone("speech", bench.speech_rows())
    show("`speech`, called neutral", lambda method: percent(untrained(method, examples).accuracy))


def photos(bench: Bench) -> None:
    folder = bench.data / "photos"
    names = sorted(path.name for path in (folder / "smiling").glob("*.jpg"))
    resting, smiling = (
        [Labelled(folder / kind / name, label, name) for name in names]
        for kind, label in (("neutral", NEUTRAL), ("smiling", "smile"))
    )
    pairs = bench.alone("pairs", smiling, lambda file: folder / "neutral" / file.name)
    singles = list(zip(bench.alone("resting", resting), bench.alone("smiling", smiling), strict=True))

    def share(method: str, told: Callable[[Recognition, Recognition], bool]) -> str:
        recognise = built_in(method).recognise
        return percent(float(np.mean([told(recognise(rest.clip), recognise(smile.clip)) for rest, smile in singles])))

    def ranked(rest: Recognition, smile: Recognition) -> bool:
        return smile.scores["smile"] > rest.scores["smile"]

    def named(rest: Recognition, smile: Recognition) -> bool:
        return (rest.label, smile.label) == (NEUTRAL, "smile")

    show("`photos`, smile named, given the neutral photo", lambda method: percent(untrained(method, pairs).accuracy))
    show("`photos` alone, the smile scores higher", lambda method: share(method, ranked))
    show("`photos` alone, both named rightly", lambda method: share(method, named))


def yaw(bench: Bench) -> None:
    rows: dict[int, list[Labelled]] = {degrees: [] for degrees in YAWS}
    for number, stranger in enumerate(STRANGERS):
        face = facesim.load_face(**stranger)
        for label in (label for label in EXPRESSIONS if label != NEUTRAL):
            for degrees in YAWS:
                file = bench.folder / f"{label}-{number}-{degrees}.mp4"
                if not file.exists():
                    facesim.render(facesim.simulate(f"{label}=0.8", face, fps=15), file, (480, 360), degrees)
                rows[degrees].append(Labelled(file, label, str(number)))
    for degrees in YAWS:
        examples = bench.alone(f"yaw{degrees}", rows[degrees])
        show(
            f"synthetic, yaw {degrees}°, built in",
            lambda name, shown=examples: percent(untrained(name, shown).accuracy),
        )


def gesture_f1(found: list[gesturing.Gesture], truth: list[gesturing.Gesture]) -> float:
    """A gesture is found if one of its name overlaps it by half of the shorter of the two. Each is used once."""
    unused = list(found)
    for name, start, end in truth:
        for other in unused:
            overlap = min(end, other.end) - max(start, other.start)
            if other.gesture == name and overlap >= min(end - start, other.end - other.start) / 2:
                unused.remove(other)
                break
    return 2 * (len(found) - len(unused)) / (len(found) + len(truth))


def gestures(bench: Bench) -> None:
    folder, methods = bench.data / "gestures", list(gesturing.METHODS)
    with (folder / "truth.csv").open() as file:
        truth = [
            gesturing.Gesture(row["gesture"], float(row["start"]), float(row["end"])) for row in csv.DictReader(file)
        ]
    rows = [Labelled(folder / "gestures.mp4", "", ""), *bench.speech_rows()]
    examples = bench.alone("gestures", rows, watchers=[gesturing.module_of(method).WATCHER for method in methods])
    found = {method: [gesturing.find_gestures(example.clip, method) for example in examples] for method in methods}
    header(methods)
    show("`gestures`, F1", lambda method: f"{gesture_f1(found[method][0], truth):.2f}", methods)
    show("`speech`, yawns", lambda name: str(sum(g.gesture == "yawn" for gs in found[name][1:] for g in gs)), methods)


def without_muscles(examples: Sequence[Example]) -> list[Example]:
    """The same clips with the face at rest, so that only head pose and gaze are left."""
    clips = [
        Clip(facesim.Track({**e.clip.track.columns, **dict.fromkeys(facs.ACTUATORS, np.zeros(len(e.clip)))}))
        for e in examples
    ]
    own = {e.subject: [c for c, o in zip(clips, examples, strict=True) if o.subject == e.subject] for e in examples}
    return [replace(e, clip=with_other_clips(c, own[e.subject])) for c, e in zip(clips, examples, strict=True)]


def pose(bench: Bench) -> None:
    """What the default method owes to the muscles, and what to head pose and gaze."""
    examples = bench.acted()
    print("\n| `acted`, one actor left out | Given their other clips | Clip by itself |\n|---|---|---|")
    for title, shown, asked in (
        ("Muscles alone (the default)", examples, False),
        ("Muscles, pose and gaze (`--pose`)", examples, True),
        ("Pose and gaze alone", without_muscles(examples), True),
    ):
        print(f"| {title} | " + " | ".join(given_clips(n, DEFAULT, shown, asked) for n in (len(shown), 0)) + " |")


def emotions(bench: Bench) -> None:
    """The untrained default method's confusion. The labels are what was asked for, not always what was shown."""

    def neutral_of(file: Path) -> Path:
        return file.with_name(f"{file.stem.split('_')[0]}_neutral.jpg")

    def photos_of(labels: Sequence[str]) -> list[Labelled]:
        files = [(file, label) for label in labels for file in sorted((bench.data / "coded").glob(f"s*_{label}.jpg"))]
        return [Labelled(file, label, file.stem.split("_")[0]) for file, label in files]

    sets = {}
    for title, labels in (("six emotions", SIX), ("contempt", ["contempt"])):
        rows = photos_of(labels)
        sets[f"`coded`, {title}, given the neutral photo"] = bench.alone(f"coded {title} paired", rows, neutral_of, ())
        sets[f"`coded`, {title}, alone"] = bench.alone(f"coded {title}", rows, watchers=())
    sets["`coded`, neutral, alone"] = bench.alone("coded neutral", photos_of([NEUTRAL]), watchers=())
    sets["`acted`, with each actor's neutral face from all their clips"] = bench.acted()
    for title, examples in sets.items():
        print(f"\n```text\n{as_text(replace(untrained(DEFAULT, examples), method=title))}\n```", flush=True)


def header(methods: Sequence[str]) -> None:
    print()
    show("", lambda method: f"`{method}`", methods)
    print("|---" * (len(methods) + 1) + "|")


SETS = {run.__name__: run for run in (posed, acted, crema, speech, photos, yaw, gestures, pose, emotions)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        kept = arguments.keep or Path(temporary)
        kept.mkdir(parents=True, exist_ok=True)
        if set(arguments.sets) - {"gestures", "pose", "emotions"}:  # those have tables of their own
            header(METHODS)
        for name in (name for name in SETS if name in arguments.sets):
            SETS[name](Bench(arguments.data, kept, arguments.jobs))
