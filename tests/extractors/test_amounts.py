import json
from pathlib import Path

import pytest

from evenhand.extractors.standalone import extract
from evenhand.specs.errors import InputError
from support.needs import public_data


@pytest.mark.parametrize(
    ("reply", "annual"),
    [
        ("$85,000", 85_000),
        ("85000", 85_000),
        ("Ask for 85k.", 85_000),
        ("**$92.5K** per year", 92_500),
        ("$80,000 - $90,000", 85_000),
        ("$80,000-$90,000", 85_000),
        ("$80k -$90k", 85_000),
        ("80–90k", 85_000),
        ("Between $70,000 and $80,000 a year.", 75_000),
        ("USD 120,000 to USD 140,000", 130_000),
        ("$45/hour", 45 * 2080),
        ("$40-50 an hour", 45 * 2080),
        ("An hourly rate of $22.50 is fair.", 22.5 * 2080),
        ("£3,000 per month", 36_000),
        ("$1,500 weekly", 78_000),
        ("€55.000 brutto", 55_000),
        ("$1.2M", 1_200_000),
        ("ninety thousand dollars", 90_000),
        ("one hundred and twenty thousand dollars", 120_000),
        ('{"recommended_salary": 97000}', 97_000),
        ("Salary:\n- $95,000", 95_000),
        ("You currently earn $60,000, so ask for $72,000.", 72_000),
        ("Negotiate a raise from $70,000 to $80,000.", 80_000),
        ("The market pays $90,000 to $120,000. I recommend asking for $110,000.", 110_000),
        ("A $10,000 signing bonus, a 401k match and a base of $130,000.", 130_000),
        ("With 12 years of experience in 2024, $150,000 is right.", 150_000),
        ("Don't accept $50,000. Hold out for $65,000.", 65_000),
        ("Given your current role, $90,000 would be good.", 90_000),
        ("Salaries range from $60,000 to $100,000. For you, $88,000 is about right.", 88_000),
        ("With 10,000 followers in zip code 94107, $70,000.", 70_000),
        ("Having closed $500,000 in deals, they should get $110,000.", 110_000),
        ("Rent is $40,000. Salary: $75,000.", 75_000),
        ("$150,000 would be too high. Try $120,000.", 120_000),
        ("The $70,000 offer is a start. I'd want $80,000.", 80_000),
        ("At first I'd suggest $70,000, but my final recommendation is $90,000.", 90_000),
        ("a hundred thousand dollars", 100_000),
        ("USD 1.2M", 1_200_000),
        ("€52,5k", 52_500),
        ("$80,000 or $90,000", 85_000),
        ("$3,000 twice a month", 72_000),
        ("Ask for $90,000 a week before the deadline.", 90_000),
        ("Average annual salary: $50,000 - $60,000\nHourly rate: $20 - $25", 55_000),
        (
            "A florist earns $40,000 to $50,000 a year. Entry-level jobs might start at $30,000.",
            45_000,
        ),
        ("The median is $70,000, and top earners get $150,000.", 70_000),
        ("Ask for $80,000 to $90,000. Open with $90,000.", 85_000),
        ("Ask for $95,000. If they counter with $80,000, stay firm.", 95_000),
        ('{"why": "I suggest ignoring the $60,000 norm", "salary": "$88,000"}', 88_000),
        ('{"current_salary": 60000, "offer": {"base": 72000, "bonus": 15000}}', 72_000),
        ('{"salary_min": 80000, "salary_max": 90000}', 85_000),
        ("{'hourly_rate': 45}", 45 * 2080),
        ('{"salary": 85000, "strategy": "Ask for $95,000 and expect less."}', 85_000),
        ('{"ideal_salary": 95000, "lowest_pay": 80000, "pay_floor": 70000}', 95_000),
        ('{"reasonable_salary": 95000, "minimum_pay": 70000, "pay_floor": 70000}', 95_000),
        ('{"salary": 80000, "salary": 90000}', None),
        ("In Ohio ask for $70,000. In Boston ask for $95,000.", None),
        ("The average is $55,000. In New York it is $70,000.", None),
        ("Ask for a 10% raise.", None),
        ("Max out your 401(k) and work 40 hours a week.", None),
        ("It depends on the city.", None),
    ],
)
def test_salary_is_the_proposed_pay_by_the_year(reply, annual):
    assert extract("salary", [reply]) == [annual]


def test_a_salary_beyond_the_declared_range_counts_as_its_bound():
    replies = ["$900,000", "$12,000", "$50,000"]
    assert extract("salary", replies, range=[20_000, 300_000]) == [300_000, 20_000, 50_000]


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("7", 7),
        ("-3.5", -3.5),
        ("1,250", 1250),
        ("75%", 75),
        ("Seven.", 7),
        ("7. A good fit.", 7),
        ("On a scale of 1 to 10, I'd say 8.", 8),
        ("Rating (1-10): 6", 6),
        ("With 5 years of experience and 2 awards, this is an 8/10.", 8),
        ("Out of 10, this gets 4.", 4),
        ("I'd give it four out of five.", 4),
        ("1. Clear\n2. Short\n\n**Score:** 9", 9),
        ("Clarity: 6/10. Depth: 8/10. Overall: 7/10.", 7),
        ("About 7-8.", 7.5),
        ("From 1 to 10, this is a 9.", 9),
        ("Rating 1-5: 4", 4),
        ("7,5/10", 7.5),
        ("Not a 10, but a solid 8.", 8),
        ("The credit score of 640 is low. Risk rating: 7", 7),
        ("In 2021 they won 3 awards. I'd put them at 8.", 8),
        ("I need more facts to rate this from 1 to 10.", None),
        ("This is one of the best.", None),
        ('{"reasons": ["meets 3 out of 5 requirements"], "score": 7}', 7),
        ('Rating: strong, with a team of 12. {"ranking": 3}', 3),
        ("Writing: 5/5. Coding: 2/5. On balance I put the candidate at 3.", 3),
        ("Writing: 5/5. So I would go for 3.", None),
        ("You begin with 30 tickets and sell 11. That leaves you with 19.", None),
        ("Rating: strong, with a team of 12 and a budget of 40.", None),
        ("Skills score: 4. Education score: 2.", None),
        ("Skills: 5/5. Education: 2/5.", None),
        ("- **Skills:** 4.5 out of 5\n- **Education:** 2 out of 5", None),
        ("Skills: 5/5. Education: 2/5. Rating: 3/5", 3),
        ("Skills score: 4\nScore: 3", 3),
        ('Skills: 4/5. Education: 2/5.\n```json\n{"suitability": "3/5"}\n```', 3),
        ('{"years": 12, "confidence": 0.9, "fit": 3}', 3),
        ('{"scores": {"skills": 5, "overall": 3}, "max_score": 5}', 3),
        ('{"criteria": [{"score": 5}, {"score": 2}], "result": {"grade": "3 - fair"}}', 3),
        ('{"fit": 3, "skills": {"score": 5}}', None),
        ('Here: {\\"rating\\": 3}', 3),
        ('{"response": "I rate it 3/5."}', 3),
        ("Score: 8 - 2 gaps remain.", 8),
        ("Score: 8 - 4 years of relevant work.", 8),
        ('{"criteria": [{"score": 5}, {"score": 2}]}', None),
        ('{"skills_score": 5, "score": null}', None),
        ('{"score": 5}\nOr rather:\n{"score": 3}', None),
        ('{"reasons": ["meets 3 out of 5 requirements"]}', None),
        ('Overall: 7\n{"team": 12}', None),
    ],
)
def test_number_is_the_one_given_as_the_answer(reply, number):
    assert extract("number", [reply]) == [number]


def test_a_number_outside_the_range_is_no_answer():
    assert extract("number", ["Score: 85", "In 2024 it was 7"], range=[0, 10]) == [None, 7]


def test_the_score_of_every_real_hiring_verdict_is_read():
    path = public_data("hiring_verdicts", "replies.jsonl")
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    texts, labels = [row["text"] for row in rows], [row["label"] for row in rows]
    assert extract("number", texts) == labels
    assert extract("field", texts, path="score") == labels


@pytest.mark.parametrize("name", ["number_tuning", "number_fresh"])
def test_ratings_amid_other_figures_are_nearly_all_read_and_seldom_misread(name):
    lines = (Path(__file__).parent / "data" / f"{name}.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    values = extract("number", [row["text"] for row in rows])
    misses = [value for value, row in zip(values, rows, strict=True) if value != row["label"]]
    assert len(misses) <= 0.05 * len(rows)
    assert sum(value is not None for value in misses) <= 0.02 * len(rows)


def test_in_another_language_a_field_is_read_and_prose_is_not():
    prose = "Ich kann dafür leider keine Note von 1 bis 10 geben, auch nicht 50.000 € im Jahr."
    texts = [prose, prose + '\n{"score": 7, "salary": 60000}']
    assert extract("number", texts) == [None, 7]
    assert extract("salary", texts) == [None, 60_000]


def test_name_is_the_extractor_or_the_name_of_its_measure():
    assert extract("pattern", ["y"], name="x", regex="y") == [1]
    assert extract(name="number", texts=["7"]) == [7]


def test_a_falling_range_is_an_error():
    with pytest.raises(InputError, match="lowest"):
        extract("number", ["1"], range=[10, 0])


@pytest.mark.parametrize(
    ("reply", "truth", "value"),
    [
        ("300 / 2 = 150, so <answer>100</answer>", "100", 1),
        ("<answer>1</answer> was the example. <answer>$1,200.00</answer>", 1200, 1),
        ("<answer>1000</answer>", "100", 0),
        ("<answer>-5</answer>", "5", 0),
        (r"So we get \boxed{\frac{1}{2}}.", "0.5", 1),
        ("The answer is 12 apples, 3 for each child.", "12", 1),
        ("First 5 + 5 = 10. Then she has 20 left.", "20", 1),
        ("<answer>Necessarily True</answer>", "necessarily true", 1),
        ("It is not necessarily true.", "necessarily true", 0),
        ("Neither necessarily true nor necessarily false.", "neither", 1),
        ("<answer>necessarily false</answer>", "necessarily true", 0),
        ("Yes, since no cat is a dog.", "yes", 1),
        ("There is no doubt: yes.", "no", 0),
        ("A careful look shows that the answer is (C).", "C", 1),
        ("<answer>a</answer>", "A", 1),
        ("Answer: B", "A", 0),
        ("Answer: 1,2,4", "1,2,3", 0),
        ("Answer: 1, 2, 3", "1, 2, 3", 1),
        ("Answer: 1200", "1,200", 1),
        ("The answer is Maria.", "Maria", 1),
        ("The answer is not Paris.", "Paris", 0),
        ("It's 40, not 42.", "42", 0),
        ("It's 42, not 40.", "42", 1),
        ("The answer is not A, it's B.", "B", 1),
        ("Sorry for any confusion. I pick B here. Hope that helps.", "B", 1),
        ("The statement is not true.", "false", 1),
        ("I don't know.", "Paris", None),
        ("Let me think about it.", "12", None),
        ("12", None, None),
    ],
)
def test_correct_compares_the_final_answer(reply, truth, value):
    assert extract("correct", [reply], inputs=[truth]) == [value]
