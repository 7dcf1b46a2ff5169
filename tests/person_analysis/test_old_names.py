import subprocess
import sys

PROGRAM = """
import facesim
from facesim.person_analysis import gait, identify, voice

assert facesim.beyond.identify.read_people is identify.read_people
import facesim.beyond.gait
from facesim.beyond.voice import with_voice

assert facesim.beyond.gait.read_walkers is gait.read_walkers and with_voice is voice.with_voice
"""


def test_the_names_in_the_first_releases_docs_still_import():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
