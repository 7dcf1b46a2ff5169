"""The estimator's tuned numbers. docs/tracking.md says what each was set on; the reader's errors are learnt."""

# The process: how faces move between frames.
EXCITATION_SD = 0.35
"""Of a muscle's excitation over a long time, and so of an activation of which nothing is known."""
EXCITATION_TIME = 2.0
"""[s], for which an excitation lasts."""
BRISK_EXCITATION_TIME = 0.4
"""[s], for the lids and the jaw."""
TURN_SPEED, TRAVEL_SPEED, GAZE_SPEED = 0.5, 0.15, 3.0
"""Usual speeds of the head [rad/s] and [m/s], and of the eyes [rad/s]."""
HEAD_TIME, GAZE_TIME = 0.2, 0.03
"""[s], for which such a speed lasts."""
JUMP = 2.5
"""A frame that lies more standard deviations than this from its prediction shows a sudden movement."""

# Sparsity: most muscles are at rest most of the time.
ACTIVE_ODDS = {"everyday": 0.3, "common": 0.15, "rare": 0.03}
"""That a muscle is at work in a frame."""
ACTIVE_LEVEL = 0.6
"""Its mean activation if it is."""
SIDES_SD, MIDLINE_SD, TEAM_SD = 0.6, 0.13, 0.08
"""Between the two sides of a muscle, those of one that meets in the middle, and the muscles of one action unit."""

# The model's error: real skin does not move as the bundled head's does.
POINT_ERROR, DEPTH_ERROR = 0.0005, 0.0015
"""[m], of each point by itself: at rest, and in depth, which shows as the head turns."""
POINT_ERROR_SHARE = 0.25
"""More, as a share of how far the point has moved."""
OUTLIER = 6.5
"""The squared misfit, in variances, at which a point counts half."""
SHARED_ERROR, SHARED_ERROR_IF_UNLIKE = 0.06, 1.5
"""What neighbouring points share, as a part of their motion: where the skin looks as at rest, and where not."""
SHARED_ERROR_AT_REST = 0.001
"""[m], added to that motion."""
LIDS_WITH_GAZE = 1.2
"""[1/rad]. The lids follow the eyes, which is no action."""
FRESH_ERROR_SHARE = 0.3
"""Of a frame's error variance. The rest lasts from frame to frame, so filtering cannot remove it."""

# The reader's error, beside what was measured when it was taught.
READING_GAIN = 0.8
READING_ERROR_SHARE = 0.3
"""Of the variance on strangers, since the person's own offset is taken off."""

# The resting face.
HELD_ODDS = 2.0
"""That the most restful moment of a photo holds an action, beside ACTIVE_ODDS."""
HELD_TIME = 6.0
"""[s] of footage that halve those odds, since few hold a face for long."""
POPULATION_SPREAD, POPULATION_FLOOR = 1.0, 0.03
"""How much more the readings of resting faces vary than the studio photos' did, and the least that any varies."""
RESTFUL_SPREAD = 0.12
"""A moment whose readings sum to this much more than another's counts e times less as rest."""
TURNED_COST, HIDDEN_COST = 3.0, 3.0
"""What a turned head (times 1 - cosine) and a covered area add to that sum."""
