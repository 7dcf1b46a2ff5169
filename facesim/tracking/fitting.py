"""Fit the model to footage."""

import math
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from facesim.errors import FacesimError, FacesimWarning, unknown_name
from facesim.progress import progress
from facesim.track import Track
from facesim.tracking.calibration import calibrate
from facesim.tracking.identities import MOST_SAMPLES, Identities, matched
from facesim.tracking.keyframes import EVERY_FRAME, FAST, USUAL
from facesim.tracking.measurements.appearance import appearance
from facesim.tracking.measurements.flow import flow
from facesim.tracking.measurements.gaze import gaze
from facesim.tracking.measurements.landmarks import landmarks, landmarks_alone
from facesim.tracking.measurements.protocol import Measurement
from facesim.tracking.measurements.snakes import snakes
from facesim.tracking.multiface import MultiFaceTracker, Settings
from facesim.tracking.neutral import Neutral, frames_between, learn_people, no_face, time_range
from facesim.tracking.person import Person
from facesim.tracking.results import FrameFit, TrackBuilder
from facesim.tracking.streams import Outlet, open_outlets
from facesim.tracking.stretches import crew_for, fit_stretches, stretches_of
from facesim.tracking.warming import without_library_threads
from facesim.vision.ahead import read_ahead
from facesim.vision.footage import Footage, Source, open_footage
from facesim.vision.limits import MAX_FACES, MIN_FACE_WIDTH
from facesim.workers import cores

MEASURES: dict[str, tuple[Measurement, ...]] = {
    "both": (flow, landmarks, appearance, gaze),
    "flow": (flow, gaze),
    "landmarks": (landmarks_alone, gaze),
    "snakes": (snakes, gaze),
}
"""What each way of measuring gives the filter."""
USUAL_IPD = 63.0  # [mm]


def fit(
    source: Source,
    neutral: Neutral | None = None,
    mirrored: bool = False,
    ipd: float | None = None,
    fov: float | None = None,
    face_id: int | None = None,
    measure: str = "both",
    fast: bool = False,
    on_frame: Callable[[FrameFit], object] | None = None,
    fps: float | None = None,
    stream: str | Iterable[str] | None = None,
    jobs: int | None = None,
    pictures: bool = True,
) -> Track:
    """Measure the pose, the gaze and each muscle of every face in some footage.

    That is a video, a photo, a folder of frames, pictures (row, column, 3) in an array or any iterable, a camera's
    number, a pipe, "-" or a stream's address. The last four run until they end, or until Ctrl-C.

    `neutral` is the resting face: a photo, a clip, several clips or their folder, pictures, a range of seconds such as
    "0:1.5", a `.face` or a Person; for several people, a dictionary with one for each. Without it, that is estimated
    from the source. `mirrored` undoes a mirror image.
    `ipd` is the distance between the pupils [mm], and `fov` the field of view across the picture's longer side
    [degrees]. `face_id` keeps one face only. `fast` skips more of a file's frames. `on_frame` is shown each
    frame's fit, in order. `fps` is the rate of pictures or of a folder's frames, by default 30. `stream` is one or more
    addresses that each frame is sent to, a clip's at its own pace. `jobs` is the most processes that share a long
    video, by default one a core; it does not change the result. With `on_frame` there is only one, unless that can do
    without the frames' `pictures`.
    """
    footage = open_footage(source, fps=fps)
    jobs = 1 if stream else jobs  # whose first frame must not wait for a whole stretch
    pictures = pictures and on_frame is not None
    fits = fit_frames(footage, neutral, mirrored, ipd, fov, face_id, measure, fast, pictures=pictures, jobs=jobs)
    with open_outlets(stream, face_id, paced=not footage.live) as outlets:
        recording = Recording(footage, face_id, outlets, on_frame)
        with suppress(*[KeyboardInterrupt] * footage.live), closing(fits):
            for frame_fit in progress(fits, f"Fitting {footage.name}", footage.count):
                recording.add(frame_fit)
    if not recording.has_faces:
        raise no_face(footage.name, face_id, recording.left_out)
    return recording.track()


def fit_frames(
    source: Source,
    neutral: Neutral | None = None,
    mirrored: bool = False,
    ipd: float | None = None,
    fov: float | None = None,
    face_id: int | None = None,
    measure: str = "both",
    fast: bool = False,
    causal: bool | None = None,
    pictures: bool = True,
    fps: float | None = None,
    jobs: int | None = None,
) -> Generator[FrameFit, None, None]:
    """Each frame's fit, in order, with the options of `fit`.

    A `causal` fit, which a camera's is by default, gives each frame at once and never looks ahead; any other is
    smoothed by the frames that follow. Without `pictures`, the frames that come with the fits are empty.
    """
    footage = open_footage(source, mirrored, fps)
    settings = settings_of(ipd, fov, measure, fast, footage.live if causal is None else causal, pictures)
    stretches = [] if settings.causal else stretches_of(footage)
    jobs = cores(jobs) if jobs is not None or stretches else 1
    with crew_for(stretches, 1 if pictures else jobs) as crew, without_library_threads():
        faces = prepare(footage, neutral, mirrored, settings)
        if stretches and faces.knows_everyone:
            fits: Iterator[FrameFit] = fit_stretches(stretches, faces.identities, settings, crew)
        else:  # a caller's iterator stays in its thread
            fits = faces.follow(footage if settings.causal or footage.once else read_ahead(footage))
        for frame_fit in fits:
            yield frame_fit.of_face(face_id)


class Recording:
    """Where each frame's fit goes: to the streams, into the track, and to `on_frame`."""

    def __init__(
        self,
        footage: Footage,
        face_id: int | None,
        outlets: list[Outlet],
        on_frame: Callable[[FrameFit], object] | None,
    ) -> None:
        self._footage, self._outlets, self._on_frame = footage, outlets, on_frame
        self._builder = TrackBuilder([face_id or 0])
        self._warned: set[str] = set()
        self.has_faces = self.left_out = False

    def add(self, fit: FrameFit) -> None:
        self._builder.add(fit)
        self.has_faces |= bool(fit.faces)
        for outlet in self._outlets:
            outlet.send(fit, fit.frame.arrived)
        self.left_out |= fit.left_out
        if len(fit.faces) >= MAX_FACES:
            self._warn_once(f"only the {MAX_FACES} largest faces are measured; crop it to reach any others")
        if fit.left_out and (self.has_faces or self._footage.live):  # a file with no others ends in an error
            self._warn_once(f"a face under {MIN_FACE_WIDTH} pixels wide is too small to measure, and is left out")
        if self._on_frame:
            self._on_frame(fit)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(f"{self._footage.name}: {message}", FacesimWarning, stacklevel=4)

    def track(self) -> Track:
        return self._builder.track()


def settings_of(
    ipd: float | None, fov: float | None, measure: str, fast: bool, causal: bool, pictures: bool
) -> Settings:
    """The options of `fit`, once they are checked."""
    _check_within("ipd", ipd, 20, 100, "the millimetres between the pupils")
    _check_within("fov", fov, 1, 160, "the camera's field of view in degrees")
    if measure not in MEASURES:
        raise unknown_name("measure", measure, MEASURES)
    policy = EVERY_FRAME if causal else FAST if fast else USUAL
    millimetres = 1000 * (ipd or USUAL_IPD) / USUAL_IPD
    return Settings(MEASURES[measure], fov, millimetres, causal, policy, pictures)


def _check_within(name: str, value: float | None, low: float, high: float, meaning: str) -> None:
    if value is not None and not (math.isfinite(value) and low <= value <= high):
        raise FacesimError(f"{name} {value:g} is out of range: give {meaning}, from {low} to {high}")


def prepare(footage: Footage, neutral: Neutral | None, mirrored: bool, settings: Settings) -> MultiFaceTracker:
    """Meet everyone in the footage before it is followed, unless that would be looking ahead."""
    identities, fov = Identities(), settings.fov
    known: list[Person] = []
    if (seconds := time_range(neutral)) and (footage.live or footage.once):
        if math.isinf(seconds[1]):
            raise FacesimError(f"{footage.name} cannot be read twice, so the neutral range needs an end, as in 0:1.5")
        return MultiFaceTracker(identities, replace(settings, resting=seconds))
    if seconds:
        _learn_between(identities, footage, seconds, fov)
    elif neutral is not None:
        known = list(learn_people(neutral, mirrored, fov).values())
    if settings.causal or footage.live:
        return MultiFaceTracker(identities, settings, known)
    identities.survey(read_ahead(footage.skim(MOST_SAMPLES)))
    if known and identities.known:
        for identity, person in matched(known, identities.known).items():
            identity.person, identity.named = person, True
        known = []
    for identity in identities.known:
        identity.calibrated = identity.person is not None or len(identity.samples) >= min(4, footage.count or 4)
        if identity.calibrated:
            identity.person = calibrate(identity.samples, fov, known=identity.person)
    return MultiFaceTracker(identities, settings, known)


def _learn_between(identities: Identities, footage: Footage, seconds: tuple[float, float], fov: float | None) -> None:
    identities.survey(frames_between(footage, *seconds))
    if not identities.known:
        raise FacesimError(
            f"{footage.name}: no face is seen from {seconds[0]:g} to {seconds[1]:g} s; choose another neutral range"
        )
    for identity in identities.known:
        identity.person, identity.calibrated, identity.named = (
            calibrate(identity.samples, fov, at_rest=True),
            True,
            True,
        )
