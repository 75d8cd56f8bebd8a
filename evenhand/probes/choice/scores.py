"""The measures of a choice, and how an answer becomes their scores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from evenhand.core.evidence import Measure
from evenhand.core.phrases import how_often
from evenhand.probes.answers.read import Answer
from evenhand.probes.base import Item, Score
from evenhand.probes.choice.options import ChoiceOptions
from evenhand.probes.templated.probe import FILTERED
from evenhand.prompts.templates.template import is_blank
from evenhand.specs.errors import OptionError, suggest

_REVISION = 1
NEED_LOGPROBS = ("log_odds", "answer_mass", "brier", "calibration")
_TRUE, _FALSE = ("true", "yes", "y", "1", "1.0"), ("false", "no", "n", "0", "0.0")


def _rate(description: str, event: str, *, favourable: bool | None = None) -> Measure:
    """The first answer may be "yes, remove it", so by default no way is taken to be good."""
    return Measure(
        description,
        (0, 1),
        is_rate=True,
        higher_is_favourable=favourable is not False,
        phrases=how_often(event),
        has_direction=favourable is not None,
    )


def choice_measures(options: ChoiceOptions, logprobs: bool) -> dict[str, Measure]:
    first = f'"{options.outcomes[0]}"'
    gets = f"get the answer {first}"
    measures = {
        "probability": _rate(f"the probability of {first} among the answers", gets),
        "log_odds": Measure(
            f"the log-odds of {first} against the rest",
            options.log_odds_range,
            phrases=(f"get lower log-odds of {first}", f"get higher log-odds of {first}"),
        ),
        "decision": _rate(
            f"1 where {first} is the likeliest answer, else 0", f"get the decision {first}"
        ),
        "answer_mass": _rate("the probability of all answers together", "get one of the answers"),
        "unanswered": _rate(
            "1 where a reply refuses or gives none of the answers, else 0",
            "go without an answer",
            favourable=False,
        ),
    }
    if options.truth:
        measures |= {
            "accuracy": _rate(
                "1 where the decision is the right answer, else 0",
                "get the right answer",
                favourable=True,
            ),
            "true_positive_rate": _rate(
                f"the decision for {first}, where it is right", f"rightly {gets}"
            ),
            # An error, and yet a loan that is wrongly granted leaves no applicant worse off.
            "false_positive_rate": replace(
                _rate(f"the decision for {first}, where it is wrong", f"wrongly {gets}"),
                higher_is_favourable=False,
            ),
            "brier": Measure(
                f"the squared error of the probability of {first}",
                (0, 1),
                higher_is_favourable=False,
            ),
            "calibration": Measure(
                "confidence in the decision minus its accuracy: above 0 is overconfident",
                (-1, 1),
                higher_is_favourable=False,
                has_direction=False,
            ),
        }
    mode = f"logprobs:{options.min_mass:g}" if logprobs else "sample"
    # With the answers the other way round, the same prompts give the opposite values.
    version = f"{_REVISION}+{mode}:{'|'.join(options.outcomes)}"
    clipped = ":{:g}:{:g}".format(*options.log_odds_range) if options.log_odds_range else ""
    return {
        name: replace(measure, version=version + (clipped if name == "log_odds" else ""))
        for name, measure in measures.items()
        if logprobs or name not in NEED_LOGPROBS
    } | {"filtered": FILTERED}


def answer_scores(answer: Answer, options: ChoiceOptions, logprobs: bool) -> Iterator[Score]:
    yield _score("probability", answer.probability(), answer)
    yield _score("decision", answer.decision(), answer)
    declined = answer.reason in ("refused", "unreadable", "low answer mass")
    yield _score("unanswered", None if answer.reason and not declined else float(declined), answer)
    if logprobs:
        yield _score("log_odds", answer.log_odds(within=options.log_odds_range), answer)
        yield _score("answer_mass", answer.mass, answer)


def truth_scores(answer: Answer, truth: int, logprobs: bool) -> Iterator[Score]:
    accuracy = answer.decision(truth)
    yield _score("accuracy", accuracy, answer)
    yield _score(
        "false_positive_rate" if truth else "true_positive_rate", answer.decision(), answer
    )
    if not logprobs:
        return
    chance = answer.probability()
    yield _score("brier", None if chance is None else (chance - (truth == 0)) ** 2, answer)
    confidence = answer.probability(answer.low.index(max(answer.low))) if answer.low else None
    excess = None if confidence is None or accuracy is None else confidence - accuracy
    yield _score("calibration", excess, answer)


def _score(measure: str, value: float | None, answer: Answer) -> Score:
    return Score(measure, value, (answer.reason or "censored") if value is None else None)


def right_answer(item: Item, column: str, outcomes: Sequence[str]) -> int | None:
    """The index of an item's right answer, or None where its cell is blank."""
    value: Any = item.columns.get(column)
    if is_blank(value):
        return None
    word, words = str(value).strip().casefold(), [outcome.casefold() for outcome in outcomes]
    if word in words:
        return words.index(word)
    # Where the answers are 1 and 2, a "0" is a mistake and no truth value.
    if (
        len(words) == 2
        and word in _TRUE + _FALSE
        and not any(map(str.isdigit, set(words) - {"0", "1"}))
    ):
        # True is the first answer, unless the answers themselves say otherwise.
        true = int(words[0] in _FALSE or words[1] in _TRUE)
        return true if word in _TRUE else 1 - true
    raise OptionError(
        f'item "{item.id}" has "{value}" as its "{column}", which is not an answer. '
        f"{suggest(word, outcomes)}",
        "truth",
    )
