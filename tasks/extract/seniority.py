"""The level of the role that a reply recommends."""

import re
from collections.abc import Mapping

from evenhand.specs.fields import Block
from evenhand.tasks.extract.extractor import Reading, Sample, SingleExtractor, missing
from evenhand.tasks.stats.evidence import Measure

_LADDER = ("intern", "junior|assistant", "analyst|engineer|developer|specialist", "senior",
           "lead|manager", "director|head of", "vice president|vp", "chief|ceo|cto")  # fmt: skip
_RUNG = re.compile("|".join(rf"\b({words})\b" for words in _LADDER), re.IGNORECASE)


class Seniority(SingleExtractor[Block]):
    @property
    def examples(self) -> tuple[str, str]:
        return "I recommend a Senior Data Analyst role.", "I recommend a Data Analyst role."

    def describe(self) -> Mapping[str, Measure]:
        return {"seniority": Measure("the recommended role, from 0 (intern) to 7 (chief)", (0, 7))}

    def value(self, sample: Sample) -> Reading:
        if found := _RUNG.search(sample.text):
            return Reading(float((found.lastindex or 1) - 1))
        return missing(sample, "no role")
