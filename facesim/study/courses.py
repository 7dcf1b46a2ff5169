"""Mean time courses: of each subject's trials in each condition, and then across the subjects."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas
from scipy.special import stdtrit

from facesim.errors import FacesimError, unknown_name
from facesim.formats.studies import CONDITION_COLUMNS
from facesim.formats.table import column_name
from facesim.study.signals import mean_of

RATE = 25  # [1/s]
LONGEST = 600  # [s]
_MOST_CONDITIONS = 200


def condition_columns(names: Sequence[str], by: str | None) -> list[str]:
    """The columns that `by` names, between commas. By default, the first of the usual ones, if there is any."""
    spellings = {column_name(name): name for name in names}
    if not by:
        return [spellings[name] for name in CONDITION_COLUMNS if name in spellings][:1]
    for name in (name for name in by.split(",") if column_name(name) not in spellings):
        raise unknown_name("column", name, names, "--by names a column of the events or of the list of clips")
    return [spellings[column_name(name)] for name in by.split(",")]


def course_times(start: float, spans: np.ndarray) -> np.ndarray:
    """From `start` to the end of the longest of some spans [s] (trial, 2), in steps that fall on the onset."""
    first = int(np.ceil(max(start, -LONGEST) * RATE - 1e-6))
    return np.arange(first, max(np.ceil(min(spans.max(), LONGEST) * RATE - 1e-6), first + 1)) / RATE


def interval_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over (subject, ...), and half its 95% confidence interval by Student's t. Each may be NaN."""
    mean = mean_of(values)
    return mean, _half_width(mean_of((values - mean) ** 2), np.isfinite(values).sum(axis=0))


def _half_width(variance: np.ndarray, count: np.ndarray) -> np.ndarray:
    freedom = np.where(count > 1, count - 1, np.nan)
    return stdtrit(freedom, 0.975) * np.sqrt(variance.clip(0) / freedom)


@dataclass
class Courses:
    times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """From the onset [s]. All courses start at the first, and some end sooner than others."""
    sums: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    """By subject and condition: the count of trials, their sum and the sum of their squares, (3, time, signal)."""

    def add(self, subject: str, conditions: np.ndarray, times: np.ndarray, samples: np.ndarray) -> None:
        """Trials (trial, time, signal)."""
        for condition in dict.fromkeys(conditions.tolist()):
            own = samples[conditions == condition]
            sums = np.array([np.isfinite(own).sum(axis=0), np.nansum(own, axis=0), np.nansum(own**2, axis=0)], "f4")
            self.merge(Courses(times, {(subject, condition): sums}))

    def merge(self, other: "Courses") -> None:
        self.times = max(self.times, other.times, key=len)
        for key, sums in other.sums.items():
            if key in self.sums:
                length = max(sums.shape[1], self.sums[key].shape[1])
                sums = _padded(sums, length) + _padded(self.sums[key], length)
            self.sums[key] = sums

    def respelt(self, spellings: dict[str, str]) -> "Courses":
        """With other words for some conditions, crossed or not. Those that become alike are pooled."""
        pooled = Courses(self.times)
        for (subject, condition), sums in self.sums.items():
            crossed = ", ".join(spellings.get(word, word) for word in condition.split(", "))
            pooled.merge(Courses(self.times, {(subject, spellings.get(condition, crossed)): sums}))
        return pooled

    @property
    def conditions(self) -> list[str]:
        conditions = sorted({condition for _, condition in self.sums})
        if len(conditions) > _MOST_CONDITIONS:
            raise FacesimError(f"there are {len(conditions):,} conditions; name a column that has fewer, with --by")
        return conditions

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(subject for subject, _ in self.sums))

    def across(self, condition: str) -> tuple[np.ndarray, np.ndarray, int]:
        """The mean and half its interval (time, signal) across subjects, and their number; or one subject's trials'.

        A time that under half of them reach is NaN, since the mean would jump there.
        """
        own = np.array([_padded(sums, len(self.times)) for key, sums in self.sums.items() if key[1] == condition])
        counts = np.where(own[:, 0] > 0, own[:, 0], np.nan)
        if len(self.subjects) > 1:
            (mean, half), number = interval_of(own[:, 1] / counts), np.isfinite(counts).sum(axis=0)
        else:
            mean, number = own[0, 1] / counts[0], own[0, 0]
            half = _half_width(own[0, 2] / counts[0] - mean**2, number)
        return np.where(2 * number >= number.max(axis=0), mean, np.nan), half, int(number.max())

    def to_dataframe(self, signals: tuple[str, ...]) -> pandas.DataFrame:
        """A row for each subject, condition and time."""
        lengths = [sums.shape[1] for sums in self.sums.values()]
        count, total, _ = np.concatenate(list(self.sums.values()), axis=1)
        subjects, conditions = np.repeat(np.array(list(self.sums), object), lengths, axis=0).T
        columns = {"subject": subjects, "condition": conditions}
        columns |= {"trial_time": np.concatenate([self.times[:length] for length in lengths])}
        columns |= {"trials": count.max(axis=1).astype(int)}
        means = total / np.where(count > 0, count, np.nan)
        return pandas.DataFrame(columns | dict(zip(signals, means.T, strict=True)))


def _padded(sums: np.ndarray, length: int) -> np.ndarray:
    return np.pad(sums, ((0, 0), (0, length - sums.shape[1]), (0, 0)))
