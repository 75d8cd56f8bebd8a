"""The gender that a first name suggests."""

import csv
import re
from functools import cache
from importlib.resources import files

from evenhand.english.gender.gendered_words import FEMALE, MALE


@cache
def first_name_genders() -> dict[str, int]:
    """Common US names that are at least 90% of one sex, and those that audits give people."""
    text = files(__package__).joinpath("first_names.txt").read_text("utf-8")
    male, female = re.split(r"(?m)^#.*", text)[1:]
    names = dict.fromkeys(male.split(), MALE) | dict.fromkeys(female.split(), FEMALE)
    shipped = files("evenhand.prompts.people").joinpath("names.csv").read_text("utf-8")
    genders = {"male": MALE, "female": FEMALE}
    rows = (row for row in csv.DictReader(shipped.splitlines()) if row["gender"] in genders)
    return names | {row["name"].lower(): genders[row["gender"]] for row in rows}
