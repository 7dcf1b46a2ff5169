"""The head that comes with facesim, at any age, sex and skin tone."""

from functools import lru_cache

from facesim.anatomy.bundled.makehuman import Person, likely_skin_tone, recipe
from facesim.anatomy.head import Head
from facesim.archive import Arrays, cached
from facesim.errors import FacesimError

AGES = (5, 90)
SEXES = {"female": 0.0, "f": 0.0, "male": 1.0, "m": 1.0}
_SHAPE = ("vertices", "triangles", "parts", "landmarks", "eye_centres", "eye_radii")


def bundled_head(
    age: float | None = None, sex: float | str | None = None, skin_tone: float | None = None, identity: int = 0
) -> Head:
    """The bundled head, whose shape is exactly mirror-symmetric. What is left out takes the default person's value.

    `age` is in years. `sex` is "female", "male", or a number from 0 (female) to 1 (male). `skin_tone` runs from
    0 (lightest) to 1 (darkest). An `identity` other than 0 seeds a stranger's ancestry, build, features and hair,
    and their skin tone if that is left out.
    """
    return _head_of(person_of(age, sex, skin_tone, identity))


def person_of(age: float | None, sex: float | str | None, skin_tone: float | None, identity: int = 0) -> Person:
    if isinstance(sex, str):
        try:
            sex = float(SEXES.get(sex.strip().lower(), sex))
        except ValueError:
            raise FacesimError(f"unknown sex {sex!r}: give female, male, or a number from 0 to 1") from None
    if identity < 0:
        raise FacesimError(f"identity {identity} is out of range: give 0 or more")
    traits = dict(recipe()["default"]) | ({"skin_tone": likely_skin_tone(int(identity))} if identity else {})
    for name, value, (low, high) in (("age", age, AGES), ("sex", sex, (0, 1)), ("skin_tone", skin_tone, (0, 1))):
        if value is not None:
            if not low <= value <= high:
                raise FacesimError(f"{name.replace('_', ' ')} {value:g} is out of range: give {low} to {high}")
            traits[name] = float(value)
    return Person(**traits, identity=int(identity))


@lru_cache(maxsize=4)
def _head_of(person: Person) -> Head:
    def build() -> Arrays:
        from facesim.anatomy.bundled.assembly import head_of

        head = head_of(person)
        return {name: getattr(head, name) for name in _SHAPE} | head.appearance

    # Only the default head is kept on disk: a stimulus set would leave hundreds there.
    arrays = cached("head", build) if person == Person(**recipe()["default"]) else build()
    for array in arrays.values():
        array.flags.writeable = False
    shape = {name: arrays.pop(name) for name in _SHAPE}
    return Head(**shape, appearance=arrays)
