"""Expressions: arithmetic, comparisons and logic over named arrays. They are parsed, never passed to `eval`."""

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from app.stats.arrays import Bools
from app.stats.part import unknown

MAX_LENGTH = 1000
MAX_DEPTH = 50

Kind = Literal["number", "condition"] | tuple[str, ...]
"""What a name stands for: a number, a condition, or one of some labels."""

_ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_ORDER: dict[type, np.ufunc] = {ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    **_ORDER,
    ast.Eq: np.equal,
    ast.NotEq: lambda left, right: np.not_equal(left, right) & np.equal(left, left) & np.equal(right, right),
    ast.In: np.isin,
    ast.NotIn: lambda value, labels: ~np.isin(value, labels) & np.equal(value, value),
}
_PAIRS = ((ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.Eq, ast.NotEq), (ast.In, ast.NotIn))
_OPPOSITES: dict[type, type] = {one: other for pair in _PAIRS for one, other in (pair, pair[::-1])}
_FUNCTIONS = {"sqrt": np.sqrt, "log": np.log, "exp": np.exp, "abs": np.abs, "min": np.minimum, "max": np.maximum}
_ACROSS_ARMS: dict[str, tuple[np.ufunc, Kind, float | bool]] = {
    "highest": (np.maximum, "number", -np.inf),
    "lowest": (np.minimum, "number", np.inf),
    "sum": (np.add, "number", 0.0),
    "any": (np.logical_or, "condition", False),
    "all": (np.logical_and, "condition", True),
}


class Expression(str):
    """The text of an expression. `check` it once against the names on offer, then `evaluate` it on arrays."""

    @cached_property
    def tree(self) -> ast.expr:
        if len(self) > MAX_LENGTH:
            raise ValueError(f"an expression has at most {MAX_LENGTH} characters")
        if "#" in self or "\\" in self:
            raise ValueError("an expression cannot hold '#' or a backslash")
        try:
            tree = ast.parse(" ".join(self.splitlines()).strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise ValueError(f"cannot read {self[:80]!r} as an expression") from None
        level: list[ast.AST] = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise ValueError(f"an expression nests at most {MAX_DEPTH} deep")
        return tree

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the values that it uses."""
        called = {node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call)}
        used = (node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name) and node not in called)
        return tuple(dict.fromkeys(used))

    def thresholds(self) -> Iterator[tuple[str, float]]:
        """Each name that is compared with a number, and that number."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
                names = [side.id for side in sides if isinstance(side, ast.Name)]
                for constant in (each for side in sides for each in ast.walk(side)):
                    if isinstance(constant, ast.Constant) and isinstance(constant.value, int | float):
                        yield from ((name, float(constant.value)) for name in names)

    def check(self, vocabulary: Mapping[str, Kind], expected: Kind, *, across_arms: bool = False) -> None:
        """Raise ValueError unless it uses only these names, each as what it is, and gives the expected kind."""
        _Checker(vocabulary, across_arms).expect(self.tree, expected)

    def evaluate(self, values: Callable[[str], Any], arms: Bools | None = None) -> Any:
        """Its value. `arms` marks, on the last axis, the arms that `highest`, `all` and the like range over."""
        with np.errstate(all="ignore"):
            return _evaluate(self.tree, values, arms)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        written = core_schema.plain_serializer_function_ser_schema(_write)
        return core_schema.no_info_plain_validator_function(_read, serialization=written)

    @classmethod
    def __get_pydantic_json_schema__(cls, _: Any, __: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"type": ["string", "number"], "maxLength": MAX_LENGTH}


def _read(source: object) -> Expression:
    if isinstance(source, bool) or not isinstance(source, str | int | float):
        raise ValueError("expected an expression or a number")
    expression = Expression(source)
    _ = expression.tree
    return expression


def _write(expression: Expression) -> str | float:
    tree = expression.tree
    return tree.value if isinstance(tree, ast.Constant) and isinstance(tree.value, int | float) else str(expression)


class _Checker:
    def __init__(self, vocabulary: Mapping[str, Kind], across_arms: bool) -> None:
        self.vocabulary = vocabulary
        self.functions = [*_FUNCTIONS, *(_ACROSS_ARMS if across_arms else ())]

    def expect(self, node: ast.expr, expected: Kind) -> Kind:
        if isinstance(expected, tuple) and isinstance(node, ast.Constant):
            if not isinstance(node.value, str):
                raise ValueError(f"write the label {node.value!r} in quotes")
            if node.value not in expected:
                raise ValueError(unknown("label", node.value, expected))
        elif self.kind(node) != expected:
            wanted = "a label of the same kind" if isinstance(expected, tuple) else f"a {expected}"
            raise ValueError(f"`{ast.unparse(node)}` is not {wanted}")
        return expected

    def kind(self, node: ast.expr) -> Kind:
        match node:
            case ast.Constant(bool()):
                return "condition"
            case ast.Constant(int() | float() as number) if number < 1e300:
                return "number"
            case ast.Name(name):
                if name not in self.vocabulary:
                    raise ValueError(unknown("name", name, list(self.vocabulary)))
                return self.vocabulary[name]
            case ast.UnaryOp(ast.Not(), operand):
                return self.expect(operand, "condition")
            case ast.UnaryOp(ast.USub(), operand):
                return self.expect(operand, "number")
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return self.expect(right, self.expect(left, "number"))
            case ast.BinOp(_, ast.BitXor(), _):
                raise ValueError("write a power with **, not ^")
            case ast.BoolOp(_, operands):
                for operand in operands:
                    self.expect(operand, "condition")
                return "condition"
            case ast.IfExp(test, body, otherwise):
                self.expect(test, "condition")
                return self.expect(otherwise, self.kind(body))
            case ast.Compare(left, operators, others):
                for first, comparison, second in zip([left, *others], operators, others, strict=False):
                    self.compare(first, comparison, second)
                return "condition"
            case ast.Call(ast.Name(name), arguments, []):
                return self.call(name, arguments)
        raise ValueError(f"`{ast.unparse(node)}` is not allowed here")

    def compare(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> None:
        if type(operator) in _ORDER:
            self.expect(right, self.expect(left, "number"))
        elif isinstance(operator, ast.Eq | ast.NotEq):
            left, right = (right, left) if isinstance(left, ast.Constant) else (left, right)
            self.expect(right, self.kind(left))
        elif isinstance(operator, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple) and right.elts:
            for item in right.elts:
                if not isinstance(item, ast.Constant):
                    raise ValueError("a list holds only numbers or quoted labels")
                self.expect(item, self.kind(left))
        else:
            raise ValueError("compare with <, <=, >, >=, ==, !=, or `in` and a list")

    def call(self, name: str, arguments: list[ast.expr]) -> Kind:
        if name not in self.functions:
            raise ValueError(unknown("function", name, self.functions))
        count, kind = (_FUNCTIONS[name].nin, "number") if name in _FUNCTIONS else (1, _ACROSS_ARMS[name][1])
        if len(arguments) != count:
            raise ValueError(f"{name} takes {count} argument{'s' * (count > 1)}")
        for argument in arguments:
            self.expect(argument, kind)
        return kind


def _evaluate(node: ast.expr, values: Callable[[str], Any], arms: Bools | None) -> Any:
    def of(child: ast.expr) -> Any:
        return _evaluate(child, values, arms)

    match node:
        case ast.Constant(value):
            return float(value) if type(value) is int else value
        case ast.Name(name):
            return values(name)
        case ast.List(items) | ast.Tuple(items):
            return [of(item) for item in items]
        case ast.UnaryOp(ast.Not(), operand):
            return _refuted(operand, values, arms)
        case ast.UnaryOp(_, operand):
            return np.negative(of(operand))
        case ast.BinOp(left, operator, right):
            return _ARITHMETIC[type(operator)](of(left), of(right), dtype=float)
        case ast.BoolOp(join, operands):
            return reduce(np.logical_and if isinstance(join, ast.And) else np.logical_or, map(of, operands))
        case ast.IfExp(test, body, otherwise):
            return np.where(of(test), of(body), of(otherwise))
        case ast.Compare(left, operators, others):
            sides = [of(side) for side in (left, *others)]
            steps = (_COMPARISONS[type(each)](*sides[at : at + 2]) for at, each in enumerate(operators))
            return reduce(np.logical_and, steps)
        case ast.Call(ast.Name(name), [argument]) if name in _ACROSS_ARMS and arms is not None:
            combine, _, neutral = _ACROSS_ARMS[name]
            return combine.reduce(np.where(arms, of(argument), neutral), axis=-1, keepdims=True)
        case ast.Call(ast.Name(name), arguments):
            return _FUNCTIONS[name](*map(of, arguments))
    raise AssertionError(f"unchecked expression: {ast.unparse(node)}")


def _refuted(node: ast.expr, values: Callable[[str], Any], arms: Bools | None) -> Any:
    """Where a condition is known to be false. A comparison with an undefined number, such as 0 / 0, is neither."""

    def against(child: ast.expr) -> Any:
        return _refuted(child, values, arms)

    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return _evaluate(operand, values, arms)
        case ast.BoolOp(join, operands):
            return reduce(np.logical_or if isinstance(join, ast.And) else np.logical_and, map(against, operands))
        case ast.IfExp(test, body, otherwise):
            return np.where(_evaluate(test, values, arms), against(body), against(otherwise))
        case ast.Compare(left, operators, others):
            sides = [_evaluate(side, values, arms) for side in (left, *others)]
            steps = (_COMPARISONS[_OPPOSITES[type(each)]](*sides[at : at + 2]) for at, each in enumerate(operators))
            return reduce(np.logical_or, steps)
        case ast.Call(ast.Name(name), [argument]) if arms is not None:
            combine, _, neutral = _ACROSS_ARMS["any" if name == "all" else "all"]
            return combine.reduce(np.where(arms, against(argument), neutral), axis=-1, keepdims=True)
    return np.logical_not(_evaluate(node, values, arms))
