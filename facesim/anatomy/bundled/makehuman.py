"""MakeHuman's base mesh and shape targets, blended into one person."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from facesim.files import ASSETS, MESHES

_FOLDER = ASSETS / "head"
_AGES = {"baby": 1, "child": 11, "young": 25, "old": 90}
_STRANGER_FEATURES = {  # how far each may stray either way
    "head-scale-horiz": 0.25,
    "head-scale-vert": 0.2,
    "chin-width": 0.6,
    "chin-height": 0.35,
    "chin-prominent": 0.4,
    "chin-bones": 0.6,
    "?-cheek-bones": 0.6,
    "?-cheek-volume": 0.4,
    "?-eye-bag": 0.6,
    "?-ear-scale": 0.4,
    "nose-scale-horiz": 0.4,
    "nose-scale-vert": 0.35,
    "nose-scale-depth": 0.35,
    "nose-hump": 0.5,
    "nose-point-width": 0.5,
    "mouth-scale-horiz": 0.25,
    "mouth-upperlip-volume": 0.5,
    "mouth-lowerlip-volume": 0.5,
    "mouth-cupidsbow": 0.6,
}
_OUTLINES = ("head-oval", "head-round", "head-square", "head-rectangular", "head-triangular", "head-diamond")
_TONE_OF_ANCESTRY = {"african": 0.88, "asian": 0.36, "caucasian": 0.12}


@dataclass(frozen=True)
class Person:
    age: float
    """[years]."""
    sex: float
    """0 is female and 1 is male."""
    skin_tone: float
    """0 is the lightest and 1 the darkest."""
    identity: int = 0
    """0 is the average face; any other number seeds a stranger's ancestry, build, features and hair."""

    @property
    def build(self) -> float:
        """From -1 (lean) to 1 (heavy)."""
        return np.random.default_rng([self.identity, 4]).triangular(-1, -0.2, 1) if self.identity else 0.0


@dataclass(frozen=True)
class BaseMesh:
    vertices: np.ndarray
    """In MakeHuman's units, (vertex, 3)."""
    groups: dict[str, np.ndarray]
    """Each named group's quads, (quad, 4)."""


@cache
def recipe() -> dict[str, Any]:
    return tomllib.loads((MESHES / "head.toml").read_text(encoding="utf-8"))


@cache
def base_mesh() -> BaseMesh:
    points: list[str] = []
    faces: dict[str, list[str]] = {}
    for line in (_FOLDER / "base.obj").read_text(encoding="utf-8").splitlines():
        kind, _, rest = line.partition(" ")
        if kind == "g":
            group = faces.setdefault(rest, [])
        elif kind == "f":
            group.append(rest.replace("/", " "))
        elif kind == "v":
            points.append(rest)
    groups = {name: np.loadtxt(lines, int)[:, ::2] - 1 for name, lines in faces.items()}
    return BaseMesh(np.loadtxt(points), groups)


def mirror_pairs(vertices: np.ndarray) -> np.ndarray:
    """For each vertex of a symmetric mesh, its twin on the other side, (vertex,)."""
    x, y, z = np.round(vertices, 7).T
    twins = np.empty(len(vertices), int)
    twins[np.lexsort((x, y, z))] = np.lexsort((-x, y, z))
    return twins


def symmetric(vertices: np.ndarray, twins: np.ndarray) -> np.ndarray:
    return (vertices + vertices[twins] * [-1, 1, 1]) / 2


def ancestry_of(identity: int) -> dict[str, float]:
    """The shares of MakeHuman's three body shapes. Most strangers are mainly of one."""
    usual = recipe()["ancestry"]
    if not identity:
        return usual
    return dict(zip(usual, np.random.default_rng([identity, 3]).dirichlet([0.35] * len(usual)), strict=True))


def likely_skin_tone(identity: int) -> float:
    """A stranger's, by their ancestry."""
    tone = sum(share * _TONE_OF_ANCESTRY[name] for name, share in ancestry_of(identity).items())
    return float(np.clip(tone + np.random.default_rng([identity, 5]).normal(0, 0.08), 0, 1))


def _target_weights(person: Person) -> dict[str, float]:
    ancestry, weights = ancestry_of(person.identity), dict(recipe()["features"])
    if person.identity:
        random = np.random.default_rng(person.identity)
        weights[str(random.choice(_OUTLINES))] = random.uniform(0, 0.5)
        amounts = {feature: random.uniform(-reach, reach) for feature, reach in _STRANGER_FEATURES.items()}
        amounts |= {"head-fat": 1.1 * person.build, "?-eye-scale": random.uniform(-0.6, 0.1)}
        for feature, amount in amounts.items():
            name = f"{feature}-{'incr' if amount > 0 else 'decr'}"
            weights[name] = weights.get(name, 0) + abs(amount)
    for stage, knots in zip(_AGES, np.eye(len(_AGES)), strict=True):
        of_age = np.interp(person.age, list(_AGES.values()), knots)
        for sex, of_sex in (("female", 1 - person.sex), ("male", person.sex)):
            weights |= {f"{name}-{sex}-{stage}": share * of_sex * of_age for name, share in ancestry.items()}
    return weights


def shaped(person: Person) -> np.ndarray:
    """The whole base mesh in this person's shape [m], with its origin between the eye joints, (vertex, 3)."""
    base = base_mesh()
    vertices = base.vertices.copy()
    for pattern, weight in _target_weights(person).items():
        for path in sorted(_FOLDER.glob(f"{pattern}.target.gz")) if weight else ():
            target = np.loadtxt(path)
            vertices[target[:, 0].astype(int)] += weight * target[:, 1:]
    vertices -= vertices[group_vertices("joint-l-eye")].mean(axis=0) * [0, 1, 1]
    return vertices * recipe()["metres_per_unit"]


def group_vertices(name: str) -> np.ndarray:
    return np.unique(base_mesh().groups[name])
