"""The page about several visits: their course in sentences, in charts and in a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facesim.clinic.comparison import Comparison, other_side
from facesim.clinic.examination import MOVEMENTS, RESTING, SYNKINESES
from facesim.clinic.visits import Visit, days_of
from facesim.reporting.wording import GAP, NAMES, PARTS, SYNKINETIC, listed, named, rows_of, span_of

_CHANGE, _CHANGE_MM = 0.1, 1.0  # less is within what one face varies from film to film
_MOST_RATIO = 2.0
_MOST_LABELS = 5
_SIDE_CHARTS = {
    "rest_brow": "Brow height at rest",
    "rest_lid": "Lid opening at rest",
    "rest_mouth_corner": "Mouth corner at rest",
    "lid_gap": "Gap in gentle closure",
    "tight_lid_gap": "Gap in tight closure",
    "dental_show": "Dental show",
    "eye_synkinesis": "Eye in a smile",
    "mouth_synkinesis": "Mouth as the eye shuts",
}


@dataclass(frozen=True)
class Course:
    """A chart. Places are per cent from its left and from its top."""

    title: str
    note: str
    ticks: list[tuple[float, str]]
    even: float | None
    series: dict[str, list[tuple[float, float, str]]]
    """By style: each point's place and label."""


def contents(visits: Sequence[Visit]) -> dict[str, object]:
    measures = {name: [visit.examination[name] for visit in visits] for name in visits[0].examination.measures}
    affected = next((side for visit in visits if (side := visit.examination.weaker) in ("left", "right")), None)
    side, (places, dated) = affected or "left", _places([visit.name for visit in visits])
    ratios = {name: np.array([_ratio(pair, side) for pair in measures[name]]) for name in MOVEMENTS}
    ratios = {name: values for name, values in ratios.items() if np.isfinite(values).any()}
    rests = [tuple(visit.examination[name].left for name in RESTING) for visit in visits]
    shared = any(rests[0]) and len(set(rests)) < len(rests)
    drawn = {
        name: pairs for name, pairs in measures.items() if name in _SIDE_CHARTS and not (shared and name in RESTING)
    }
    findings = [_overall(visits, affected), *_of_ratios(ratios, side, bool(affected)), *_of_signs(drawn, side)]
    findings += [
        "Some visits have the very same resting face, as from one neutral, so no change at rest is given."
    ] * shared
    return {
        "visits": [visit.name for visit in visits],
        "findings": findings,
        "side": side,
        "other": other_side(side),
        "dated": dated,
        "numbers": [*zip(places, range(1, len(visits) + 1), strict=True)][:: len(visits) // 9 + 1],
        "ratio_charts": [_ratio_chart(name, values, places, side) for name, values in ratios.items()],
        "side_charts": [chart for name in _SIDE_CHARTS if (chart := _side_chart(name, drawn.get(name, []), places))],
        "tables": [(number, visit.name, rows_of(visit.examination)) for number, visit in enumerate(visits, 1)],
    }


def _ratio(pair: Comparison, side: str) -> float:
    """That side's movement over the other's. It goes on past 1, so that overshoot does not look like a relapse."""
    if pair.asymmetry is None:
        return np.nan
    lead = pair.asymmetry if side == "left" else -pair.asymmetry
    return 1 + lead if lead <= 0 else 1 / max(1 - lead, 1 / _MOST_RATIO)


def _places(names: list[str]) -> tuple[list[float], bool]:
    """By their dates, if the names hold dates in order, and otherwise evenly."""
    days = np.array(days_of(names))
    dated = bool(len(days) and (np.diff(days) > 0).all())
    steps = days - days[0] if dated else np.arange(len(names))
    return (12 + 76 * steps / steps[-1]).round(1).tolist(), dated


def _overall(visits: Sequence[Visit], affected: str | None) -> str:
    last = visits[-1].examination.weaker
    if not affected:
        told = any(visit.examination.weaker for visit in visits)
        return "No visit shows a clearly weaker side." if told else "No visit shows enough to name a weaker side."
    first = next(number for number, visit in enumerate(visits, 1) if visit.examination.weaker == affected)
    if first == len(visits):
        return f"The {affected} side is weaker at the last visit, and at none before it."
    now = {
        affected: "it is still weaker",
        other_side(affected): f"it moves more than the {other_side(affected)}",
        "neither": "neither side is clearly weaker",
        None: "that cannot be told",
    }
    return f"The {affected} side was weaker at visit {first}. At the last visit {now[last]}."


def _of_ratios(ratios: dict[str, np.ndarray], side: str, affected: bool) -> list[str]:
    known = {name: values[np.isfinite(values)] for name, values in ratios.items() if np.isfinite(values).sum() > 1}
    trends = {name: int(np.clip((values[-1] - values[0]) / _CHANGE, -1, 1)) for name, values in known.items()}
    sentences = []
    for trend, verb in ((1, "has risen"), (-1, "has fallen"), (0, "has stayed")):
        if names := [name for name in known if trends[name] == trend]:
            first, last = (span_of([known[name][visit] for name in names], "–") for visit in (0, -1))
            course = f"from {first} to {last}" if trend else f"at {last}"
            sentences.append(f"In {named(names)}, the {side} side {verb} {course} of the {other_side(side)}.")
    # A return from overshoot is no relapse.
    fallen = [name for name, own in known.items() if trends[name] >= 0 and own[-1] <= min(own.max(), 1) - 1.5 * _CHANGE]
    return sentences + (
        [f"In {named(fallen)}, it is below its best at an earlier visit."] if fallen and affected else []
    )


def _of_signs(measures: dict[str, list[Comparison]], side: str) -> list[str]:
    sentences = []
    gaps = [gap for pair in measures["lid_gap"] if (gap := getattr(pair, side)) is not None]
    if len(gaps) > 1 and max(gaps) >= GAP:
        sentences.append(
            f"The gap that gentle closure leaves on the {side} went from {gaps[0]:.1f} to {gaps[-1]:.1f} mm."
        )
    for name in (name for name in RESTING if any(pair.is_uneven for pair in measures.get(name, []))):
        leads = [
            pair.difference * (1 if side == "left" else -1) for pair in measures[name] if pair.difference is not None
        ]
        more, less = ("wider", "narrower") if name == "rest_lid" else ("higher", "lower")
        first, last = (f"{abs(lead):.1f} mm {more if lead > 0 else less}" for lead in (leads[0], leads[-1]))
        later = (
            f", and then {last}" if abs(leads[-1] - leads[0]) >= _CHANGE_MM else ", and stayed so" * (len(leads) > 1)
        )
        sentences.append(f"At rest, the {side} {PARTS[name]} was {first} than the other{later}.")
    for name in SYNKINESES:
        for own in ("left", "right"):
            if numbers := [str(number) for number, pair in enumerate(measures[name], 1) if pair.side == own]:
                when = f"visit{'s' * (len(numbers) > 1)} {listed(numbers)}"
                sentences.append(f"As in synkinesis, the {own} {SYNKINETIC[name]}, at {when}.")
    return sentences


def _points(
    values: np.ndarray, places: list[float], low: float, high: float, form: str
) -> list[tuple[float, float, str]]:
    crowded = len(places) > _MOST_LABELS or np.diff(places).min() < 15
    return [
        (
            x,
            round(100 * (high - value) / (high - low), 1),
            "" if crowded and 0 < k < len(places) - 1 else form.format(value),
        )
        for k, (x, value) in enumerate(zip(places, values.tolist(), strict=True))
        if np.isfinite(value)
    ]


def _ratio_chart(name: str, values: np.ndarray, places: list[float], side: str) -> Course:
    high = 1.5 if np.nanmax(values) <= 1.5 else _MOST_RATIO
    ticks = [(round(100 * (1 - level / high), 1), f"{level:.0%}") for level in np.arange(0, high + 0.1, 0.5)]
    return Course(NAMES[name].capitalize(), "", ticks, ticks[2][0], {side: _points(values, places, 0, high, "{:.0%}")})


def _side_chart(name: str, pairs: list[Comparison], places: list[float]) -> Course | None:
    values = np.array([[pair.left, pair.right] for pair in pairs], float)
    if not np.isfinite(values).any():
        return None
    low = 2 * np.floor(np.nanmin(values) / 2 + 0.1) if name in RESTING else min(np.floor(np.nanmin(values) + 0.2), 0)
    high = low + max(2 * np.ceil((np.nanmax(values) - low) / 2), 6)
    ticks = [(y, f"{high - (high - low) * y / 100 + 0:g}".replace("-", "−")) for y in (0.0, 50.0, 100.0)]
    series = {side: _points(own, places, low, high, "") for side, own in zip(("left", "right"), values.T, strict=True)}
    return Course(_SIDE_CHARTS[name], "mm", ticks, None, series)
