"""Parsing Python files, and finding the files that their imports name."""

import ast
import warnings
from collections.abc import Sequence
from pathlib import Path

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_text, real_path

MAX_BYTES = MEGABYTE


class SourceFiles:
    """The Python files that one config needs. `given` are those that the user has named."""

    def __init__(self, given: Sequence[Path]) -> None:
        self.given = [real_path(path) for path in given]
        self.used: dict[Path, ast.Module] = {}
        """The files that have been read, by their real paths."""

    def read(self, path: Path) -> ast.Module:
        """Return a file's syntax tree, and count the file as used."""
        if real_path(path) not in self.used:
            self.used[real_path(path)] = parse(path)
        return self.used[real_path(path)]

    def module(self, importer: Path, dotted: str, level: int) -> Path | None:
        """Find a module in the folders above `importer`, or `level` folders up if relative."""
        folders = real_path(importer).parents
        for folder in folders[level - 1 : level] if level else folders:
            stem = folder.joinpath(*dotted.split("."))
            for path in (Path(f"{stem}.py"), stem / "__init__.py"):
                if _is_file(path):
                    return path
        return None

    def given_module(self, name: str) -> Path | None:
        """Find a given file by its name, for files that have left their package."""
        return next((path for path in self.given if path.stem == name), None)

    def given_class(self, name: str) -> Path | None:
        """Find the given file that defines a class."""
        return next((path for path in self.given if name in class_names(parse(path))), None)


def parse(path: Path) -> ast.Module:
    """Parse a Python file of up to 1 MB."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(read_text(path, MAX_BYTES))
    except SyntaxError as error:
        raise TrueupError(f"{path}: line {error.lineno}: not valid Python: {error.msg}.") from error
    except (RecursionError, MemoryError, ValueError) as error:
        raise TrueupError(f"{path}: is nested too deeply to be a config.") from error


def class_names(tree: ast.Module) -> list[str]:
    """List the classes at the top level of a file."""
    return [node.name for node in tree.body if isinstance(node, ast.ClassDef)]


def function_names(tree: ast.Module | ast.ClassDef) -> list[str]:
    """List the functions at the top level of a file or class."""
    return [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]


def dotted_name(node: ast.AST) -> str | None:
    """Spell `a.b["c"]` as `a.b.c`, or return None for any other kind of expression."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str(name))):
            return (start := dotted_name(owner)) and f"{start}.{name}"
    return None


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long.
        return False
