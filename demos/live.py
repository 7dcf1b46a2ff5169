"""Drive a cartoon by OSC from a clip that is played as a camera, and save what it did.

python demos/live.py [CLIP]
"""

import sys
import threading
import time
from pathlib import Path

from PIL import Image, ImageDraw
from pythonosc.dispatcher import Dispatcher
from pythonosc.osc_server import BlockingOSCUDPServer

import facesim
from facesim.vision.footage import open_footage

if len(sys.argv) > 1:
    clip = Path(sys.argv[1])
else:  # with no clip of yours, film the simulated face
    clip = Path("simulated_smile.mp4")
    facesim.render(facesim.simulate("smile", fps=15), clip)

# The receiver knows nothing of facesim but its addresses. It could be TouchDesigner, Max or a game.
heard, pictures = {}, []


def draw(*_):
    picture = Image.new("RGB", (240, 240), "white")
    pen = ImageDraw.Draw(picture)
    pen.ellipse((20, 20, 220, 220), "gold")
    for x, side in ((85, "right"), (155, "left")):
        opening, brow = 14 - 13 * heard[f"AU45_{side}"], 70 - 20 * (heard[f"AU02_{side}"] - heard[f"AU04_{side}"])
        pen.ellipse((x - 9, 100 - opening, x + 9, 100 + opening), "black")
        pen.line((x - 16, brow, x + 16, brow), "black", 4)
    for gap in (0, 40 * heard["AU26"]):
        bend = 35 * (heard["AU12"] - heard["AU15"]) + gap
        pen.line([(120 + 5 * k, 150 + bend * (1 - (k / 10) ** 2)) for k in range(-10, 11)], "black", 5, "curve")
    pictures.append(picture)
    print(f"{heard['time']:5.2f} s  smile {'#' * round(30 * heard['AU12'])}")


dispatcher = Dispatcher()
dispatcher.set_default_handler(lambda address, value, *_: heard.update({address.removeprefix("/facesim/0/"): value}))
dispatcher.map("/facesim/0/sd", draw)  # a frame's last message
server = BlockingOSCUDPServer(("127.0.0.1", 0), dispatcher)
threading.Thread(target=server.serve_forever, daemon=True).start()

# The sender. With a real camera, the pictures would come from OpenCV's VideoCapture.
footage = open_footage(clip)
with facesim.Tracker(stream=f"osc://127.0.0.1:{server.server_address[1]}") as tracker:
    start = time.monotonic()
    for frame in footage:
        time.sleep(max(start + frame.time - time.monotonic(), 0))
        tracker.push(frame.rgb, frame.time)

server.shutdown()
server.server_close()
pictures[0].save(f"{clip.stem}_cartoon.gif", save_all=True, append_images=pictures[1:], duration=1000 / footage.fps)
