"""The part of a clip's page that is about everyone in it: who is where, who speaks, and who follows whom."""

import numpy as np

from facesim.reporting.charts import Chart, Timeline
from facesim.reporting.wording import listed
from facesim.study.pairs import USUAL_LAG, USUAL_SIGNAL, USUAL_WINDOW, Pair
from facesim.study.records import place_of
from facesim.study.signals import mean_of, signals_of
from facesim.study.speech import speaking
from facesim.track import Track

_STYLES = ("first", "third", "second")
_MOST_STRIPS = 40


def name_of(number: int, track: Track) -> str:
    place = place_of(number, track)
    where = (
        "" if not place else f", number {place} from the left" if place.isdecimal() else f", on the picture's {place}"
    )
    return f"Face {number}{where}"


def contents(track: Track, described: int) -> dict[str, object]:
    """`described` is how many of the faces have a part of their own."""
    faces, company = track.each_face(), track.company
    span = np.array([track.time.min(), track.time.max()])
    order = [*company, *(number for number in faces if number not in company)][:_MOST_STRIPS]
    timelines = {number: Timeline(faces[number].time, span=span) for number in order}
    talk = {number: speaking(faces[number]) for number in order}
    marks = {
        number: {"lost": own.spans(~faces[number].seen), "speech": own.spans(talk[number] == 1)}
        for number, own in timelines.items()
    }
    curves = [
        timelines[number].curve(style, f"face {number}", signals_of(faces[number], (USUAL_SIGNAL,))[:, 0], None, 0, 1)
        for number, style in zip(company, _STYLES, strict=False)
    ]
    findings = [_who(track, len(faces), described)]
    if shares := [f"face {n} for {share:.0%}" for n in company if (share := mean_of(talk[n])) > 0]:
        findings.append(f"Of the time in view, {listed(shares).replace(' for', ' speaks for', 1)}.")
    findings += _following(company[0], company[1], faces) if len(company) == 2 else []
    return {
        "findings": findings,
        "places": _places(faces, order),
        "timeline": Timeline(span),
        "strips": [(f"Face {number}", own) for number, own in marks.items()],
        "charts": [Chart("Smiling", "zygomaticus major", 0, 1, "", curves)],
    }


def _who(track: Track, count: int, described: int) -> str:
    company = track.company
    sentence = f"There are {count} faces."
    if len(company) > 1 and place_of(company[0], track):
        sentence += f" From the picture's left to its right: {listed(f'face {number}' for number in company)}."
    if passing := count - len(company):
        sentence += f" {passing} {'is' if passing == 1 else 'are'} seen only briefly."
    return sentence + f" The {described} seen longest are described; --face-id gives any other." * (described < count)


def _following(first: int, second: int, faces: dict[int, Track]) -> list[str]:
    pair = Pair.of([faces[first], faces[second]], (USUAL_SIGNAL,))
    found = pair.correlation(0, USUAL_WINDOW, USUAL_LAG).summary()
    if not np.isfinite(found["shuffled"]):
        return []
    figures = "r = {correlation:.2f}, against {shuffled_low:.2f} to {shuffled_high:.2f} when shuffled".format(**found)
    if found["correlation"] <= found["shuffled_high"]:
        return [f"Their smiles go together no more than those from different times do ({figures})."]
    leader, follower = (first, second) if found["lag"] > 0 else (second, first)
    order = f"face {follower} follows face {leader} by {abs(found['lag']):.2f} s" if found["lag"] else "neither leads"
    return [f"Their smiles go together ({figures}), and {order}."]


def _places(faces: dict[int, Track], numbers: list[int]) -> list[tuple]:
    """Each number, with per cent from the left and the top of a sketch."""
    known = {number: places for number in numbers if (places := faces[number].places) is not None}
    return [(number, *(100 * np.nanmedian(places, axis=0)).clip((5, 18), (95, 82))) for number, places in known.items()]
