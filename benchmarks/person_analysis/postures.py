"""Posture on `postures/`: the share of labelled time that is right, leaving one person out."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np

from facesim import FacesimError
from facesim.person_analysis.posture import RULES, SET_BY_ANATOMY, sightings, spans


def look(data, method):
    seen = {}
    for clip in sorted((data / "postures").glob("*.mp4")):
        try:
            seen[clip.name] = sightings(clip, method)
        except FacesimError:
            seen[clip.name] = None
    return seen


def thresholds(seen, truth, method):
    """Doubt is centred between the two groups' near ends, and is half as wide as their medians are apart."""
    samples = [
        (row["posture"], one.measures)
        for row in truth
        for one in seen[row["file"]] or []
        if one.measures and float(row["start"]) <= one.time <= float(row["end"])
    ]
    found = {}
    for name, (low, high) in RULES[method].items():
        if name not in SET_BY_ANATOMY:
            lows, highs = (
                np.percentile([measures[name] for label, measures in samples if label in group], [10, 50, 90])
                for group in (low, high)
            )
            middle, width = (lows[2] + highs[0]) / 2, max(abs(highs[1] - lows[1]) / 4, 0.05)
            found[name] = np.round([middle - width / 2, middle + width / 2], 2).tolist()
    return found


def score(seen, truth, method):
    seconds = Counter()
    for row in truth:
        person = row["file"][:2]
        learnt = thresholds(seen, [other for other in truth if other["file"][:2] != person], method)
        start, end = float(row["start"]), float(row["end"])
        left = end - start
        for span in spans(seen[row["file"]], method, learnt) if seen[row["file"]] else []:
            overlap = max(min(span.end, end) - max(span.start, start), 0)
            seconds[person, row["posture"], span.posture] += overlap
            left -= overlap
        seconds[person, row["posture"], "no answer"] += left

    def right(group):
        chosen = {key: time for key, time in seconds.items() if group in (None, *key[:2])}
        return sum(time for key, time in chosen.items() if key[1] == key[2]) / sum(chosen.values())

    groups = [*sorted({key[1] for key in seconds}), *sorted({key[0] for key in seconds})]
    refused = sum(looks is None for looks in seen.values())
    print(f"  {method}: {right(None):.1%} of {sum(seconds.values()):.0f} s; {refused} of {len(seen)} clips refused")
    print("    " + ", ".join(f"{group} {right(group):.0%}" for group in groups))


def run(data: Path) -> dict:
    truth = list(csv.DictReader((data / "postures" / "truth.csv").read_text().splitlines()))
    numbers = {}
    for method in RULES:
        seen = look(data, method)
        score(seen, truth, method)
        numbers |= thresholds(seen, truth, method)
    return {"posture": numbers}
