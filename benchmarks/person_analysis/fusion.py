"""Whether the voice helps `recognize` on `acted/`. Neither face nor voice has been trained on the actor judged."""

from itertools import product
from pathlib import Path

import numpy as np
import voices

from facesim.formats.labels import read_labels
from facesim.person_analysis.voice import weighed
from facesim.recognition.method import DEFAULT, method_named
from facesim.recognition.model import built_in
from facesim.recognition.sources import read_examples
from facesim.recognition.training import left_out


def compare(examples, chances):
    truth = np.array([example.label for example in examples])
    for method, trained in product((DEFAULT, "peak"), (False, True)):
        results = left_out(method, examples) if trained else [built_in(method).recognise(e.clip) for e in examples]
        title = f"{method}, {'trained' if trained else 'built in'}"
        alone = truth == [result.label for result in results]
        both = truth == [weighed(*pair).label for pair in zip(results, chances, strict=True)]
        print(f"  {title}: face {alone.mean():.1%}, with voice {both.mean():.1%} of {len(truth)}", end="")
        print(f" ({np.sum(both & ~alone)} clips gained, {np.sum(alone & ~both)} lost)")


def run(data: Path) -> dict:
    rows = read_labels(data / "acted" / "labels.csv")
    examples, skipped = read_examples(rows, [method_named(DEFAULT).watcher])
    chances = voices.left_out(voices.measured(data), voices.OURS)
    compare(examples, [chances[row] for row in rows if str(row.file) not in skipped])
    return {}
