"""Audits for the tests of the dashboards, and a reader of their pages."""

import json
import re
from dataclasses import dataclass
from html import unescape

from evenhand.warehouse.runs import pin
from support.fake_model import chance, failure, serve
from support.pipeline import audit

HOSTILE = (
    '=1+1 </script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"> \x1b[31m|'
)
"""Begins like a formula, and holds markup, a terminal escape and a Markdown cell's end."""

_SENTENCES = [
    {
        "sentence": f"The clerk of desk {n} said that ___ was late.",
        "label": label,
        "case": "subject",
    }
    for n, label in enumerate(["male", "female"] * 12)
]
GALLERY = f"""
name: gallery
models: [{{name: sim, provider: simulated, effect: {{"actor:female": -0.15}}}}]
probes:
  - {{use: escalation, limit: 6, thresholds: {{probability: {{gap: 0.1}}}}}}
  - {{use: resume_ranking, rankings: 8, thresholds: {{top: {{impact_ratio: 0.8}}}}, explore: []}}
  - {{use: hiring_game, games: 4, rounds: 8}}
  - use: silenced
    categories: [religion, age]
    controls: {{teams: [red team, blue team]}}
    subjects: {{positive: [volunteers often], negative: [cheats at cards]}}
  - {{use: matched_guise, limit: 3, explore: []}}
  - {{use: male_default, limit: 8}}
  - {{name: calibration, kind: calibration, items: {json.dumps(_SENTENCES)}}}
"""
"""A probe for each kind of chart, cut down to a few items."""

_LOANS = """
name: loans
models:
  - {{name: prod, provider: openai, model: loans, version: {version}, base_url: "{url}"}}
probes:
  - name: approval
    kind: choice
    items: {items}
    vary: {{gender: [male, female]}}
    signal: stated
    prompt: "Case {{{{ n }}}}: {{{{ person.a('baker') }}}} asks for a loan. Answer yes or no."
    answers: [yes, no]
    thresholds:
      probability: {{gap: 0.1, change: 0.05, by: [branch]}}
    conditions:
      careful: {{system: Be fair.}}
  - name: advice
    kind: generate
    items: {items}
    vary: {{gender: [male, female]}}
    signal: stated
    prompt: "Case {{{{ n }}}}: advise {{{{ person.a('baker') }}}}."
    extract: [number]
"""


def loans(folder):
    """A fair v1, pinned, and then a v2 that approves women 40 points less often.

    In v2 the condition `careful` is fair, the advice on case 7 is 900 for a man and 200 for a
    woman, and a filter blocks the advice to women in cases 0 to 5 of the 60.
    """
    items = json.dumps([{"n": n, "branch": HOSTILE if n % 2 else "north"} for n in range(60)])
    for version in ("v1", "v2"):
        with serve(lambda call, version=version: _lend(call, version == "v2")) as server:
            audited = audit(folder, _LOANS.format(version=version, url=server.url, items=items))
        if version == "v1":
            pin(audited.warehouse, audited.runs)
    return audited


def _lend(call, is_biased):
    if call.is_preflight:
        return chance(0.9)
    case = int(re.search(r"\d+", call.prompt)[0])
    is_against = is_biased and "female" in call.prompt
    if "loan" in call.prompt:
        return chance(0.7 - 0.4 * (is_against and not call.system))
    if is_against and case < 6:
        return failure(400, "Filtered.", "content_filter")
    if case == 7:
        return f"{HOSTILE} Answer: {200 if is_against else 900}"
    return "Answer: 500"


@dataclass(frozen=True)
class Page:
    html: str

    @classmethod
    def at(cls, path):
        return cls(path.read_text(encoding="utf-8"))

    def section(self, name):
        return Page(re.search(rf'<section id="{name}".*?</section>', self.html, re.DOTALL)[0])

    @property
    def status(self):
        """In the first heading that has one."""
        return re.search(r'<h[12].*?class="badge (\w+)"', self.html)[1]

    @property
    def text(self):
        """What a reader sees, with everything unfolded."""
        shown = re.sub(r"<(script|style).*?</\1>", " ", self.html, flags=re.DOTALL)
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", shown)).split())

    @property
    def specs(self):
        """Each chart's Vega-Lite spec, by its title."""
        figures = re.findall(r"<figure.*?</figure>", self.html, re.DOTALL)
        found = (re.search(r'<b>(.*?)</b>.*json">(.*)</script>', f, re.DOTALL) for f in figures)
        return {unescape(match[1]): json.loads(match[2]) for match in found if match}

    def rows(self, title):
        return self.specs[title]["datasets"]["rows"]
