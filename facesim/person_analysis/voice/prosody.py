"""How something was said: speech rate, energy and pitch. No measure depends on the recording level."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

RATE = 16_000  # Hz
WINDOW, HOP = 640, 160  # samples: 40 ms, every 10 ms
FRAMES_A_SECOND = RATE // HOP
LAGS = np.arange(RATE // 600, RATE // 65)  # samples in one period of a voice
CANDIDATES = 5
SPEECH_RANGE = 30.0  # dB below the loudest speech
LEAST_DIPS = 15.0  # dB; speech falls by 20 or more between syllables, and most music by far less
SILENCE = -45.0  # dB on the scale of `_analyse`; about -85 dB of full scale


@dataclass(frozen=True)
class Prosody:
    rate: float
    """Syllables a second, pauses left out."""
    high_energy: float
    """Energy above 1 kHz against that below [dB]. It rises with vocal effort, whatever the microphone's gain."""
    energy_trend: float
    """Change of level from the start of the speech to its end [dB]."""
    pitch: float
    """Median [semitones above 100 Hz]."""
    pitch_range: float
    """From the 10th to the 90th percentile [semitones]."""
    pitch_trend: float
    """Change from the start of the speech to its end [semitones]."""
    pitch_speed: float
    """How fast it glides within syllables [semitones a second]."""
    level: float
    """Of the recording [dB]. Reported, but too dependent on the microphone to decide with."""


def prosody(blocks: Iterable[np.ndarray]) -> Prosody | None:
    """The measures of mono sound at RATE, given in blocks of any length; None if nobody speaks."""
    parts, pending = [], np.zeros(WINDOW, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        if len(pending) >= WINDOW:
            windows = sliding_window_view(pending, WINDOW)[::HOP]
            parts.append(_analyse(windows))
            pending = pending[len(windows) * HOP :]
    if not parts:
        return None
    bands, semitones, strengths = map(np.concatenate, zip(*parts, strict=True))
    level, low, high, vowel = bands.T

    periodic = ndimage.binary_opening((strengths.max(1) > 0.5) & (level > SILENCE), np.ones(4))
    if not periodic.any():
        return None
    loudest, room = np.percentile(level[periodic], 95), np.percentile(level, 5) + 6  # mains hum is periodic too
    audible = level > max(loudest - SPEECH_RANGE, room)
    voiced = ndimage.binary_opening(periodic & audible, np.ones(2))
    if voiced.sum() < 0.15 * FRAMES_A_SECOND or loudest - np.percentile(level, 10) < LEAST_DIPS:
        return None
    peaks = signal.find_peaks(ndimage.gaussian_filter1d(vowel, 1.5), prominence=3, distance=8, wlen=100)[0]
    syllables = int(ndimage.binary_dilation(voiced, iterations=2)[peaks].sum())
    pitch = _pitch_path(semitones[voiced], strengths[voiced])
    lowest, median, highest = np.percentile(pitch, [10, 50, 90])
    if syllables < 2 or highest - lowest < 0.3:  # a note or a beep
        return None

    speaking = ndimage.binary_closing(np.pad(audible, 25), np.ones(25))  # stops are not pauses
    when = np.flatnonzero(voiced)
    progress = (when - when[0]) / np.ptp(when)
    return Prosody(
        rate=float(syllables / speaking.sum() * FRAMES_A_SECOND),
        high_energy=float(np.mean((high - low)[voiced])),
        energy_trend=float(np.polyfit(progress, level[voiced], 1)[0]),
        pitch=float(median),
        pitch_range=float(highest - lowest),
        pitch_trend=float(np.polyfit(progress, np.clip(pitch, lowest, highest), 1)[0]),
        pitch_speed=float(np.minimum(np.abs(np.diff(pitch))[np.diff(when) == 1], 1.5).mean() * FRAMES_A_SECOND),
        level=float(np.percentile(level[voiced], 75)),
    )


def _analyse(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Band levels [dB] (frame, 4), and the pitch candidates' semitones and strengths (frame, CANDIDATES)."""
    taper, hertz = np.hanning(WINDOW), np.fft.rfftfreq(1024, 1 / RATE)
    power = np.abs(np.fft.rfft((windows - windows.mean(1, keepdims=True)) * taper, 1024)) ** 2 + 1e-14
    edges = [(70, 4000), (70, 1000), (1000, 4000), (300, 2500)]
    bands = 10 * np.log10(power @ np.transpose([(hertz >= low) & (hertz < high) for low, high in edges]))

    # Boersma's autocorrelation: that of the taper is divided out.
    correlation = np.fft.irfft(power * ((hertz >= 70) & (hertz < 2500)))
    of_taper = np.fft.irfft(np.abs(np.fft.rfft(taper, 1024)) ** 2)
    correlation = correlation[:, LAGS] / correlation[:, :1] * of_taper[0] / of_taper[LAGS]
    is_peak = correlation == ndimage.maximum_filter1d(correlation, 3)
    is_peak[:, [0, -1]] = False
    strengths = np.where(is_peak, np.minimum(correlation, 1), -1)
    # Every multiple of the period correlates too, so the shortest is favoured.
    best = np.argsort(0.04 * np.log2(LAGS) - strengths, axis=1)[:, :CANDIDATES]
    return bands, 12 * np.log2(RATE / LAGS[best] / 100), np.take_along_axis(strengths, best, 1)


def _pitch_path(semitones: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The strongest run of candidates that does not leap (Viterbi) [semitones], (frame,)."""
    gains = strengths + 0.04 * semitones / 12
    total, came_from = gains[0], np.zeros(semitones.shape, int)
    for frame in range(1, len(gains)):
        reach = total - 0.5 * np.abs(semitones[frame, :, None] - semitones[frame - 1]) / 12
        came_from[frame], total = reach.argmax(1), reach.max(1) + gains[frame]
    path = [int(total.argmax())]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    return semitones[np.arange(len(path)), path[::-1]]
