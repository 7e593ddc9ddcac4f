"""Designs and scenarios as text to edit, and the examples to start from."""

import re
from collections.abc import Callable
from difflib import unified_diff
from functools import cache
from importlib.resources import files
from io import StringIO
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from app.conduct.errors import NotFoundError
from app.design import Design, parse_design
from app.design.rules import Rule
from app.errors import InputError, inside

Document = TypeVar("Document")
ONE_LINE = 90
_TITLE = re.compile(r"^title:(.*)", re.MULTILINE)


@cache
def examples() -> dict[str, str]:
    """By name, each one's title."""
    found = {each.name: each / "design.yaml" for each in files("examples").iterdir() if each.is_dir()}
    texts = {name: file.read_text("utf-8") for name, file in sorted(found.items()) if file.is_file()}
    # Only the title's line is parsed, which is many times faster than each whole design.
    lines = (f"{name}:{_TITLE.findall(text)[0]}" for name, text in texts.items())
    return dict(YAML(typ="safe").load("\n".join(lines)))


def example(name: str, part: str) -> str:
    if name not in examples():
        raise NotFoundError("There is no such example.")
    return files("examples").joinpath(name).joinpath(f"{part}.yaml").read_text("utf-8")


def parsed(field: str, text: str, read: Callable[[str], Document]) -> Document:
    with inside(field):
        return read(text)


def design_text(design: Design) -> str:
    """Without its defaults, wherever that leaves the design as it is."""
    brief = _without_defaults(design, design.document)
    # The policy's own rules follow its settings. Written out, they would stay behind when those are edited.
    implied = [Rule.model_validate(each) for each in getattr(design.allocation, "rules", ())]
    if own := [text for rule, text in zip(design.rules, brief.pop("rules", ()), strict=True) if rule not in implied]:
        brief["rules"] = own
    try:
        return as_text(brief if parse_design(brief).hash == design.hash else design.document)
    except InputError:
        return as_text(design.document)


def as_text(document: dict[str, Any]) -> str:
    yaml, text = YAML(), StringIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump({name: _styled(value, 0) for name, value in document.items()}, text)
    return text.getvalue()


def changes(old: Design, new: Design) -> list[str]:
    """The lines that differ, each after + or -, among a few that do not."""
    lines = unified_diff(design_text(old).splitlines(), design_text(new).splitlines(), n=2, lineterm="")
    return [" …" if line.startswith("@@") else line for line in list(lines)[3:]]


def blank_scenarios(design: Design) -> str:
    """A start, whose true values are left for the statistician to give."""
    truth = {name: dict.fromkeys(design.layout.arms, "?") for name in design.analysed_endpoints}
    return as_text({"accrual": {"per_day": 1}, "scenarios": {"no_effect": {"truth": truth}}})


def _without_defaults(part: Any, written: Any) -> Any:
    """Pydantic's own `exclude_defaults` compares parts with ==, which fails on the arrays that they cache."""
    if isinstance(part, BaseModel) and isinstance(written, dict):
        optional = {name: each for name, each in type(part).model_fields.items() if not each.is_required()}
        defaults = {
            name: to_jsonable_python(each.default, exclude_none=True, fallback=str) for name, each in optional.items()
        }
        changed = {name: each for name, each in written.items() if each != defaults.get(name)}
        return {name: _without_defaults(getattr(part, name, None), each) for name, each in changed.items()}
    if isinstance(part, dict) and isinstance(written, dict):
        return {name: _without_defaults(part.get(name), each) for name, each in written.items()}
    if isinstance(part, tuple) and isinstance(written, list):
        return list(map(_without_defaults, part, written))
    return written


def _styled(value: Any, depth: int) -> Any:
    """What is short stands on one line."""
    if isinstance(value, dict):
        first = [name for name in ("kind", "type") if str(value.get(name, "")).isidentifier()]
        names = [*first, *value]
        styled: Any = CommentedMap({name: _styled(value[name], depth + 1) for name in names})
    elif isinstance(value, list):
        styled = CommentedSeq(_styled(each, depth + 1) for each in value)
    else:
        return value
    if depth and len(repr(value)) <= ONE_LINE:
        styled.fa.set_flow_style()
    return styled
