"""Name the expressions in clips and tracks."""

from facesim.recognition.clip import Clip
from facesim.recognition.method import DEFAULT
from facesim.recognition.model import Recognition, built_in
from facesim.track import Track


def recognize(source: Track, method: str | None = None, face_id: int | None = None) -> Recognition:
    return built_in(method or DEFAULT).recognise(Clip.of(source, face_id))
