"""Check an export against the source in Isaac Lab's wheel. Nothing of Isaac Lab is run.

    python check_isaaclab.py WHEEL EXPORT...

Each imported name must be defined. Each config must be given only fields that its class has, and
all that are required. Each term must be given the parameters that its function takes. The last
line of output is a JSON object: how many `uses` were checked, and the `faults`.
"""

import ast
import json
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

Definition = ast.ClassDef | ast.FunctionDef


class Source:
    def __init__(self, wheel: Path) -> None:
        self.packages: dict[str, dict[str, Definition]] = {}
        with zipfile.ZipFile(wheel) as archive:
            for file in archive.namelist():
                path = file.partition("source/isaaclab/isaaclab/")[2]
                if path.endswith(".py"):
                    names = self.packages.setdefault(f"isaaclab.{path.split('/')[0]}", {})
                    names |= definitions(ast.parse(archive.read(file)))
        self.names = nested({k: x for names in self.packages.values() for k, x in names.items()})

    def fields(self, kind: ast.ClassDef) -> dict[str, bool]:
        """By name: whether the field is required."""
        fields: dict[str, bool] = {}
        for base in reversed(kind.bases):
            name = ast.unparse(base)
            parent = self.names.get(name) or self.names.get(name.split(".")[-1])
            if isinstance(parent, ast.ClassDef):
                fields |= self.fields(parent)
        for line in kind.body:
            if isinstance(line, ast.AnnAssign) and line.value:
                fields[ast.unparse(line.target)] = ast.unparse(line.value) == "MISSING"
            elif isinstance(line, ast.Assign):
                fields[ast.unparse(line.targets[0])] = False
        return fields


def definitions(tree: ast.Module | ast.ClassDef) -> dict[str, Definition]:
    return {node.name: node for node in tree.body if isinstance(node, Definition)}


def nested(names: dict[str, Definition]) -> dict[str, Definition]:
    """With what each class defines, under a dotted name."""
    classes = {name: x for name, x in names.items() if isinstance(x, ast.ClassDef)}
    return names | {
        f"{name}.{k}": x for name in classes for k, x in definitions(classes[name]).items()
    }


def parameters(term: Definition, given: int) -> dict[str, bool]:
    """By name: whether it is required. The first `given` are passed by the manager."""
    if isinstance(term, ast.ClassDef):
        return parameters(definitions(term)["__call__"], given + 1)
    names, optional = [each.arg for each in term.args.args], len(term.args.defaults)
    return {name: at < len(names) - optional for at, name in enumerate(names) if at >= given}


def compare(where: str, given: set[str], known: dict[str, bool]) -> str:
    wrong = given - known.keys() | {name for name in known if known[name]} - given
    return f"{where}: {sorted(wrong)}" if wrong else ""


def faults(source: Source, module: ast.Module) -> Iterator[str]:
    """One for each use; it is empty if the use is right."""
    known = {f"mdp.{k}": x for k, x in source.packages["isaaclab.envs"].items()}
    for line in module.body:
        if isinstance(line, ast.ImportFrom) and (line.module or "").startswith("isaaclab."):
            package = source.packages[".".join((line.module or "").split(".")[:2])]
            for name in {alias.name for alias in line.names} - {"mdp"}:
                yield "" if name in package else f"{line.module} has no {name}"
                known |= {name: package[name]} if name in package else {}
    known = nested(known)
    for node in ast.walk(module):
        if not isinstance(node, ast.Call) or not (name := ast.unparse(node.func))[:1].isalpha():
            continue
        keywords = {each.arg or "": each.value for each in node.keywords}
        if isinstance(kind := known.get(name), ast.ClassDef):
            fields = source.fields(kind)
            yield compare(name, {*keywords, *list(fields)[: len(node.args)]}, fields)
        elif name.startswith("mdp."):
            yield f"no {name}"
        if "func" in keywords:
            function = ast.unparse(keywords["func"])
            term = (known | definitions(module)).get(function)
            given = {ast.literal_eval(key) for key in getattr(keywords.get("params"), "keys", [])}
            passed = 2 if name == "EventTermCfg" else 1
            yield compare(function, given, parameters(term, passed)) if term else f"no {function}"


if __name__ == "__main__":
    wheel, *exports = map(Path, sys.argv[1:])
    isaaclab = Source(wheel)
    modules = [ast.parse((export / "isaaclab_cfg.py").read_bytes()) for export in exports]
    uses = [fault for module in modules for fault in faults(isaaclab, module)]
    print(json.dumps({"uses": len(uses), "faults": sorted(set(uses) - {""})}))
