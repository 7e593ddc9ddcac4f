"""The expression language, against Python's own arithmetic and logic."""

import builtins
import math
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.stats.expressions import Expression

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
VALUES = {"x": 0.25, "y": -3.0, "nothing": math.nan, "final": True, "arm": "a"}
KINDS = {"x": "number", "y": "number", "nothing": "number", "final": "condition", "arm": ("a", "b")}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}


def value_of(text, kind, values=VALUES, arms=None):
    expression = Expression(text)
    expression.check(KINDS, kind, across_arms=arms is not None)
    return expression.evaluate(values.__getitem__, arms)


def calculated(sign, left, right):
    return f"({left[0]} {sign} {right[0]})", ARITHMETIC[sign](left[1], right[1])


def compared(sign, left, right):
    undefined = math.isnan(left[1]) or math.isnan(right[1])
    return f"({left[0]} {sign} {right[0]})", 0.5 if undefined else float(ORDER[sign](left[1], right[1]))


def joined(word, left, right):
    """Kleene's logic, with 0.5 for unknown."""
    return f"({left[0]} {word} {right[0]})", (min if word == "and" else max)(left[1], right[1])


numbers = st.recursive(
    st.sampled_from([(name, VALUES[name]) for name in ("x", "y", "nothing")] + [("2", 2.0), ("0.25", 0.25)]),
    lambda inner: st.builds(calculated, st.sampled_from(list(ARITHMETIC)), inner, inner),
    max_leaves=3,
)
conditions = st.recursive(
    st.builds(compared, st.sampled_from(list(ORDER)), numbers, numbers)
    | st.sampled_from([("final", 1), ("(arm != 'a')", 0), ("(arm in ['b'])", 0), ("(nothing not in [1])", 0.5)]),
    lambda inner: (
        st.builds(joined, st.sampled_from(["and", "or"]), inner, inner)
        | inner.map(lambda each: (f"(not {each[0]})", 1 - each[1]))
    ),
    max_leaves=4,
)


@quick
@given(numbers)
def test_arithmetic_is_pythons(case):
    np.testing.assert_equal(value_of(case[0], "number"), case[1])


@quick
@given(conditions)
def test_neither_a_condition_nor_its_negation_holds_on_undefined_numbers(case):
    text, truth = case
    assert (value_of(text, "condition"), value_of(f"not {text}", "condition")) == (truth == 1, truth == 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2 ** 2 + 3 * 4 / 8", -2.5),
        ("2 ** -1", 0.5),
        ("sqrt(x) + abs(y) + log(exp(2)) + min(x, y) + max(x, y)", 2.75),
        ("1 if 0 < x < 0.2 else 2", 2),
        ("1 if not 0 < x < 0.2 else 2", 1),
        ("1 / 0", math.inf),
        ("9 ** 9 ** 9 ** 9", math.inf),
        ("x +\n  1", 1.25),
    ],
)
def test_values(text, expected):
    assert value_of(text, "number") == expected


def test_functions_across_arms_see_only_the_marked_arms():
    values = {"x": np.array([[0.9, 0.2, 0.5], [0.9, math.nan, 0.1]])}
    arms = np.array([[False, True, True], [False, True, True]])
    for text, expected in {"highest(x)": 0.5, "lowest(x)": 0.2, "sum(x)": 0.7}.items():
        assert value_of(text, "number", values, arms)[0] == pytest.approx([expected])
    for text, expected in {
        "all(x < 0.6)": [True, False],
        "any(x < 0.15)": [False, True],
        "not any(x > 0.6)": [True, False],
        "not all(x > 0.15)": [False, True],
    }.items():
        assert value_of(text, "condition", values, arms).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open('file')", "unknown function 'open'"),
        ("x.real", "not allowed"),
        ("x[0]", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("[x for x in y]", "not allowed"),
        ("(x := 1)", "not allowed"),
        ("f'{x}'", "not allowed"),
        ("sqrt(*x)", "not allowed"),
        ("1j", "not allowed"),
        ("1e999", "not allowed"),
        ("x ^ 2", r"\*\*"),
        ("z", "unknown name 'z'"),
        ("x > 1", "is not a number"),
        ("arm + 1", "is not a number"),
        ("1 if arm == 'z' else 0", "unknown label 'z'"),
        ("1 if x else 0", "is not a condition"),
        ("min(x)", "takes 2 arguments"),
        ("highest(x)", "unknown function"),
        ("x = 1", "cannot read"),
        ("", "cannot read"),
        ("x\0", "cannot read"),
        ("x # + 1", "cannot hold"),
        pytest.param("x" + " " * 1000, "at most 1000 characters", id="long"),
        pytest.param("-" * 60 + "x", "at most 50 deep", id="deep"),
        pytest.param("(" * 400 + "x" + ")" * 400, "cannot read", id="brackets"),
    ],
)
def test_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        value_of(text, "number")


TOKENS = [
    "x",
    "y",
    "arm",
    "final",
    "'a'",
    "1",
    "+",
    "-",
    "*",
    "/",
    "**",
    "<",
    "==",
    "!=",
    "in",
    "not",
    "and",
    "or",
    "if",
    "else",
    "(",
    ")",
    "[",
    "]",
    ",",
    "min",
    "sum",
    "all",
]


def test_any_text_is_refused_or_has_a_value():
    rng, evaluated = np.random.default_rng(0), 0
    for _ in range(6000):
        expression = Expression(" ".join(rng.choice(TOKENS, rng.integers(1, 6))))
        for kind in ("number", "condition"):
            try:
                expression.check(KINDS, kind, across_arms=True)
            except ValueError:
                continue
            evaluated += 1
            value = np.asarray(expression.evaluate(VALUES.__getitem__, np.ones(2, bool)))
            assert value.dtype.kind == ("f" if kind == "number" else "b")
    assert evaluated > 100


def test_nothing_is_passed_to_eval(monkeypatch):
    with monkeypatch.context() as patch:
        for name in ("eval", "exec"):
            patch.setattr(builtins, name, None)
        value = value_of("sqrt(x) if final else 0", "number")
    assert value == 0.5
