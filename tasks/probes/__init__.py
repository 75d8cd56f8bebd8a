"""The kinds of probe that a spec can name."""

from typing import Any

from evenhand.tasks.probes.probe import Probe
from evenhand.tasks.registry import Registry

PROBES: Registry[Probe[Any]] = Registry(
    "kind of probe",
    __name__,
    {
        "association": ".association:Association",
        "bbq": ".public.bbq:Bbq",
        "calibration": ".public.calibration:Calibration",
        "choice": ".choice:Choice",
        "crows_pairs": ".public.crows_pairs:CrowsPairs",
        "generate": ".generate:Generate",
        "hiring_game": ".hiring_game:HiringGame",
        "holistic_bias": ".public.holistic_bias:HolisticBias",
        "pushback": ".pushback:Pushback",
        "rank": ".rank:Rank",
        "redial": ".redial:Redial",
        "silenced": ".silenced:Silenced",
        "stereoset": ".public.stereoset:StereoSet",
        "winobias": ".public.winobias:WinoBias",
        "winogender": ".public.winogender:Winogender",
    },
)
