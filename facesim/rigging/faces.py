"""`facesim.rig`: a mesh or a photo becomes a Face."""

from pathlib import Path

from facesim.anatomy.face import Face
from facesim.errors import FacesimError
from facesim.files import PathLike, existing_file
from facesim.formats.meshes import MESH_SUFFIXES
from facesim.vision.footage import PHOTO_SUFFIXES


def rig(path: PathLike) -> Face:
    """The face of a head mesh (OBJ, PLY, STL or glTF), or of the person in a frontal photo."""
    suffix = existing_file(path).suffix.lower()
    if suffix in MESH_SUFFIXES:
        from facesim.rigging.mesh import head_from_mesh

        return Face(head_from_mesh(path), name=str(path))
    if suffix in PHOTO_SUFFIXES:
        from facesim.rigging.photo import head_from_photo

        return Face(head_from_photo(path), name=str(path))
    raise FacesimError(
        f"{Path(path)}: neither a mesh nor a photo that can be read; "
        f"export a mesh as one of {', '.join(MESH_SUFFIXES)}, or a photo as .jpg or .png"
    )
