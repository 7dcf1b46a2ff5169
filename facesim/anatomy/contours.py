"""Which of the 478 landmarks lie along each feature. Sides are the subject's."""

# From the outer corner to the inner one. Both lids of an eye share those corners.
UPPER_LID = {
    "left": (263, 466, 388, 387, 386, 385, 384, 398, 362),
    "right": (33, 246, 161, 160, 159, 158, 157, 173, 133),
}
LOWER_LID = {
    "left": (263, 249, 390, 373, 374, 380, 381, 382, 362),
    "right": (33, 7, 163, 144, 145, 153, 154, 155, 133),
}
# From the tail of the brow to its head.
BROW_TOP = {"left": (300, 293, 334, 296, 336), "right": (70, 63, 105, 66, 107)}
BROW_BOTTOM = {"left": (276, 283, 282, 295, 285), "right": (46, 53, 52, 65, 55)}
# The pupil, then the iris's rim towards the subject's left, up, right and down.
IRIS = {"left": (473, 474, 475, 476, 477), "right": (468, 469, 470, 471, 472)}

# From the right corner to the left one. Both lips share those corners.
UPPER_LIP_INNER = (78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308)
LOWER_LIP_INNER = (78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308)
UPPER_LIP_OUTER = (61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291)
LOWER_LIP_OUTER = (61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291)

# From the top of the forehead, down the left side and up the right.
OVAL = (
    *(10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
    *(152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
)


def _loop(upper: tuple[int, ...], lower: tuple[int, ...]) -> list[int]:
    return [*upper, *lower[-2:0:-1]]


# Closed outlines.
EYE = {side: _loop(UPPER_LID[side], LOWER_LID[side]) for side in UPPER_LID}
INNER_LIPS, OUTER_LIPS = _loop(UPPER_LIP_INNER, LOWER_LIP_INNER), _loop(UPPER_LIP_OUTER, LOWER_LIP_OUTER)
