"""Following a trainer's source statement by statement, to find what its variables stand for.

Forks of a trainer keep its file names and change its code, so the code is what must be read. A
variable that is set under a condition that is not constant becomes unknown.
"""

from __future__ import annotations

import ast
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import TrueupError
from trueup.files import real_path
from trueup.policy.importers.source import arithmetic, library
from trueup.policy.importers.source.files import SourceFiles, dotted_name
from trueup.policy.importers.source.values import (
    MAX_LENGTH,
    SYMBOLIC,
    Filled,
    Joined,
    Namespace,
    Signal,
    Unknown,
    numbers,
    spelled,
    unknown,
)

MAX_STEPS, MAX_SECONDS = 100_000, 5.0
_SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.MatMult: "@", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">"},
    **{ast.LtE: "<=", ast.GtE: ">=", ast.Is: "is", ast.IsNot: "is not"},
}
_LIBRARIES = {"numpy", "jax", "torch", "math", "mujoco", "isaacgym", "mjlab", "ml_collections"}
_MUTATORS = {"append", "extend", "insert", "pop", "remove", "reverse", "sort", "update"}
_MUTATORS |= {"clear", "fill", "setdefault"}
_ARRAYS = (Signal, Joined, Filled, np.ndarray)
UNREAD_BASE = "<unread base>"
"""The key under which a class holds the name of a base class that was not found."""

Recogniser = Callable[[str, list[Any], dict[str, Any]], Any]
"""From an unknown expression's text, operands and keywords to what it stands for, or None."""


@dataclass(eq=False)
class Scope:
    """The variables of a file, or of a class or a call within it."""

    path: Path
    names: dict[str, Any]
    outer: Scope | None = None
    inherited: Namespace = field(default_factory=Namespace)
    """What `super()` offers here."""
    results: list[Any] = field(default_factory=list)
    """The values of the `return` statements that may have been reached."""


@dataclass(frozen=True, eq=False)
class Function:
    """A function's definition, with the scope that it was defined in."""

    node: ast.FunctionDef
    scope: Scope

    def has(self, decorator: str) -> bool:
        return any(dotted_name(each) == decorator for each in self.node.decorator_list)


@dataclass(frozen=True)
class _Import:
    """An imported name, whose file is read only once the name is used."""

    importer: Path
    module: str
    level: int
    name: str | None


class Tracer:
    """A reader of Python files that works out constants, and keeps track of a robot's signals.

    Args:
        files: Where imports are looked up.
        fixed: Values by dotted name, such as `self.dof_pos`, which no assignment changes.
        recognise: Tells what an expression that is otherwise unknown stands for.
    """

    def __init__(
        self,
        files: SourceFiles,
        fixed: Mapping[str, Any] | None = None,
        recognise: Recogniser = lambda *_: None,
    ) -> None:
        self.files, self.fixed, self.recognise = files, dict(fixed or {}), recognise
        self.stores: dict[str, Any] = {}
        """The values that were assigned to parts of unknown objects, such as a model's gains."""
        self.instances: list[Namespace] = []
        """The objects that the code has made of its own classes."""
        self.unsure = False
        """Whether the present statement may not be reached."""
        self.control_loop: Callable[[Scope, Callable[[], Any]], None] | None = None
        """What follows the outer `while` of a script, from its scope and one pass of its body."""
        self._modules: dict[Path, Scope] = {}
        self._calls: list[Function] = []
        self._overwritten: dict[int, Any] = {}
        """What has been changed in place, by `id`. It is unknown under its other names."""
        self._steps, self._deadline = 0, time.thread_time() + MAX_SECONDS

    def module(self, path: Path, name: str = "module") -> Scope:
        """Return the top-level variables of a file. With the name `__main__` it is a script."""
        if (key := real_path(path)) not in self._modules:
            self._modules[key] = scope = Scope(path, {"__name__": name})
            body, unsure, self.unsure = self.files.read(path).body, self.unsure, False
            with self._limited(path):
                self._block([each for each in body if not _is_bare_call(each)], scope)
            self.unsure = unsure
        return self._modules[key]

    def lookup(self, scope: Scope, name: str) -> Any:
        """Return the value of a variable, and read its file if it is imported."""
        while name not in scope.names and scope.outer is not None:
            scope = scope.outer
        # legged_gym's files get NumPy from Isaac Gym, by a star import.
        value = scope.names.get(name, Unknown("numpy" if name == "np" else name))
        with self._limited(scope.path):
            return self._imported(value) if isinstance(value, _Import) else value

    def call(
        self, function: Any, arguments: Sequence[Any] = (), keywords: Mapping[str, Any] = {}
    ) -> Any:
        """Follow a function's body, and return its result. A method takes its object first."""
        if not isinstance(function, Function):
            return Unknown("a missing function")
        if function in self._calls:
            return Unknown(f"{function.node.name}()")
        spec, home = function.node.args, function.scope
        names = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        given = dict(zip(names, arguments, strict=False)) | dict(keywords)
        defaults = dict(zip(names[::-1], spec.defaults[::-1], strict=False))
        scope = Scope(home.path, given, home.outer or home, home.inherited)
        unsure = self.unsure
        self._calls.append(function)
        with self._limited(home.path):
            for name in (name for name in names if name not in given):
                given[name] = (
                    self._value(defaults[name], home) if name in defaults else Unknown(name)
                )
            ended = self._block(function.node.body, scope)
        self._calls.pop()
        self.unsure = unsure
        if len(scope.results) + (not ended) > 1:
            return Unknown(f"{function.node.name}()")
        return scope.results[0] if scope.results else None

    def call_method(self, instance: Namespace, name: str, *arguments: Any) -> Any:
        """Follow a method of an object."""
        return self.call(instance.get(name), [instance, *arguments])

    @contextmanager
    def _limited(self, path: Path) -> Iterator[None]:
        try:
            yield
        except RecursionError as error:
            raise TrueupError(f"{path}: is nested too deeply to be a config.") from error

    def _count(self, scope: Scope) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS or time.thread_time() > self._deadline:
            raise TrueupError(
                f"{scope.path}: reading it takes over the limit of {MAX_STEPS:,} steps or "
                f"{MAX_SECONDS:g} s. Check that it is the right file."
            )

    def _imported(self, entry: _Import) -> Any:
        full = ".".join(filter(None, (entry.module, entry.name)))
        if entry.name is None or (not entry.level and full.partition(".")[0] in _LIBRARIES):
            return Unknown(full)
        files = self.files
        if path := files.module(entry.importer, full, entry.level):
            return self.module(path)
        path = files.module(entry.importer, entry.module, entry.level)
        if path := path or files.given_class(entry.name):
            return self.lookup(self.module(path), entry.name)
        path = files.given_module(entry.name)
        return self.module(path) if path else Unknown(full)

    def _block(self, statements: Sequence[ast.stmt], scope: Scope) -> bool:
        """Follow some statements, and tell whether they certainly leave their function."""
        return any(self._statement(statement, scope) for statement in statements)

    def _perhaps(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        unsure, returns, self.unsure = self.unsure, len(scope.results), True
        self._block(statements, scope)
        self.unsure = unsure or len(scope.results) > returns

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        self._count(scope)
        match node:
            case ast.Assign(targets, value):
                result = self._value(value, scope)
                for target in targets:
                    # A reading that is computed from itself has been filtered or scaled.
                    if self._is_reading(target) and _mentions(value, dotted_name(target)):
                        self._change(target, result, scope)
                    else:
                        self._assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value, scope), scope)
            case ast.AugAssign(ast.Subscript(array, index), ast.Mult(), value) if isinstance(
                signal := self._value(array, scope), SYMBOLIC
            ):
                where, factor = self._index(index, scope), self._value(value, scope)
                self._change(array, arithmetic.scaled_in_part(signal, where, factor), scope)
            case ast.AugAssign(target, sign, value):
                self._change(target, self._value(ast.BinOp(target, sign, value), scope), scope)
            case ast.Expr(value):
                self._value(value, scope)
            case ast.Return(value):
                scope.results.append(value and self._value(value, scope))
                return True
            case ast.Raise():
                return True
            case ast.If(test, body, otherwise):
                if (truth := _truth(self._value(test, scope))) is not None:
                    return self._block(body if truth else otherwise, scope)
                self._perhaps(body, scope)
                self._perhaps(otherwise, scope)
            case ast.For():
                return self._loop(node, scope)
            case ast.While(body=body) if self.control_loop and scope.outer is None:
                follow, self.control_loop = self.control_loop, None
                follow(scope, lambda: self._block(body, scope))
            case ast.While(body=body):
                self._perhaps(body, scope)
            case ast.With(body=body):
                return self._block(body, scope)
            case ast.Try(body=body, orelse=otherwise, finalbody=last):
                return self._block([*body, *otherwise, *last], scope)
            case ast.Delete(targets):
                for part in (each for each in targets if isinstance(each, ast.Subscript)):
                    self._change(part.value, None, scope)
            case ast.Match(cases=cases):
                self._perhaps([each for case in cases for each in case.body], scope)
            case _:
                self._define(node, scope)
        return False

    def _loop(self, node: ast.For, scope: Scope) -> bool:
        members = self._value(node.iter, scope)
        jumps = any(isinstance(each, ast.Break | ast.Continue) for each in ast.walk(node))
        if jumps or not isinstance(members, list):
            self._assign(node.target, Unknown("a loop's variable"), scope)
            self._perhaps(node.body, scope)
            return False
        for member in members:
            self._assign(node.target, member, scope)
            if self._block(node.body, scope):
                return True
        return False

    def _define(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    scope.names[alias.asname or module] = _Import(scope.path, module, 0, None)
            case ast.ImportFrom(module, aliases, level):
                for alias in aliases:
                    entry = _Import(scope.path, module or "", level, alias.name)
                    scope.names[alias.asname or alias.name] = entry
            case ast.FunctionDef(name):
                scope.names[name] = Function(node, scope)
            case ast.ClassDef(name, bases):
                body = Scope(scope.path, {}, scope.outer or scope)
                lineage: frozenset[object] = frozenset([node])
                for base in bases[::-1]:
                    if isinstance(parent := self._value(base, scope), Namespace):
                        # Between bases with a common ancestor, the first does not always win.
                        rivals = dict(body.inherited) if lineage & parent.lineage else {}
                        for key, value in parent.items():
                            is_clear = rivals.get(key, value) is value
                            body.inherited[key] = value if is_clear else Unknown(key)
                        lineage |= parent.lineage
                    else:
                        body.inherited.setdefault(UNREAD_BASE, dotted_name(base))
                self._block(node.body, body)
                scope.names[name] = Namespace(body.inherited | body.names)
                scope.names[name].lineage = lineage

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if dotted_name(target) in self.fixed:
            return
        match target:
            case ast.Name(name):
                self._put(scope.names, name, value)
            case ast.Tuple(members) | ast.List(members):
                fits = isinstance(value, list) and len(value) == len(members)
                for at, member in enumerate(members):
                    part = value[at] if fits else unknown(f"{spelled(value)}[{at}]")
                    self._assign(member, part, scope)
            case ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str(name))):
                if isinstance(table := self._value(owner, scope), Namespace):
                    self._put(table, name, value)
                else:
                    self._put(self.stores, f"{spelled(table)}.{name}", value)
            case ast.Subscript(owner, index):
                array, where = self._value(owner, scope), self._index(index, scope)
                # This is how the code fills a fixed array with its readings.
                if dotted_name(owner) in self.fixed and numbers(value) is None:
                    return
                if isinstance(array, Unknown):
                    self._put(self.stores, f"{array.text}[{_spelled_index(where)}]", value)
                self._change(owner, arithmetic.stored(array, where, value), scope)

    def _is_reading(self, variable: ast.expr) -> bool:
        value = self.fixed.get(dotted_name(variable) or "")
        return isinstance(value, np.ndarray) or (
            isinstance(value, Signal) and value.term != "command"
        )

    def _change(self, variable: ast.expr, changed: Any, scope: Scope) -> None:
        """Give a variable the value that it has after a change in place, which may be unknown."""
        before = self._value(variable, scope)
        if isinstance(before, _ARRAYS) and changed is not before:
            self._overwritten[id(before)] = before
        if changed is not None:
            self._assign(variable, changed, scope)
        elif not isinstance(before, Unknown):
            self._assign(variable, Unknown(dotted_name(variable) or "an array"), scope)

    def _put(self, table: dict[str, Any], name: str, value: Any) -> None:
        table[name] = Unknown(name) if self.unsure and table.get(name) is not value else value

    def _index(self, node: ast.expr, scope: Scope) -> Any:
        if isinstance(node, ast.Tuple):
            return tuple(self._value(each, scope) for each in node.elts)
        return self._value(node, scope)

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        value = self._expression(node, scope)
        is_stale = id(value) in self._overwritten
        return Unknown(dotted_name(node) or "an array") if is_stale else value

    def _expression(self, node: ast.expr, scope: Scope) -> Any:
        self._count(scope)
        if (name := dotted_name(node)) in self.fixed:
            return self.fixed[name]
        match node:
            case ast.Constant(int(number)) if abs(number) > 2**53:
                return Unknown("a huge number")
            case ast.Constant(constant):
                return constant
            case ast.Name(variable):
                return self.lookup(scope, variable)
            case ast.Attribute(owner, key):
                return self._attribute(self._value(owner, scope), key, name or key)
            case ast.Subscript(owner, index):
                array, where = self._value(owner, scope), self._index(index, scope)
                if isinstance(array, Namespace) and isinstance(where, str):
                    return self._attribute(array, where, name or where)
                text = f"{spelled(array)}[{_spelled_index(where)}]"
                return self._known(arithmetic.selected(array, where), text, [array])
            case ast.Slice(start, stop, step):
                return slice(*(end and self._value(end, scope) for end in (start, stop, step)))
            case ast.List(members) | ast.Tuple(members):
                return [self._value(member, scope) for member in members]
            case ast.Dict(keys, members):
                names = [key and self._value(key, scope) for key in keys]
                if all(isinstance(each, str) for each in names):
                    values = (self._value(member, scope) for member in members)
                    return Namespace(zip(map(str, names), values, strict=True))
            case ast.JoinedStr(pieces):
                texts = [self._value(piece, scope) for piece in pieces]
                if all(isinstance(text, str) for text in texts):
                    return "".join(text[:MAX_LENGTH] for text in texts)[:MAX_LENGTH]
            case ast.FormattedValue(inner, -1, None):
                return self._value(inner, scope)
            case ast.Call():
                return self._call(node, scope)
            case _:
                return self._operation(node, scope)
        return Unknown(f"line {node.lineno}")

    def _operation(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.BinOp(first, operator, second) | ast.Compare(first, [operator], [second]):
                left, right = self._value(first, scope), self._value(second, scope)
                sign = _SIGNS.get(type(operator), "?")
                text = f"({spelled(left)} {sign} {spelled(right)})"
                return self._known(arithmetic.combine(sign, left, right), text, [left, right])
            case ast.UnaryOp(ast.USub() | ast.UAdd() as operator, operand):
                factor, value = 1 - 2 * isinstance(operator, ast.USub), self._value(operand, scope)
                text = f"({factor} * {spelled(value)})"
                return self._known(arithmetic.combine("*", factor, value), text, [value])
            case ast.UnaryOp(ast.Not(), operand):
                if (truth := _truth(self._value(operand, scope))) is not None:
                    return not truth
            case ast.BoolOp(operator, operands):
                for operand in operands:
                    value = self._value(operand, scope)
                    if operand is operands[-1] or _truth(value) == isinstance(operator, ast.Or):
                        return value
                    if _truth(value) is None:
                        break
            case ast.IfExp(test, body, otherwise):
                if (truth := _truth(condition := self._value(test, scope))) is not None:
                    return self._value(body if truth else otherwise, scope)
                choices = self._value(body, scope), self._value(otherwise, scope)
                return library.either(condition, *choices) or Unknown(f"line {node.lineno}")
        return Unknown(f"line {node.lineno}")

    def _attribute(self, owner: Any, key: str, name: str) -> Any:
        if isinstance(owner, Scope):
            return self.lookup(owner, key)
        if not isinstance(owner, Namespace):
            text = f"{spelled(owner)}.{key}"
            return self._known(library.constant(text), text, [owner])
        value = owner.get(key, Unknown(name))
        is_property = isinstance(value, Function) and value.has("property")
        return self.call(value, [owner]) if is_property else value

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        arguments = [self._value(each, scope) for each in node.args]
        keywords = {each.arg or "**": self._value(each.value, scope) for each in node.keywords}
        owner = None
        match node.func, arguments:
            case ast.Name("setattr"), [Namespace() as table, str(key), value]:
                return self._put(table, key, value)
            case ast.Attribute(ast.Call(ast.Name("super")), key), _:
                owner, callee = scope.names.get("self"), scope.inherited.get(key, Unknown(key))
            case ast.Attribute(variable, key), _ if dotted_name(node.func) not in self.fixed:
                owner = self._value(variable, scope)
                if (result := library.method(owner, key, arguments)) is not None:
                    return result
                # PyTorch marks the methods that work in place with an underscore.
                in_place = key.endswith("_") and not key.endswith("__")
                if in_place or (key in _MUTATORS and not isinstance(owner, Unknown | Scope)):
                    self._change(variable, None, scope)
                callee = self._attribute(owner, key, dotted_name(node.func) or key)
            case _:
                callee = self._value(node.func, scope)
        if isinstance(callee, Namespace):
            self.instances.append(instance := Namespace(callee))
            self.call(instance.get("__init__"), [instance, *arguments], keywords)
            return instance
        if isinstance(callee, Function):
            is_method = isinstance(owner, Namespace) and not callee.has("staticmethod")
            return self.call(callee, [owner] * is_method + arguments, keywords)
        listed = [*map(spelled, arguments), *(f"{k}={spelled(x)}" for k, x in keywords.items())]
        result = (
            None if "**" in keywords else library.function(spelled(callee), arguments, keywords)
        )
        return self._known(result, f"{spelled(callee)}({', '.join(listed)})", arguments, keywords)

    def _known(
        self, result: Any, text: str, operands: list[Any], keywords: dict[str, Any] | None = None
    ) -> Any:
        """Return a result, or else what the expression is recognised as, or else an Unknown."""
        if result is None:
            result = self.recognise(unknown(text).text, operands, keywords or {})
        return unknown(text) if result is None else result


def _is_bare_call(node: ast.stmt) -> bool:
    """Check for a statement such as `main()`, and not for one that changes a constant."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr=name) | ast.Name(name))):
            return name != "setattr" and name not in _MUTATORS
    return False


def _mentions(node: ast.expr, name: str | None) -> bool:
    return any(dotted_name(each) == name for each in ast.walk(node))


def _truth(value: Any) -> bool | None:
    is_constant = value is None or isinstance(value, int | float | str | list | np.bool_)
    return bool(value) if is_constant else None


def _spelled_index(index: Any) -> str:
    return ", ".join(map(spelled, index)) if isinstance(index, tuple) else spelled(index)
