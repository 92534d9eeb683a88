"""Following the code in a TorchScript file to see which operators it applies.

The code has Python's syntax. It is parsed and never executed: a name in it can only stand for one
of its own functions or for an entry in the tables of `operators`.
"""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from trueup.logs.readers.torch_file import ScriptObject
from trueup.policy.runtimes.pytorch import operators
from trueup.policy.runtimes.pytorch.tensors import Graph, SizeError, Tensor, UntranslatableError

_NUMBERS = {"inf": math.inf, "nan": math.nan}
_CASTS: dict[str, Callable[[Any], Any]] = {"int": int, "float": float, "bool": bool}
_OPERATORS = ("torch", "ops.prim", "ops.aten")
_NO_GRAD = "__torch__.torch.autograd.grad_mode."
_MAX_DEPTH = 40

Scope = dict[str, Any]


class Attributes(Protocol):
    """The data of a file, as one tick sees it."""

    def get(self, owner: ScriptObject, name: str) -> Any: ...
    def set(self, owner: ScriptObject, name: str, value: Any) -> None: ...
    def constant(self, number: int) -> Any: ...


class Code:
    """The classes and functions of a file. `read` returns the text of one of its modules."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._modules: dict[str, dict[str, ast.stmt]] = {}
        self._classes: dict[str, dict[str, ast.stmt]] = {}

    def definition(self, name: str) -> ast.stmt:
        """Find a class or a function by its dotted name."""
        module, _, last = name.rpartition(".")
        if module not in self._modules:
            self._modules[module] = _by_name(ast.parse(self._read(module)).body)
        return self._modules[module][last]

    def member(self, owner: ScriptObject, name: str) -> ast.stmt | None:
        """Find a method, or the declaration of an attribute."""
        if owner.class_name not in self._classes:
            body = getattr(self.definition(owner.class_name), "body", [])
            self._classes[owner.class_name] = _by_name(body)
        return self._classes[owner.class_name].get(name)


@dataclass(frozen=True)
class _Name:
    """A dotted name, such as that of an operator."""

    text: str


@dataclass(frozen=True)
class _Method:
    owner: ScriptObject
    definition: ast.FunctionDef


class Reader:
    """Adds what the code of a file computes to a graph."""

    def __init__(self, code: Code, attributes: Attributes, graph: Graph) -> None:
        self._code, self._attributes, self._graph = code, attributes, graph
        self._depth = 0
        self._difference = 0
        """The difference of the last two sizes compared, which explains an error that follows."""

    def call(self, function: ast.FunctionDef, arguments: list[Any], options: Scope) -> Any:
        """Return what a function returns. A method's first argument is its object."""
        names, defaults = [each.arg for each in function.args.args], function.args.defaults
        self._graph.budget.step(len(names))
        scope = dict(zip(names, arguments, strict=False)) | options
        for name, default in zip(names[::-1], defaults[::-1], strict=False):
            if name not in scope:
                scope[name] = self._value(default, {})
        if self._depth > _MAX_DEPTH:
            raise UntranslatableError(f"nests calls deeper than the limit of {_MAX_DEPTH}")
        *body, last = function.body
        self._depth += 1
        self._block(body if isinstance(last, ast.Return) else function.body, scope)
        has_result = isinstance(last, ast.Return) and last.value is not None
        result = self._value(getattr(last, "value"), scope) if has_result else None  # noqa: B009
        self._depth -= 1
        return result

    def _block(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            self._graph.budget.step()
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self._value(value, scope), scope)
                case ast.Expr(value):
                    self._value(value, scope)
                case ast.If(test, body, otherwise):
                    self._block(body if self._holds(test, scope) else otherwise, scope)
                case ast.While(test, body, []):
                    while self._holds(test, scope):
                        self._block(body, scope)
                case ast.For(target, ast.Call(ast.Name("range"), [count]), body, []):
                    for index in range(self._value(count, scope)):
                        self._assign(target, index, scope)
                        self._block(body, scope)
                case ast.With([item], body) if self._is_no_grad(item.context_expr, scope):
                    self._block(body, scope)
                case ast.Pass():
                    pass
                case _:
                    raise _unknown(statement)

    def _is_no_grad(self, node: ast.expr, scope: Scope) -> bool:
        return isinstance(name := self._value(node, scope), _Name) and _NO_GRAD in name.text

    def _holds(self, test: ast.expr, scope: Scope) -> bool:
        return bool(_number(self._value(test, scope), "a condition"))

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        self._graph.budget.step()
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(targets) if isinstance(value, list | tuple):
                for each, item in zip(targets, value, strict=True):
                    self._assign(each, item, scope)
            case ast.Attribute(of, name) if isinstance(o := self._value(of, scope), ScriptObject):
                self._attributes.set(o, name, value)
            case ast.Attribute(of) if self._is_no_grad(of, scope):
                pass
            case _:
                raise _unknown(target)

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        self._graph.budget.step()
        match node:
            case ast.Constant(int() | float() | str() | None as value):
                return operators.bounded(value)
            case ast.Name(name):
                return scope[name] if name in scope else _NUMBERS.get(name, _Name(name))
            case ast.List(items):
                return [self._value(each, scope) for each in items]
            case ast.Tuple(items):
                return tuple(self._value(each, scope) for each in items)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {_key(self._value(k, scope)): self._value(x, scope) for k, x in pairs if k}
            case ast.UnaryOp(ast.USub(), operand):
                return self._operator("neg", [self._value(operand, scope)], {})
            case ast.BoolOp(ast.And(), tests):
                return all(self._holds(each, scope) for each in tests)
            case ast.BoolOp(ast.Or(), tests):
                return any(self._holds(each, scope) for each in tests)
            case ast.IfExp(test, first, second):
                return self._value(first if self._holds(test, scope) else second, scope)
            case ast.Attribute(owner, name):
                return self._attribute(self._value(owner, scope), name)
            case ast.Subscript(owner, key):
                if isinstance(items := self._value(owner, scope), list | tuple | dict):
                    return items[_key(self._value(key, scope))]
            case ast.Call(ast.Name("annotate" | "unchecked_cast"), [kind, inner]):
                value = self._value(inner, scope)
                is_number = isinstance(kind, ast.Name) and kind.id in _CASTS
                return _number(value, "a number") if is_number else value
            case ast.Call(ast.Name("uninitialized" | "print")):
                return None
            case ast.Call(function, given, keywords):
                arguments = [self._value(each, scope) for each in given]
                options = {str(each.arg): self._value(each.value, scope) for each in keywords}
                return self._called(self._value(function, scope), arguments, options)
        raise _unknown(node)

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, _Name):
            if owner.text == "CONSTANTS":
                return self._attributes.constant(int(name.removeprefix("c")))
            return _Name(f"{owner.text}.{name}"[:1000])
        if not isinstance(owner, ScriptObject):
            raise UntranslatableError(f"reads `{name:.60}` of something that is not a module")
        match self._code.member(owner, name):
            case ast.FunctionDef() as method:
                return _Method(owner, method)
            case ast.AnnAssign(value=ast.expr() as fixed):
                return self._value(fixed, {})
        return self._attributes.get(owner, name)

    def _called(self, function: Any, arguments: list[Any], options: Scope) -> Any:
        if isinstance(function, _Method):
            return self.call(function.definition, [function.owner, *arguments], options)
        if not isinstance(function, _Name):
            raise UntranslatableError("calls something that is not a function")
        name = function.text
        space, _, last = name.rpartition(".")
        if name == "getattr" and isinstance(arguments[1], str):
            return self._attribute(*arguments)
        if name in _CASTS:
            return _CASTS[name](_number(arguments[0], "a condition or a number"))
        if name == "ops.prim.RaiseException":
            message = arguments[0] if isinstance(arguments[0], str) else ""
            raise SizeError(f"it raises the error {message!r:.120}", self._difference)
        if space in _OPERATORS:
            return self._operator(last, arguments, options)
        if name.startswith(_NO_GRAD):
            return function
        if name.startswith("__torch__.") and last != "__new__":
            if isinstance(definition := self._code.definition(name), ast.FunctionDef):
                return self.call(definition, arguments, options)
            return tuple(arguments)  # The only class that is called in this way is a NamedTuple.
        raise UntranslatableError(f"calls `{name:.80}`, which trueup does not know")

    def _operator(self, name: str, arguments: list[Any], options: Scope) -> Any:
        if name in ("eq", "ne") and [type(each) for each in arguments] == [int, int]:
            self._difference = arguments[0] - arguments[1]
        return operators.call(self._graph, name, arguments, options)


def _number(value: Any, use: str) -> Any:
    number = value.known(use).item() if isinstance(value, Tensor) else value
    if not isinstance(number, int | float):
        raise UntranslatableError(f"uses something other than a number as {use}")
    return number


def _key(value: Any) -> Any:
    if not isinstance(value, int | str):
        raise UntranslatableError("has a key that is neither a number nor text")
    return value


def _by_name(statements: list[ast.stmt]) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for each in statements:
        match each:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
                found[name] = each
            case ast.Assign([ast.Name(name)]):
                found[name] = each
    return found


def _unknown(node: ast.AST) -> UntranslatableError:
    return UntranslatableError(f"has code that trueup does not know, {ast.unparse(node)!r:.80}")
