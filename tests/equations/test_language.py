import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from emulax import InputError
from emulax.equations import tree
from emulax.equations.calculus import derivative, evaluate, expanded
from emulax.equations.functions import OPERATIONS
from emulax.equations.parser import Scope, parse
from emulax.equations.tree import node, number, symbol

NAMES = {name: symbol(name) for name in ("x", "y", "t", "nu")} | {"u": symbol("u", ("x", "y", "t"))}


def parsed(text, **more):
    names = NAMES | more
    return parse(text, Scope(names, names.__getitem__, ("x", "y", "t"), ("x", "y"))).expression


def value(text, x=0.3, **more):
    return evaluate([expanded(parsed(text, **more))], lambda own: {"x": x, "y": 2.0}[own.name])[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -0.09),
        ("2**-y^2", 1 / 16),
        ("1 - x - y / 4 / 2", 0.45),
        ("Sin[Pi x] + SIN(pi * x)", 2 * np.sin(0.3 * np.pi)),
        ("2x y^2 (1 + 1)", 4.8),
        ("1.5e1 \N{MINUS SIGN} E", 15 - np.e),
        ("If(0 < x <= 0.3 and not y = 1, Max(x, y, 1), 7)", 2),
        ("Power(y, 3) + log2(8) + Log10[100] + ArcTan(1)", 13 + np.pi / 4),
        ("D[x^3 y, {x, 2}] + D[x y, x, y]", 4.6),
        ("D[x^2 * D[x^2, x], x]", 0.54),
        ("D[If(x > 0, x^2, sqrt(-x)), x]", 0.6),
    ],
)
def test_values(text, expected):
    assert_allclose(value(text), expected)


def test_both_styles_give_one_tree():
    long = parsed("D[u, t] + u * D[u, x] = nu * D[u, {x, 2}] + D[u, x, y]")
    assert parsed("u_t + u u_x = nu * u_xx + u_xy") is long
    assert parsed("u_n") is parsed("D[u, n]") is parsed("n_x u_x + n_y u_y")


def test_a_declared_name_wins():
    assert value("E + u_x + n", E=number(1), u_x=number(2), n=number(4)) == 7
    assert parsed("D[u, n]", n=number(4)) is parsed("u_n")


@pytest.mark.parametrize(
    "name", [name for name in OPERATIONS if name[0].isalpha() or name in "+-*/^"]
)
def test_slopes_against_finite_differences(name):
    x = symbol("x")
    expression = node(name, *[x, x * x + 0.1, x * 3][: OPERATIONS[name].arity])
    points, step = np.array([-1.7, -0.4, 0.45, 1.6]), 1e-6

    def at(root, shift):
        return evaluate([root], lambda _: points + shift)[0] + 0 * points

    expected = (at(expression, step) - at(expression, -step)) / (2 * step)
    defined = np.isfinite(expected)
    assert defined.any()
    assert_allclose(
        at(derivative(expression, "x"), 0)[defined], expected[defined], rtol=1e-6, atol=1e-8
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u_t = nuu * u_xx", r"Character 7 .*>>>nuu.*Did you mean 'nu'"),
        ("Sine(x)", "no function 'Sine'. Did you mean 'sin"),
        ("nu(x + 1)^2", r"write nu \* "),
        ("sin x", "is a function"),
        ("(x + 1", "bracket is missing"),
        ("1 000", "Character 3"),
        ("__import__('os').system('true')", "syntax error"),
        ("[x for x in y]", "syntax error"),
        ("lambda: 1", "syntax error"),
        ("D[u, nu]", "differentiates by x, y, t"),
        ("u_xxxxx", "order 4"),
        ("D[u_xxx, {y, 2}]", "order 4"),
        ("D[u, {x, 1e9}]", "order 4"),
        ("nu_x", "not declared"),
        ("sin(x, y)", "takes 1 argument"),
        ("1e999", "too large"),
        ("(" * 51 + "x" + ")" * 51, "nest 50 deep"),
        ("x+" * 3000 + "x", "5,000 characters"),
    ],
    ids=lambda each: each[:20],
)
def test_faults_are_pointed_at(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


def test_long_chains_need_no_recursion(monkeypatch):
    assert_allclose(value("+".join(["x"] * 2400)), 720)
    assert value("-" * 4000 + "x") == 0.3
    monkeypatch.setattr(tree, "MOST_NODES", 5000)
    with pytest.raises(InputError, match="parts"):
        expanded(parsed(f"D[{'*'.join(f'tan({i}x)' for i in range(400))}, {{x, 4}}]"))


def branches(children):
    def applied(name):
        return st.tuples(*[children] * OPERATIONS[name].arity).map(lambda args: node(name, *args))

    return st.sampled_from(sorted(OPERATIONS)).flatmap(applied)


leaves = st.sampled_from(list(NAMES.values())) | st.floats(0, 1e30).map(number)
trees = st.recursive(leaves, branches, max_leaves=12)


def show(root):
    """Text that parses to the same tree."""

    def text(each, args):
        if each.op == "number":
            return repr(each.value) if each.value >= 0 else f"({each.value!r})"
        if each.op == "symbol":
            return "_".join([each.value.name, "".join(each.value.orders)]).rstrip("_")
        if each.op == "D":
            return f"D[{args[0]}, {each.value}]"
        if each.op in ("negative", "not"):
            return f"({'-' if each.op == 'negative' else 'not '}{args[0]})"
        if each.op in ("and", "or") or not each.op[0].isalpha():
            return f"({f' {each.op} '.join(args)})"
        return f"{each.op}({', '.join(args)})"

    return tree.fold(root, text)


@given(trees, st.sampled_from(["", "x", "tx"]))
def test_print_then_parse(root, by):
    for coordinate in by:
        root = node("D", root, value=coordinate)
    assert parsed(show(root)) is root
    assert tree.from_json(tree.to_json([root])) == [root]


PIECES = [
    *"xyun_()[]{},|+-*/^=<>!.' 12e\\",
    "D[",
    "Sin(",
    "If(",
    "u_xx",
    "and",
    "not",
    "{x, 2}",
    "Pi",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=12))
def test_any_text_gives_a_value_or_the_parsers_own_error(text):
    try:
        root = expanded(parsed(text))
    except InputError as error:
        assert "Character" in str(error)
    else:
        assert np.ndim(evaluate([root], lambda _: 0.5)[0]) == 0
