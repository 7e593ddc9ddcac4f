"""YAML 1.2 or JSON into a checked document, with errors that name the line and the field."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from app.errors import InputError, Problem

MAX_CHARACTERS = 250_000
MAX_VALUES = 50_000
"""Counted with aliases written out."""
MAX_DEPTH = 20
MAX_PROBLEMS = 20

_Document = TypeVar("_Document")
_Model = TypeVar("_Model", bound=BaseModel)

_CAUSES = {
    "missing": "this is required",
    "extra_forbidden": "unknown key",
    "model_type": "expected keys with values",
    "model_attributes_type": "expected keys with values",
    "dict_type": "expected keys with values",
    "tuple_type": "expected a list",
}
_SLIPS = {
    "found character '\\t'": "indent with spaces, not tabs",
    "mapping values are not allowed": "check the indentation, and put text that has a colon in quotes",
    "could not find expected ':'": "a key needs a colon and then a space",
}


def _text(_: SafeConstructor, node: Node) -> str:
    """JSON writes a character beyond 16 bits as two escapes, which the YAML parser leaves apart."""
    return str.encode(node.value, "utf-16", "surrogatepass").decode("utf-16")


# YAML 1.2 has no dates, so a title or a level that looks like one stays text.
_CONSTRUCTORS = SafeConstructor.yaml_constructors | {f"tag:yaml.org,2002:{tag}": _text for tag in ("str", "timestamp")}


def read(text: str, parse: Callable[[Any], _Document]) -> _Document:
    """Load the text and parse it, adding its line to each problem."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a document has at most {MAX_CHARACTERS:,} characters")
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    yaml.constructor.yaml_constructors = _CONSTRUCTORS
    try:
        root = yaml.compose(text)
        if root is None:
            raise InputError("the document is empty")
        lines = _lines(root)
        raw = yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        raise InputError(_syntax_problem(error)) from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError, LookupError, OverflowError, AssertionError) as error:
        # The parser raises all of these for a bad directive, escape or tagged value.
        raise InputError(f"not YAML or JSON: {str(error).partition(chr(10))[0]:.200}") from None
    except RecursionError:
        raise InputError(f"a document nests at most {MAX_DEPTH} deep") from None
    try:
        return parse(raw)
    except InputError as error:
        raise InputError(*(replace(each, line=_line(lines, each.field)) for each in error.problems)) from None


def validate(model: type[_Model], raw: Any) -> _Model:
    try:
        return model.model_validate(raw)
    except ValidationError as error:
        found = error.errors()
        # A list whose only item is at fault is also reported as too short.
        parents = {each["loc"][:length] for each in found for length in range(len(each["loc"]))}
        problems = (_problem(each, raw) for each in found if each["loc"] not in parents)
        raise InputError(*list(dict.fromkeys(problems))[:MAX_PROBLEMS]) from None


def within(field: str, problems: Iterator[Problem]) -> Iterator[Problem]:
    """The problems of a part, with their fields named from the top of the document."""
    return (replace(each, field=f"{field}.{each.field}" if each.field else field) for each in problems)


def _syntax_problem(error: MarkedYAMLError) -> Problem:
    """An unclosed bracket or quote is only noticed further on, so say also where it began."""
    line, began = error.problem_mark.line + 1, error.context_mark
    since = f" from line {began.line + 1}" if began and began.line + 1 != line else ""
    cause = f"{error.context}{since}: {error.problem}" if error.context else str(error.problem)
    return Problem("; ".join([cause, *(hint for sign, hint in _SLIPS.items() if sign in cause)]), line=line)


def _lines(root: Node) -> dict[str, int]:
    lines: dict[str, int] = {}
    queue: list[tuple[str, Node, int]] = [("", root, 0)]
    for path, node, depth in queue:
        line = node.start_mark.line + 1
        lines.setdefault(path, line)
        if len(queue) > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(Problem(f"a document has at most {MAX_VALUES:,} values, {MAX_DEPTH} deep", line=line))
        if isinstance(node, SequenceNode):
            queue += [(f"{path}[{index}]", item, depth + 1) for index, item in enumerate(node.value)]
        elif isinstance(node, MappingNode):
            keys = set()
            for key, value in node.value:
                if not isinstance(key.value, str):
                    raise InputError(Problem("a key must be plain text", path, key.start_mark.line + 1))
                field = f"{path}.{key.value}".lstrip(".")
                if key.value in keys:
                    raise InputError(Problem("this key is repeated", field, key.start_mark.line + 1))
                keys.add(key.value)
                lines[field] = key.start_mark.line + 1
                queue.append((field, value, depth + 1))
    return lines


def _line(lines: dict[str, int], field: str) -> int | None:
    while field and field not in lines:
        field = field[: max(field.rfind("."), field.rfind("["), 0)]
    return lines[field] if field else None


def _problem(error: ErrorDetails, raw: Any) -> Problem:
    field, kind, context = "", error["type"], error.get("ctx", {})
    for depth, step in enumerate(error["loc"], 1):
        # The location also holds the tags of unions, which are not in the document.
        if isinstance(raw, list) and isinstance(step, int):
            field, raw = f"{field}[{step}]", raw[step] if step < len(raw) else None
        elif isinstance(raw, dict) and step in raw:
            field, raw = f"{field}.{step}", raw[step]
        elif kind in ("missing", "extra_forbidden") and depth == len(error["loc"]):
            field = f"{field}.{step}"
    cause = _CAUSES.get(kind) or error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if kind.startswith("union_tag"):
        field += "." + context["discriminator"].strip("'")
        cause = f"expected one of {context['expected_tags']}" if "expected_tags" in context else _CAUSES["missing"]
    elif kind == "string_pattern_mismatch":
        name = "A-Za-z" in context["pattern"]
        cause = "use letters, digits and _, with no digit first" if name else "use one line, with no space at its ends"
    elif kind == "string_type" and isinstance(error["input"], bool):
        cause = "expected text; put true and false in quotes"
    return Problem(cause[0].lower() + cause[1:], field.lstrip("."))
