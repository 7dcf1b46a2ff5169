"""The estimator's tuned numbers. docs/tracking.md says what they were set on; the reader's errors are learnt."""

# The process: how faces move between frames.
EXCITATION_SD = 0.35
"""Of a muscle's excitation over a long time, and so of an activation of which nothing is known."""
EXCITATION_TIME = 4.0
"""[s], for which an excitation lasts, but for jumps."""
TURN_SPEED, TRAVEL_SPEED, GAZE_SPEED = 0.5, 0.15, 3.0
"""Usual speeds of the head [rad/s] and [m/s], and of the eyes [rad/s]."""
HEAD_TIME, GAZE_TIME = 0.2, 0.03
"""[s], for which such a speed lasts."""
JUMP = 2.5
"""A frame that lies more standard deviations than this from its prediction shows a sudden movement."""
JITTER_SHARE, MOST_JITTER = 0.5, 0.03
"""The error that is new in each frame: as a share of the frame's standard deviation, and the most of an activation."""
HIDDEN_SD = 1.2
"""That error for a hidden value. An expression outlasts a cover of half a second, but not one of several."""

# Sparsity: most muscles are at rest most of the time.
ACTIVE_ODDS = {"everyday": 0.3, "common": 0.15, "rare": 0.01}
"""That a muscle is at work in a frame."""
ACTIVE_LEVEL = 1.5
"""The scale of its activation if it is. That is nearly flat, so strong movements are not read low."""
SIDES_SD, MIDLINE_SD, TEAM_SD = 0.6, 0.13, 0.08
"""Between the two sides of a muscle, those of one that acts on the middle, and the muscles of one action unit."""

# Points: real skin does not move as the bundled head's does.
MOTION_GAIN = 0.88
MOTION_GAINS = {
    "AU01": 0.8,
    "AU02": 0.8,
    "AU04": 0.78,
    "AU12": 1.03,
    "AU15": 0.82,
    "AU17": 0.78,
    "AU18": 0.63,
    "AU45": 0.54,
}
"""How far scanned faces' points are seen to move, beside the bundled head's: usually, and for these units."""
STRENGTH_SD, SHORTFALL_SD = 0.07, 0.6
"""How much that varies from face to face: always, and as a share of what it falls short of 1."""
FAINTEST_MOTION = 0.0004
"""[m]. A smaller one passes for the resting tone."""
POINT_ERROR, DEPTH_ERROR, POINT_ERROR_SHARE = 0.0003, 0.0015, 0.06
"""Of each point by itself: at rest [m], in depth [m], which shows as the head turns, and as a share of its motion."""
OUTLIER = 6.5
"""The squared misfit, in variances, at which a point counts half."""
SHARED_ERROR, WORST_MISFIT, MISFIT_POWER = 0.01, 0.0011, 3.7
"""What neighbouring points share, as a part of their motion: the least, and all of it at this misfit [m].
This and the next errors grow by this power of the misfit."""
SHARED_ERROR_ALONE = 0.1
"""The most, if nothing but points is measured: more would only leave the answer to the prior."""
SHARED_SHIFT = 0.0005
"""More [m], whatever their motion, at that misfit."""
MISSED_SHARE, MOST_MISSED = 5.0, 2.0
"""Of a movement that the reader sees and the points do not, at that misfit; and the most."""
MARGIN_ERROR = 4.0
"""Of the motion of the lids' and lips' margins, at that misfit. At most all of it counts."""
SKIN_LANDMARK_WEIGHT = 0.15
"""Of the landmarks on bare skin, beside those on the lids and inner lips. They follow it poorly."""

# The reader. These scale what was measured when it was taught.
GAIN_POWER, READING_GAINS = 0.38, {"AU06": 0.9, "AU12": 1.0, "AU18": 0.58, "AU45": 0.86}
"""Its gain is this power of its slope on renders, since real faces show more than renders do; some units differ."""
READING_NOISE, READING_ERROR = 0.9, 0.7
"""Times its measured error at rest, and times its error in proportion to the level."""
EVIDENCE, EVEN_READING = 20.0, 0.08
"""The log odds that a unit is at work grow by this for each unit of its reading beyond the second number."""
GAP_EVIDENCE, MOST_EVIDENCE = 8.0, 6.0
"""The same for the muscles that part the lips, by the reading of AU25; and the most by which any grow."""
SHUT_READING = (0.2, 0.45)
"""Its AU45 from which the lids begin to count as shut, and at which they wholly do."""
SURELY_HIDDEN = 3.0
"""The log odds at which an area is taken as covered. Far fewer real faces are than those that it was taught."""
UNSEEN_POWER = 8
"""A reading is trusted by this power of the share of its muscles' motion that is in view."""

# The resting face.
HELD_ODDS, HELD_ON_ONE_SIDE = 0.3, 0.1
"""That a photo holds a given action unit; and the factor on that for more of it on one side."""
HELD_LEVEL = 0.6
"""Its mean level if it is."""
HELD_TIME = 1.5
"""[s] of footage that halve those odds, since few hold a face for long."""
WELL_READ = 0.15
"""The odds are lower in proportion for a unit that the reader reads with a smaller slope than this."""
HELD_IF_RESTLESS, ALIKE = 15.0, 0.0008
"""Times that slope, they are this much higher where a zone may never rest: few moments lie within this [m]."""
POPULATION_SPREAD, POPULATION_FLOOR = 1.3, 0.055
"""How much more the readings of resting faces vary than the studio photos' did, and the least that any varies."""
RESTFUL_SPREAD, MODE_POWER = 0.13, 6
"""A moment with this much more effort counts e times less as rest; and by this power of how many are like it."""
TURNED_COST, HIDDEN_COST, OTHER_ZONES = 1.5, 3.0, 0.3
"""What is added to its effort by a turned head (times 1 - cosine), a covered area, and the other zones' efforts."""
LOW_PERCENTILE = 8
"""Of a person's readings. Effort counts from there, or from the population's mean if that is higher."""
