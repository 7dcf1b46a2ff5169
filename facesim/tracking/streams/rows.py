"""The track's CSV, a frame at a time."""

from typing import TextIO

from facesim.tracking.results import FrameFit, TrackBuilder


class RowsOutlet:
    """A face has rows from its first appearance on, and the first face from the start."""

    def __init__(self, file: TextIO, first_face: int) -> None:
        self._file, self._builder, self._begun = file, TrackBuilder([first_face]), False

    def send(self, fit: FrameFit, taken: float) -> None:
        self._builder.add(fit)
        self._builder.take().write(self._file, header=not self._begun)
        self._file.flush()
        self._begun = True

    def close(self) -> None:
        pass
