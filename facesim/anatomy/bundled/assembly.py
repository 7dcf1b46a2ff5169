"""Putting the bundled head together, and dressing it in its textures."""

from dataclasses import replace

import numpy as np

from facesim.anatomy.bundled import atlas
from facesim.anatomy.bundled.colouring import Colouring, as_texture, colouring_of, mix, noise
from facesim.anatomy.bundled.complexion import paint_skin
from facesim.anatomy.bundled.eyes import eye_texture, eyeball, lash_texture, lashes
from facesim.anatomy.bundled.hair import hair_pieces, hair_texture, hairstyle_of
from facesim.anatomy.bundled.makehuman import Person
from facesim.anatomy.bundled.mouth import mouth_pieces, wet_texture, wet_uv
from facesim.anatomy.bundled.skin import Skin, landmarks_on, make_skin
from facesim.anatomy.geometry import fade
from facesim.anatomy.head import Head, Part

# Each material's finish, in the order of drawing: what hides most comes first, and what is see-through last.
_FINISHES = {"hair": "hair", "skin": "skin", "eye": "eye", "wet": "wet", "shirt": "cloth", "lashes": "cloth"}
_MATERIALS = list(_FINISHES)
_NOSTRIL = (80, 55, 55)
_SHIRT = (58, 68, 84)


def head_of(person: Person) -> Head:
    colouring = colouring_of(person)
    head = assemble(person, make_skin(person), colouring, paint_skin(person, colouring))
    depth = 0.55 + 0.45 * fade(6, 25, person.age) + 0.3 * fade(30, 80, person.age)
    wrinkles = {"wrinkle_seed": np.array([person.identity % 2**63]), "wrinkle_depth": np.array([depth], np.float32)}
    return replace(head, appearance=head.appearance | wrinkles)


def assemble(
    person: Person, skin: Skin, colouring: Colouring, complexion: np.ndarray, finish: str = "skin", hairy: bool = True
) -> Head:
    """A skin that wears `complexion` (row, column, 3), with eyes, teeth and hair made to fit it."""
    left = [eyeball(skin), *lashes(skin, person.sex)]
    pieces = [left[0], left[0].mirrored(), *mouth_pieces(skin), *left[1:], *(strip.mirrored() for strip in left[1:])]
    style = hairstyle_of(person)
    pieces += hair_pieces(skin, person.sex, style) if hairy else []
    counts = [len(skin.vertices), *(len(piece.vertices) for piece in pieces)]
    triangles = [piece.triangles + start for piece, start in zip(pieces, np.cumsum(counts), strict=False)]

    skin_uv, skin_material = _dress_skin()
    materials = [np.full(len(piece.triangles), _MATERIALS.index(piece.material)) for piece in pieces]
    textures = {
        "hair": hair_texture(colouring.hair, style),
        "skin": as_texture(complexion),
        "eye": eye_texture(colouring),
        "wet": wet_texture(colouring),
        "shirt": as_texture(_SHIRT * (1 + 0.05 * noise(np.random.default_rng(7), (256, 256), 1)[..., None])),
        "lashes": lash_texture(colouring),
    }
    appearance: dict[str, np.ndarray] = {
        "uv": np.concatenate([skin_uv, *(piece.uv[piece.triangles] for piece in pieces)]).astype(np.float32),
        "material": np.concatenate([skin_material, *materials]).astype(np.uint8),
        "colours": as_texture(mix((255, 255, 255), _NOSTRIL, np.pad(skin.layout.nostril**0.7, (0, sum(counts[1:]))))),
        "finishes": np.array(list((_FINISHES | {"skin": finish}).values())),
        "wrinkles_at_rest": np.array([fade(28, 95, person.age)], np.float32),
    }
    return Head(
        vertices=np.concatenate([skin.vertices, *(piece.vertices for piece in pieces)]),
        triangles=np.concatenate([skin.layout.triangles, *triangles]),
        parts=np.repeat([Part.SKIN, *(piece.part for piece in pieces)], counts).astype(np.uint8),
        landmarks=landmarks_on(skin),
        eye_centres=skin.eye_centre * np.array([[1, 1, 1], [-1, 1, 1]]),
        eye_radii=np.full(2, skin.eye_radius),
        appearance=appearance | {f"texture_{k}": textures[name] for k, name in enumerate(_MATERIALS)},
    )


def _dress_skin() -> tuple[np.ndarray, np.ndarray]:
    """Texture coordinates (triangle, 3, 2) and materials (triangle,) of the skin's own triangles."""
    plain = atlas.template()
    plan, triangles = plain.layout, plain.layout.triangles
    outer_corner = fade(0.036, 0.044, np.abs(plain.vertices[:, 0]))
    lid = wet_uv(
        "lid",
        np.interp(plan.lid_ring, [-2, -1, 0, 1], [0.66, 0.5, 0.25, 0]) + 0.4 * outer_corner * (plan.lid_ring < -0.5),
    )
    lining = np.where((plan.lid_ring < 3)[:, None], lid, wet_uv("lip", -plan.lip_ring / 6))

    uv, material = lining[triangles], np.full(len(triangles), _MATERIALS.index("wet"))
    painted = atlas.painted()
    uv[painted], material[painted] = atlas.corner_uv(triangles[painted]), _MATERIALS.index("skin")
    uv[plan.clothed] = 5 * (plain.vertices[triangles[plan.clothed]] @ [[1, 0], [0, 1], [0, 0.7]])
    material[plan.clothed] = _MATERIALS.index("shirt")
    return uv, material
