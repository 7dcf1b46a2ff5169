"""Decode the next frames while the last are being worked on."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from facesim.vision.frame import Frame

_BATCH_PIXELS = 6_000_000
_BATCH_FRAMES = 12


def read_ahead(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The same frames, read a batch ahead in a thread of their own."""
    source = iter(frames)

    def batch() -> list[Frame]:
        taken: list[Frame] = []
        for frame in source:
            taken.append(frame)
            if len(taken) >= min(_BATCH_FRAMES, _BATCH_PIXELS / (frame.size[0] * frame.size[1])):
                break
        return taken

    with ThreadPoolExecutor(1, "facesim-reader") as reader:
        coming = reader.submit(batch)
        while taken := coming.result():
            coming = reader.submit(batch)
            yield from taken
