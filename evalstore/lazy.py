"""Lets a package import each of its modules on first use."""

from collections.abc import Callable, Collection
from importlib import import_module
from types import ModuleType


def importer(package: str, modules: Collection[str]) -> Callable[[str], ModuleType]:
    """A `__getattr__` for the package, which imports any of those modules when it is named."""

    def import_named(name: str) -> ModuleType:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return import_named
