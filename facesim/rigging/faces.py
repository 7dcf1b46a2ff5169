"""`facesim.rig`: a mesh or a photo becomes a Face."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from facesim.anatomy.face import Face
from facesim.errors import FacesimError
from facesim.files import PathLike, check_output, checked_suffix, existing_file
from facesim.formats.meshes import MESH_SUFFIXES
from facesim.vision.footage import PHOTO_SUFFIXES


def rig(
    path: PathLike,
    *,
    rigid: Sequence[str] = (),
    soft: Sequence[str] = (),
    landmarks: PathLike | Mapping[str, ArrayLike] | None = None,
    open_eyes: bool = True,
    picture: PathLike | None = None,
) -> Face:
    """The face of a head mesh (OBJ, PLY, STL or glTF), or of the person in a frontal photo.

    `rigid` and `soft` name parts of a mesh that go with the skull, and that ride on the skin. `landmarks` are places on
    it by name, or a table of them. `picture` is a .png to write, of the parts and landmarks that were found.
    """
    from facesim.rigging.corrections import Corrections, read_landmarks
    from facesim.rigging.findings import draw_findings

    suffix = existing_file(path).suffix.lower()
    if picture:
        checked_suffix(picture, [".png"])
        check_output(picture, [path])
    if suffix in MESH_SUFFIXES:
        from facesim.rigging.mesh import head_from_mesh

        places = landmarks if isinstance(landmarks, Mapping) else read_landmarks(landmarks) if landmarks else {}
        named = ([names] if isinstance(names, str) else names for names in (rigid, soft))
        head = head_from_mesh(path, Corrections(next(named), next(named), places, open_eyes))
    elif suffix in PHOTO_SUFFIXES:
        from facesim.rigging.photo import head_from_photo

        if rigid or soft or landmarks:
            raise FacesimError(f"{path}: parts and landmarks can be given only for a mesh; leave them out")
        head = head_from_photo(path)
    else:
        raise FacesimError(
            f"{Path(path)}: neither a mesh nor a photo that can be read; "
            f"export a mesh as one of {', '.join(MESH_SUFFIXES)}, or a photo as .jpg or .png"
        )
    if picture:
        draw_findings(head, picture)
    face = Face(head, name=str(path))
    _ = face.lattice  # refuses a head on which tissue cannot be laid
    return face
