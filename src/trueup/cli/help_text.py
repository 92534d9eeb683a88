"""The layout of --help, which uses the manual's placeholders instead of Python's type names."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class Command(TyperCommand):
    """A command whose help lists its arguments and then its options, with their defaults."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_placeholder(each) for each in self.params if _is_argument(each)), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, arguments in (("Arguments", True), ("Options", False)):
            rows = [_row(each) for each in self.params if _is_argument(each) == arguments]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=24)


class Group(TyperGroup):
    """A group whose help lists the commands under section headings."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            summary = " ".join((command.help or "").split("\n\n")[0].split())
            sections.setdefault(vars(command)["rich_help_panel"], []).append(
                (name.ljust(9), summary)
            )
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _placeholder(parameter: Any) -> str:
    name = parameter.metavar or parameter.name.upper()
    optional = _is_argument(parameter) and not parameter.required and not name.startswith("[")
    return f"[{name}]" if optional else name


def _row(parameter: Any) -> tuple[str, str]:
    if _is_argument(parameter):
        return _placeholder(parameter), parameter.help or ""
    if parameter.is_flag:
        return parameter.opts[0], parameter.help or ""
    default, closing = parameter.default, " Required." * parameter.required
    if default is not None and not parameter.required:
        closing = (
            f" Default: {default:g}." if isinstance(default, float) else f" Default: {default}."
        )
    return f"{parameter.opts[0]} {_placeholder(parameter)}", f"{parameter.help}{closing}"
