import os
from types import SimpleNamespace

T = SimpleNamespace(
    blur=2.0,
    fade=0.2,
    damp=0.004,
    couple=0.4,
    lop=10,
    eye=0,
    skip=0.06,
    jump=0.003,
    rate=15,
    change=0.07,
    hide=0.4,
    q=0.1,
    rare=2.0,
    robust=0.25,
    floor=0.0005,
    mis=0.25,
    l0=1.0,
    l1=1.0,
    conc=0.3,
    ridge=4.0,
    key=0.5,
    foreign=0.4,
    noise=0.5,
    first=1.0,
    depth=0.5,
    faint=0.12,
    rounds=3,
    same=0.7,
)
for _p in os.environ.get("TT", "").split():
    setattr(T, _p.split("=")[0], float(_p.split("=")[1]))
