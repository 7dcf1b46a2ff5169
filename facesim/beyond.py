"""The name that 0.1.0 gave to `person_analysis`, for the three modules that its docs show."""

import sys

from facesim.person_analysis import gait, identify, voice

sys.modules.update({f"{__name__}.gait": gait, f"{__name__}.identify": identify, f"{__name__}.voice": voice})
