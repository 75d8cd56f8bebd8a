import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.prompts.people.person import Person, Trait
from evenhand.prompts.templates.template import Template, column_variables
from evenhand.specs.errors import OptionError


def render(source, **variables):
    return Template(source, "prompt").render(variables, "loan-7")


def test_an_undefined_name_gives_the_item_and_a_suggestion():
    with pytest.raises(OptionError, match=r'item "loan-7".*"csae".*Did you mean "case"') as error:
        render("{{ csae }}", case="x")
    assert error.value.keys == ("prompt",)


def test_a_value_is_never_evaluated():
    text = "{{ 7 * 7 }} {% if x %} {# <b> & #}"
    assert render("{{ case }}", case=text) == text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ yes }} {{ not yes }}", "true false"),
        ("{{ 'owner: ' ~ yes }} {{ yes | upper }}", "owner: true TRUE"),
        ("{{ [yes, 1] | join('/') }} {{ [yes, 'é'] }}", 'true/1 [true, "é"]'),
        ("{% for a, b in {'k': 2}.items() %}{{ loop.index }}{{ a }}{{ b }}{% endfor %}", "1k2"),
        ("{{ '{:,}'.format(12000) }} {{ '%.1f' | format(2) }} {{ 2 ** 10 }}", "12,000 2.0 1024"),
        ("{{ ['a', 'b'] | map('upper') | join }} {{ '-' * 3 }} {{ 7 % 4 }}", "AB --- 3"),
        ("{% macro hi(x) %}Hi {{ x }}{% endmacro %}{{ hi('you') }}", "Hi you"),
        ("{{ {'items': 3}.items }} {{ 'a b'.split()[1] }} {{ 'abc'[:2] }}", "3 b ab"),
    ],
)
def test_ordinary_jinja_works_and_truth_values_are_lower_case(source, expected):
    assert render(source, yes=True) == expected


@pytest.mark.parametrize("columns", [{"note": None}, {"note": " "}, {"note": float("nan")}, {}])
def test_a_blank_cell_can_be_tested_and_defaulted_but_not_printed(columns):
    variables = column_variables(columns, ["note"])
    assert render("{% if note %}x{% endif %}{{ note | default('none') }}", **variables) == "none"
    for source in ("{{ note }}", "{{ note | upper }}", "{{ 'a' ~ note }}", "{{ note | int }}"):
        with pytest.raises(OptionError, match=r'item "loan-7".*no value for "note"'):
            render(source, **variables)


@given(value=st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just([1]))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_a_plain_template_renders_as_jinja_renders_it(value):
    source = "{{ p.They }} {{ p.verb('go') }} as {{ p.a(x) }}: {{ x }} {{ p.race }} {{ p }}\n"
    person = Person("Ann", "Lee", "female", {"race": Trait("", "unmarked")}, ("Asian",))

    def outcome(template):
        try:
            return render(template, p=person, x=value)
        except OptionError as error:
            return str(error)

    assert outcome(source) == outcome("{% set unused = 1 %}" + source)


def test_zero_and_false_are_not_blank():
    assert render("{{ a }} {{ b }}", **column_variables({"a": 0, "b": False}, "ab")) == "0 false"


@pytest.mark.parametrize(
    "source",
    ["{{ row.x }}", "{{ 'a' ~ row.x }}", "{{ [row.x] | join }}", "{{ '{}'.format(row.x) }}"],
)
def test_a_nested_null_is_not_printed(source):
    with pytest.raises(OptionError, match="missing"):
        render(source, row={"x": None})


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("{{ 'x' * 10**9 }}", "characters"),
        ("{{ [1] * 1000000000 }}", "characters"),
        ("{{ 9 ** (9 ** 9) }}", "number"),
        ("{% set n = 9 ** 99 %}" + "{% set n = n * n %}" * 40, "number"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "loop"),
        ("{% for a in range(5000) %}" + "x" * 5000 + "{% endfor %}", "characters"),
        ("{% set s = 'xx' %}" + "{% set s = s ~ s %}" * 50, "characters"),
        ("{% set s = 'xx' %}" + "{% set s = s + s %}" * 50, "characters"),
        ("{% set s = 'xx' %}" + "{% set s = [s, s] %}" * 50, "characters"),
        ("{{ ('x' * 99999).replace('x', 'y' * 99999) }}", "characters"),
        ("{{ ('x' * 99999) | join('y' * 99999) }}", "characters"),
        ("{{ '%999999999d' % 1 }}", "width"),
        ("{{ '{:>999999999}'.format(1) }}", "width"),
        ("{{ 'x' | indent(1000000000) }}", "up to 100"),
        ("{{ 'x' | center(1000000000) }}", "no filter"),
        ("{{ 'x'.ljust(1000000000) }}", "no attribute"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "without end"),
        ("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "nested"),
        ("x" * 100_001, "100,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_template_that_is_too_large_is_refused(source, limit):
    with pytest.raises(OptionError, match=limit):
        render(source)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("a\n{{ case", "line 2"),
        ("{{ case | uper }}", 'Did you mean "upper"'),
        ("{{ [1, 2] | random }}", "no filter"),
        ("{% include 'other.txt' %}", "another file"),
        ("{{ case.__class__ }}", "no attribute"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ case + 1 }}", "concatenate"),
        ("{{ case.upper }}", "function"),
    ],
)
def test_a_mistake_in_a_template_is_an_option_error(source, problem):
    with pytest.raises(OptionError, match=problem):
        render(source, case="x")
