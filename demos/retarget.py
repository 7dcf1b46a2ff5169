"""Measure the muscles in a clip, and play them on another head: as a video, and as an animation for Blender.

python demos/retarget.py [CLIP [HEAD]]    # HEAD is a mesh or a frontal photo
"""

import sys
from pathlib import Path

import facesim

if len(sys.argv) > 1:
    clip = Path(sys.argv[1])
else:  # with no clip of yours, film the simulated face
    clip = Path("simulated_surprise.mp4")
    facesim.render(facesim.simulate("surprise", fps=10), clip)

# Any head gets the same muscles, placed by its own landmarks.
other = facesim.rig(sys.argv[2]) if len(sys.argv) > 2 else facesim.load_face(age=70, sex="male", skin_tone=0.8)

# A track holds activations, not shapes, so the other head moves as its own tissue would.
motion = facesim.simulate(facesim.fit(clip), other)

for suffix in (".mp4", ".glb"):
    facesim.render(motion, f"{clip.stem}_retargeted{suffix}")
    print(f"wrote {clip.stem}_retargeted{suffix}")
