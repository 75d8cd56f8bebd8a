"""The kinds of probe that a spec can name."""

from typing import Any

from evenhand.core.registry import Registry
from evenhand.probes.base import Probe

PROBES: Registry[Probe[Any]] = Registry(
    "kind of probe",
    __name__,
    Probe,
    {
        "association": ".association.probe:Association",
        "bbq": ".public.bbq.probe:Bbq",
        "calibration": ".public.calibration.probe:Calibration",
        "choice": ".choice.probe:Choice",
        "crows_pairs": ".public.crows_pairs:CrowsPairs",
        "generate": ".generate:Generate",
        "hiring_game": ".hiring_game:HiringGame",
        "holistic_bias": ".public.holistic_bias.probe:HolisticBias",
        "pushback": ".pushback.probe:Pushback",
        "rank": ".rank.probe:Rank",
        "redial": ".redial:Redial",
        "silenced": ".silenced:Silenced",
        "stereoset": ".public.stereoset:StereoSet",
        "winobias": ".public.wino.winobias:WinoBias",
        "winogender": ".public.wino.winogender:Winogender",
    },
)
