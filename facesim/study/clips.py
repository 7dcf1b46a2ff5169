"""A row for each clip and face, or for each of their frames."""

import warnings
from dataclasses import dataclass

import numpy as np

import facesim
from facesim.clinic.examination import examine_tracks
from facesim.errors import FacesimWarning
from facesim.study.quality import quality_of
from facesim.study.records import Face, Record, read_record
from facesim.study.rows import Rows
from facesim.study.signals import USUAL, mean_of, peak_of, signals_of
from facesim.study.speech import speaking
from facesim.track import CHECKSUM, Track


@dataclass(frozen=True)
class ClipJob:
    record: Record
    signals: tuple[str, ...]
    """Empty for the usual ones."""
    skip_speech: bool
    summaries: bool
    frames: bool

    def __str__(self) -> str:
        return str(self.record)

    def run(self) -> tuple[list[Rows], list[Rows], set[str]] | None:
        """The faces' summaries, their frames, and the track's columns. None for what is no track."""
        if (track := read_record(self.record)) is None:
            return None
        faces = self.record.faces(track)
        summaries = [self._summary(face, track.company) for face in faces if self.summaries]
        return summaries, [self._frames(track, faces)] if self.frames else [], set(track.columns)

    def _summary(self, face: Face, company: list[int]) -> Rows:
        track, names, talk = face.track, self.signals or USUAL, speaking(face.track)
        quality = quality_of(self.record, face, company)
        with warnings.catch_warnings(action="ignore", category=FacesimWarning):  # the empty cells say what is missing
            recognition = facesim.recognize(track) if track.has_levels else None
        row = {"seconds": np.ptp(track.time), "frames": len(track), "seen": quality.seen, "partial": quality.partial}
        row |= {"speaking": float(mean_of(talk)), "distrust": " ".join(quality.faults) or None}
        row |= {"recognised": recognition and recognition.label, "episodes": recognition and len(recognition.episodes)}
        values = signals_of(track, names)[(talk != 1) | (not self.skip_speech)].astype(float)
        for name, mean, peak in zip(names, mean_of(values), peak_of(values, names), strict=True):
            row |= {f"{name}_mean": mean, f"{name}_peak": peak}
        row |= {} if self.signals else examine_tracks([track]).as_row()
        return Rows(1, face.labels, self.record.own_columns(face), row)

    def _frames(self, track: Track, faces: list[Face]) -> Rows:
        """In the track's own order."""
        talk = np.full(len(track), np.nan)
        labels: dict[str, np.ndarray] = {}
        own: dict[str, np.ndarray] = {}
        chosen = np.full((len(track), len(self.signals)), np.nan)
        for face in faces:
            rows = track.faces == face.number
            talk[rows], chosen[rows] = speaking(face.track), signals_of(face.track, self.signals)
            for columns, values in ((labels, face.labels), (own, self.record.own_columns(face))):
                for name, value in values.items():
                    columns.setdefault(name, np.full(len(track), None, object))[rows] = value
        if self.signals:
            measures = {name: track[name] for name in ("frame", "time", "status") if name in track}
            measures |= dict(zip(self.signals, chosen.T, strict=True))
        else:
            measures = {name: column.to_numpy() for name, column in track.to_dataframe().items()}
        measures = {name: values for name, values in measures.items() if name not in (CHECKSUM, *labels)}
        labels |= {"clip": np.full(len(track), self.record.clip, object), "face": track.faces}
        labels["file"] = np.full(len(track), self.record.file, object)
        kept = (talk != 1) | (not self.skip_speech)
        groups = labels, own, measures | {"speaking": talk}
        labels, own, measures = ({name: values[kept] for name, values in group.items()} for group in groups)
        return Rows(int(kept.sum()), labels, own, measures)
