"""An examination in words: the sentences that open a page, and the rows of its table."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from facesim.clinic.comparison import Comparison, Doubt, other_side
from facesim.clinic.examination import MOVEMENTS, RESTING, SYNKINESES, Examination

GROUPS = {
    "At rest": {
        "rest_brow": "Brow above the pupil",
        "rest_lid": "Lid opening",
        "rest_mouth_corner": "Mouth corner, from the pupil",
    },
    "Brow and eyes": {
        "brow": "Brow raise",
        "lid": "Gentle eye closure",
        "lid_gap": "Gap that remains",
        "tight_lid": "Tight eye closure",
        "tight_lid_gap": "Gap that remains",
    },
    "Mouth": {
        "mouth_corner": "Smile excursion",
        "commissure": "Corner from the lip's middle",
        "smile_angle": "Smile angle",
        "dental_show": "Dental show",
        "snarl": "Snarl",
        "pucker": "Pucker",
    },
    "Synkinesis": {
        "eye_synkinesis": "Eye narrows in a smile",
        "mouth_synkinesis": "Mouth moves as the eye shuts",
    },
}
NAMES = {
    "brow": "brow raise",
    "lid": "gentle eye closure",
    "tight_lid": "tight eye closure",
    "mouth_corner": "smile",
    "snarl": "snarl",
    "pucker": "pucker",
}
PARTS = {"rest_brow": "brow", "rest_lid": "eye", "rest_mouth_corner": "mouth corner"}
SYNKINETIC = {
    "eye_synkinesis": "eye narrows in a smile",
    "mouth_synkinesis": "mouth corner moves as the eyes shut",
}
GAP = 2.0
"""The least gap between shut lids that is remarked on [mm]. Shut eyes can read as less."""
_DOUBTS = {
    Doubt.NO_SIDES: ("no sides", "this file does not measure left and right apart. Fit the video in facesim's format."),
    Doubt.NO_DISTANCES: ("not measured", "this track has no millimetres. Fit the video again to get them."),
    Doubt.HIDDEN: ("hidden", "the face was partly hidden. Film it uncovered."),
    Doubt.TURNED: ("head turned", "the head was turned away. Film it from the front."),
    Doubt.NOT_MADE: ("not seen", "no such movement was seen. Film the face at rest, and then ask for each in turn."),
    Doubt.NO_REST: ("no rest", "the face was not seen at rest. Give a photo of it at rest with --neutral."),
    Doubt.NOISY: ("too uncertain", "the error is too wide. Film closer, from the front in even light, and from rest."),
}


@dataclass(frozen=True)
class Row:
    label: str
    left: str
    right: str
    finding: str
    style: str
    """`stands` for a finding, `doubt` for why there is none, or empty."""


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def named(movements: Collection[str]) -> str:
    return "every movement" if len(movements) == len(NAMES) else f"the {listed(NAMES[name] for name in movements)}"


def span_of(shares: Collection[float], between: str = " to ") -> str:
    return between.join(dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares))))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rows_of(examination: Examination) -> dict[str, list[Row]]:
    def amount(name: str, value: float | None) -> str:
        text = "" if value is None else f"{value:.0f}°" if name == "smile_angle" else f"{round(value, 1) + 0:.1f} mm"
        return text.replace("-", "−")

    def row(name: str, label: str, pair: Comparison) -> Row:
        style = "stands" if pair.is_uneven else "doubt" if pair.doubt else ""
        return Row(label, amount(name, pair.left), amount(name, pair.right), _finding(name, pair), style)

    return {group: [row(*item, examination[item[0]]) for item in labels.items()] for group, labels in GROUPS.items()}


def _finding(name: str, pair: Comparison) -> str:
    if name in RESTING and (difference := pair.difference) is not None:
        side = "left" if (difference > 0) == (name == "rest_lid") else "right"
        return f"{side} {abs(difference):.1f} mm {_droop(name)}" if abs(difference) >= 0.5 else "level"
    if name in MOVEMENTS and pair.side:
        return f"{pair.side} weaker, {pair.ratio:.0%}" if pair.is_uneven else "even"
    if name in SYNKINESES and pair.side:
        return f"on the {pair.side}" if pair.is_uneven else "none"
    return _DOUBTS[pair.doubt][0] if pair.doubt and name in (*RESTING, *MOVEMENTS, *SYNKINESES) else ""


def _droop(name: str) -> str:
    return "wider" if name == "rest_lid" else "lower"


def advice(examination: Examination) -> list[str]:
    """What would give a verdict on each movement that has none."""
    names = defaultdict(list)
    for name in MOVEMENTS:
        if doubt := examination[name].doubt:
            names[doubt].append(NAMES[name])
    return [f"{listed(own).capitalize()} cannot be told: {_DOUBTS[doubt][1]}" for doubt, own in names.items()]


def findings(examination: Examination) -> list[str]:
    return [*_of_movements(examination), *_of_signs(examination)]


def _of_movements(examination: Examination) -> list[str]:
    told = {name: pair for name in MOVEMENTS if (pair := examination[name]).side}
    if not told:
        return ["The two sides cannot be compared in movement; the table says why."]
    sentences = []
    for side in sorted(("left", "right"), key=lambda side: side != examination.weaker):
        ratios = {name: pair.ratio or 0 for name, pair in told.items() if pair.side == side}
        if ratios:
            subject = f"The {side} side is weaker: it" if side == examination.weaker else f"The {side} side"
            share = span_of(ratios.values())
            sentences.append(f"{subject} reaches {share} of the {other_side(side)} side's travel in {named(ratios)}.")
    if len(sentences) == 1 and examination.weaker not in ("left", "right"):
        sentences[0] += " Healthy faces often differ as much in one movement."
    if even := [name for name, pair in told.items() if not pair.is_uneven]:
        sentences.append(f"Neither side is clearly weaker in {named(even)}.")
    return sentences


def _of_signs(examination: Examination) -> list[str]:
    sentences = []
    for side in ("left", "right"):
        gaps = [
            f"{gap:.1f} mm in {NAMES[name].replace(' eye', '')}"
            for name in ("lid", "tight_lid")
            if examination[name].side == side and (gap := getattr(examination[f"{name}_gap"], side) or 0) >= GAP
        ]
        sentences += [f"The {side} eye does not shut: it stays open by {listed(gaps)}."] if gaps else []
    resting = [
        f"the {pair.side} {PARTS[name]} is {abs(pair.difference or 0):.1f} mm {_droop(name)}"
        for name in RESTING
        if (pair := examination[name]).is_uneven
    ]
    sentences += [f"At rest, {listed(resting)} than the other."] if resting else []
    involuntary = [
        f"the {pair.side} {SYNKINETIC[name]} by {abs(pair.difference or 0):.1f} mm more than the other"
        for name in SYNKINESES
        if (pair := examination[name]).is_uneven
    ]
    return sentences + ([f"As in synkinesis, {listed(involuntary)}."] if involuntary else [])
