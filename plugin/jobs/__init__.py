"""One module per tool, holding one function of the same name. All three front ends call these."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .common.tool import Tool


@cache
def tool_names() -> tuple[str, ...]:
    return tuple(found.name for found in iter_modules(__path__) if not found.ispkg)


def load_tool(name: str) -> "Tool":
    return getattr(import_module(f".{name}", __name__), name)
