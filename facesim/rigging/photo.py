"""The bundled head, given the shape and the skin of the person in one frontal photo."""

from scipy.interpolate import RBFInterpolator

from facesim.anatomy.bundled import person_of
from facesim.anatomy.bundled.assembly import assemble
from facesim.anatomy.bundled.skin import landmarks_on
from facesim.anatomy.from_photo import ON_SKIN, PhotoFit, lopsided
from facesim.anatomy.head import Head
from facesim.files import PathLike
from facesim.rigging.likeness import likeness
from facesim.vision.footage import read_photo


def head_from_photo(path: PathLike) -> Head:
    fit = PhotoFit.of(read_photo(path), path)
    skin, view, placed = fit.skin, fit.view, landmarks_on(fit.skin)[:ON_SKIN]
    misses = RBFInterpolator(placed, fit.seen[:ON_SKIN, :2] - view.project(placed), kernel="linear", smoothing=3e-4)
    pixels = view.project(skin.vertices) + misses(skin.vertices)
    colouring, complexion, hairy = likeness(fit.photo, fit.seen, skin, pixels)
    head = assemble(person_of(None, None, None), skin, colouring, complexion, finish="photo", hairy=hairy)
    return lopsided(head, fit.asymmetry)
