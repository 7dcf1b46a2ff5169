"""Voice on `acted/`, leaving one actor out. Fear is in neither class, and is left out."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from facesim.formats.labels import read_labels
from facesim.person_analysis.voice import IS_ACTIVE, probability_active, read_sound
from facesim.person_analysis.voice.prosody import prosody

PUBLISHED = ["rate", "level", "pitch"]
OURS = ["rate", "high_energy", "energy_trend", "pitch", "pitch_range", "pitch_trend", "pitch_speed"]


def rule(clips, names):
    """The intercept is folded into the centres."""
    known = [(asdict(measures), IS_ACTIVE[row.label]) for row, measures in clips if row.label in IS_ACTIVE]
    values = np.array([[measures[name] for name in names] for measures, _ in known])
    mean, spread = values.mean(0), values.std(0)
    model = LogisticRegression(C=0.1).fit((values - mean) / spread, [active for _, active in known])
    weights = model.coef_[0]
    centre = mean - spread * weights * model.intercept_ / (weights @ weights)
    terms = np.round([centre, spread, weights], 2).T.tolist()
    return {
        name: dict(zip(("centre", "spread", "weight"), term, strict=True))
        for name, term in zip(names, terms, strict=True)
    }


def left_out(clips, names):
    """Each clip's probability of being active, by a rule learnt from the other actors."""
    actors = {row.subject for row, _ in clips}
    rules = {actor: rule([clip for clip in clips if clip[0].subject != actor], names) for actor in actors}
    return {row: probability_active(measures, rules[row.subject]) for row, measures in clips}


def measured(data):
    return [(row, prosody(read_sound(row.file))) for row in read_labels(data / "acted" / "labels.csv")]


def run(data: Path) -> dict:
    clips = measured(data)
    for title, names in (("rate, level and pitch", PUBLISHED), ("ours", OURS)):
        heard = {row: chance for row, chance in left_out(clips, names).items() if row.label in IS_ACTIVE}
        right = np.array([(chance > 0.5) == IS_ACTIVE[row.label] for row, chance in heard.items()])
        actors = np.array([row.subject for row in heard])
        each = [right[actors == actor].mean() for actor in set(actors)]
        print(f"  {title}: {right.mean():.1%} of {len(right)}; actors {min(each):.0%} to {max(each):.0%}")
    learnt = rule(clips, OURS)
    calm = [probability_active(prosody(read_sound(clip)), learnt) < 0.5 for clip in (data / "speech").glob("*.mpg")]
    print(f"  unemotional English speech called passive: {sum(calm)} of {len(calm)}")
    return {"voice": learnt}
