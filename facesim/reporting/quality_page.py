"""The page about a whole study: which clips to distrust, and why."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facesim.reporting.charts import Timeline, status_of
from facesim.reporting.wording import counted, listed
from facesim.study.quality import Quality, quality_of
from facesim.study.records import Record, find_records, read_record, unfitted_in
from facesim.study.rows import each_result
from facesim.study.signals import mean_of
from facesim.study.speech import speaking
from facesim.study.table import no_tracks

_FAULTS = {
    "lost": "the face is often lost",
    "hidden": "it is often partly hidden",
    "turned": "the head is turned away",
    "slow": "the frame rate is low",
    "misfit": "the model fits badly",
    "rest": "the face is never at rest",
    "still": "it never moves",
    "who": "it is unclear who is who",
}
_TALKATIVE = 0.2  # of a clip


@dataclass(frozen=True)
class Entry:
    """One face in one clip."""

    clip: str
    name: str
    subject: str | None
    neutral: str | None
    seconds: float
    speaking: float | None
    quality: Quality
    marks: dict[str, list[tuple[float, float]]]


def entries_of(record: Record) -> list[Entry]:
    """Passers-by are left out."""
    if (track := read_record(record)) is None:
        return []
    entries, company = [], track.company
    for face in (face for face in record.faces(track) if face.number in company or face.listed):
        timeline, status, talk = Timeline(face.track.time, 40), status_of(face.track), mean_of(speaking(face.track))
        marks = {name: timeline.spans(status == name) for name in ("partial", "lost")}
        name = record.clip + f", face {face.number}" * (len(company) > 1)
        subject, neutral = (str(face.labels[key] or "") or None for key in ("subject", "neutral"))
        share, quality = float(talk) if np.isfinite(talk) else None, quality_of(record, face, company)
        entries.append(Entry(record.clip, name, subject, neutral, timeline.length, share, quality, marks))
    return entries


def contents(source: Path) -> dict[str, object]:
    records = find_records([("", source)])
    entries = [entry for own in each_result(entries_of, records, records, None) for entry in own]
    unfitted = unfitted_in(source) if source.is_dir() else []
    if not entries:
        raise no_tracks([source])
    doubtful = sorted((one for one in entries if one.quality.faults), key=lambda one: -len(one.quality.faults))
    subjects = defaultdict(list)
    for entry in (entry for entry in entries if entry.subject):
        subjects[entry.subject].append(entry)
    return {
        "findings": _findings(entries, doubtful, len(subjects), len(unfitted)),
        "unfitted": unfitted,
        "doubtful": doubtful,
        "sound": [entry for entry in entries if not entry.quality.faults],
        "subjects": dict(sorted(subjects.items())),
    }


def _findings(entries: list[Entry], doubtful: list[Entry], subjects: int, unfitted: int) -> list[str]:
    def clips(some: list[Entry]) -> int:
        return len({entry.clip for entry in some})

    whole = counted(clips(entries), "clip") + f" from {counted(subjects, 'subject')}" * bool(subjects)
    if doubtful:
        faults = Counter(fault for _, fault in {(one.clip, fault) for one in doubtful for fault in one.quality.faults})
        reasons = listed(
            f"{_FAULTS[fault]} in {count:,}"
            for fault, count in sorted(faults.items(), key=lambda item: (-item[1], item[0]))
        )
        sentences = [f"Of {whole}, {clips(doubtful):,} should be distrusted: {reasons}."]
    else:
        sentences = [f"Nothing was found against any of {whole}."]
    sentences += [f"{counted(unfitted, 'clip')} ended with no track."] * bool(unfitted)
    if alone := clips([entry for entry in entries if entry.neutral == "clip"]):
        cure = "To compare clips, fit them from a list with their subjects, or name a neutral face."
        sentences.append(f"In {counted(alone, 'clip')} the resting face was estimated from that clip alone. {cure}")
    if talking := clips([entry for entry in entries if (entry.speaking or 0) > _TALKATIVE]):
        cure = "which moves the mouth's muscles; the table's --skip-speech leaves those frames out"
        sentences.append(f"In {counted(talking, 'clip')} someone speaks for over a fifth of the time, {cure}.")
    return sentences
