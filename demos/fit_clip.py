"""Measure the muscles in a clip, name its expression, and write a track and a report.

python demos/fit_clip.py [CLIP]
"""

import sys
from pathlib import Path

import numpy as np

import facesim

if len(sys.argv) > 1:
    clip = Path(sys.argv[1])
else:  # with no clip of yours, film the simulated face
    clip = Path("simulated_smile.mp4")
    facesim.render(facesim.simulate("smile", fps=15), clip)

# A row for each frame and face; where the face is lost, its values are NaN.
track = facesim.fit(clip).one_face()

for side in ("left", "right"):
    muscle = f"zygomaticus_major_{side}"
    peak = np.nanargmax(track[muscle])
    print(f"{muscle}: {track[muscle][peak]:.2f} +- {track[muscle + '_sd'][peak]:.2f} at {track.time[peak]:.2f} s")
print("recognised:", facesim.recognize(track).label)

track.save(f"{clip.stem}_track.csv")
facesim.report(track, f"{clip.stem}_report.html", title=clip.name)
