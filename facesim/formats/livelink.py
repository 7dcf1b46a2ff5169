"""The CSV and the packets of Epic's Live Link Face app: ARKit weights, and head and eye angles in radians."""

import re
import struct
from dataclasses import replace

import numpy as np

from facesim import facs
from facesim.errors import FacesimError
from facesim.files import PathLike
from facesim.formats import arkit
from facesim.formats.rows import checked_levels, statuses, timed_track
from facesim.formats.table import Header, Table, read_table, write_table
from facesim.track import POSE_COLUMNS, Track

RATE = 60
"""Frames in a second of the timecodes that we write, and of those that do not show their rate."""

_SHAPES = [name.lower() for name in arkit.SHAPES]
_HEAD = {"HeadYaw": ("head_yaw", -1), "HeadPitch": ("head_pitch", 1), "HeadRoll": ("head_roll", 1)}  # ours, and sign
COLUMNS = {"timecode", "blendshapecount", *_SHAPES}
# The app's MouthLeft and JawLeft move to the subject's right. Rigs go by the names, and so do the files that we write.
_CROSSED = {part + side: part + other for part in ("mouth", "jaw") for side, other in (facs.SIDES, facs.SIDES[::-1])}
_EYE_ROLLS = ("lefteyeroll", "righteyeroll")
NAMES = (
    *(name[0].upper() + name[1:] for name in arkit.SHAPES),
    *_HEAD,
    *(eye + axis for eye in ("LeftEye", "RightEye") for axis in ("Yaw", "Pitch", "Roll")),
)
"""In the order of the CSV."""
# A packet has no names, and receivers take JawLeft and MouthLeft from the places where the CSV has the Right ones.
_PACKET_ORDER = [[*map(str.lower, NAMES)].index(_CROSSED.get(name, name)) for name in map(str.lower, NAMES)]
_PACKET_VERSION = 6


def read_livelink(header: Header) -> Track:
    spellings = {name.replace("_", ""): spelling for name, spelling in header.spellings.items()}
    header = replace(header, names=[name.replace("_", "") for name in header.names], spellings=spellings)
    header.require("timecode")
    shapes = [name for name in _SHAPES if name in header.names]
    if not shapes:
        raise FacesimError(f"{header.path}: no column is an ARKit shape; record the take in the app's ARKit mode")
    table = read_table(header, [*shapes, *map(str.lower, _HEAD), *_EYE_ROLLS], ["timecode"])
    lost = np.all([np.isnan(table.numbers[name]) for name in shapes], axis=0)
    levels = checked_levels(table, shapes, lost, slack=1)  # calibrated takes stray below 0 and above 1
    if not _written_by_facesim(table):
        levels = {_CROSSED.get(name, name): level for name, level in levels.items()}
    activations, gaze = arkit.from_weights(np.stack([levels.get(name, np.zeros(len(lost))) for name in _SHAPES], 1))

    others = {"frame": np.arange(len(lost)), "face": np.zeros(len(lost), int), "status": statuses(lost)}
    others |= {"gaze_yaw": gaze[:, 0], "gaze_pitch": gaze[:, 1]}
    for name, (ours, sign) in _HEAD.items():
        if (angles := table.numbers.get(name.lower())) is not None:
            table.refuse(~lost & ~(np.abs(angles) < 3.2), name.lower(), "it must be an angle in radians")
            others[ours] = sign * np.degrees(angles)
    return timed_track(table, "timecode", _seconds(table), lost, activations, others)


def _written_by_facesim(table: Table) -> bool:
    """The app spells this header its own way, and we write zeros in four columns that a real face always moves."""
    unfilled = [table.numbers.get(name.lower(), 1) for name in (*arkit.APPROXIMATE, *_EYE_ROLLS)]
    return (
        table.header.spellings.get("blendshapecount") != "BlendShapeCount"
        and not np.nan_to_num(np.hstack(unfilled)).any()
    )


def _seconds(table: Table) -> np.ndarray:
    """Time from the first row. A timecode does not state its rate, but its frames count up to it."""
    pattern = re.compile(r"(\d{1,2}):([0-5]?\d):([0-5]?\d)[:;](\d{1,3})(?:[.,](\d{1,9}))?")
    matches = [pattern.fullmatch(cell) for cell in table.texts["timecode"]]
    table.refuse(np.array([not match for match in matches]), "timecode", "it must look like 12:34:56:07.890")
    parts = np.array([(*match.groups()[:4], f"0.{match[5] or 0}") for match in matches if match], float)
    seconds, frames = np.unwrap(parts[:, :3] @ (3600, 60, 1), period=24 * 3600), parts[:, 3]
    rate = frames.max() + 1
    if rate <= RATE and not (rate in (24, 25, 30, 48, 50) and np.ptp(seconds) > 0):
        rate = RATE
    time = seconds + (frames + parts[:, 4]) / rate
    return time - time[0]


def write_livelink(track: Track, path: PathLike) -> None:
    """Write a row for each frame of the face seen longest. Lost frames are bridged, so that a rig does not snap."""
    track = track.one_face()

    def bridged(name: str) -> np.ndarray:
        known = track.seen & np.isfinite(track[name]) if name in track else np.zeros(len(track), bool)
        return np.interp(track.time, track.time[known], track[name][known]) if known.any() else np.zeros(len(track))

    groups = facs.CONTROLS, POSE_COLUMNS[:3], POSE_COLUMNS[3:5]
    values = values_of(*(np.stack([bridged(name) for name in names], axis=1) for names in groups))
    timecodes = np.array([_timecode(seconds) for seconds in track.time - min(track.time[0], 0)])
    columns = {"Timecode": ("%s", timecodes), "BlendshapeCount": ("%d", np.full(len(track), len(NAMES)))}
    write_table(path, columns | {name: ("%.6f", column) for name, column in zip(NAMES, values.T, strict=True)})


def values_of(activations: np.ndarray, angles: np.ndarray, gaze: np.ndarray) -> np.ndarray:
    """The NAMES (row, 61), for activations (row, actuator or control) and the head's angles and the gaze [degrees]."""
    head = np.radians(angles) * [sign for _, sign in _HEAD.values()]
    eye = np.column_stack([-np.radians(gaze), np.zeros(len(gaze))])
    return np.hstack([arkit.to_weights(activations, gaze), head, eye, eye]) + 0.0  # no -0


def packet(device: str, subject: str, seconds: float, values: np.ndarray) -> bytes:
    """What the app sends for one frame's values (61,), `seconds` after midnight. All is big-endian."""
    texts = b"".join(struct.pack(">i", len(text)) + text for text in (device.encode(), subject.encode()))
    frame, subframe = divmod(seconds * RATE, 1)
    clock = struct.pack(">ifiiB", int(frame), subframe, RATE, 1, len(values))
    return bytes([_PACKET_VERSION]) + texts + clock + values[_PACKET_ORDER].astype(">f4").tobytes()


def _timecode(time: float) -> str:
    seconds, thousandths = divmod(round(time * RATE * 1000), RATE * 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{thousandths / 1000:06.3f}"
