"""The design document: its parts put together, checked, and described in plain words."""

from app.design.checks import parse_design, read_design
from app.design.description import describe
from app.design.document import Design

__all__ = ["Design", "describe", "parse_design", "read_design"]
