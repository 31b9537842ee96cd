"""The flags that say how to read the user's tables."""

import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from tfgnn_zoo.graph import Graph


def _flag(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading the tables")


def _column(help: str) -> Any:
    return _flag(help, metavar="COLUMN")


Labels = Annotated[
    list[str] | None, _column("The column to predict, by name or position. Repeat for several.")
]
LabelKind = Annotated[str | None, _flag("classes, multilabel or regression.", metavar="KIND")]
Source = Annotated[str | None, _column("The id that an edge leaves.")]
Target = Annotated[str | None, _column("The id that an edge reaches.")]
Weight = Annotated[str | None, _column("An edge's weight.")]
NoWeight = Annotated[bool, _flag("No column is a weight.", "--no-weight")]
Id = Annotated[str | None, _column("The node table's ids.")]
Split = Annotated[str | None, _column("Train, validation, test or blank.")]
NoSplit = Annotated[bool, _flag("No column is a split.", "--no-split")]
Kinds = Annotated[
    list[str] | None,
    _flag("number, boolean, category, text, datetime or vector. Repeatable.", metavar="COLUMN=KIND"),
]
Ignore = Annotated[list[str] | None, _column("A column to leave out. Repeatable.")]
Directed = Annotated[bool | None, _flag("Whether edges run one way.", "--directed/--undirected")]
Bipartite = Annotated[bool | None, _flag("Whether sources and targets are different kinds of node.")]
Merge = Annotated[str | None, _flag("sum, mean, min or max, for repeated edges.", metavar="HOW")]
Keep = Annotated[str | None, _flag("first or last, of node rows that share an id.", metavar="ROW")]
EdgeHeader = Annotated[bool | None, _flag("Whether the edge file has a header.")]
NodeHeader = Annotated[bool | None, _flag("Whether the node file has a header.")]
Delimiter = Annotated[str | None, _flag("The text between cells, such as ; or ::", metavar="TEXT")]
Decimal = Annotated[str | None, _flag("The decimal mark: . or ,", metavar="MARK")]
Encoding = Annotated[str | None, _flag("The text files' encoding. By default, UTF-8.", metavar="NAME")]
DateFormat = Annotated[str | None, _flag("The format of non-ISO dates, such as %d/%m/%Y.", metavar="FORMAT")]
MissingLabels = Annotated[
    list[str] | None, _flag("A label that means unknown, or '' for only blanks. Repeatable.", metavar="TEXT")
]

_SAME_NAME = (
    *("label", "label_kind", "source", "target", "weight", "id", "split", "ignore", "directed", "bipartite"),
    *("merge", "keep", "edge_header", "node_header", "delimiter", "decimal", "encoding", "date_format"),
)
_KINDS = re.compile(r"kinds=\{'(.*)': '(\w+)'\}")
_ARGUMENT = re.compile(rf"\b(nodes|missing_labels|{'|'.join(_SAME_NAME)})=(True|False|'[^']*'|(?=[ .,]))")


def reading_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the arguments of `read_tables`, given a command's parameters."""
    options = {name: given[name] for name in _SAME_NAME if given.get(name) is not None}
    for name in ("weight", "split"):
        if given[f"no_{name}"] and options.setdefault(name, False):
            raise ValueError(f"Pass --{name} or --no-{name}, not both.")
    if label := given.get("label"):
        options["label"] = label[0] if len(label) == 1 else label
    if markers := given.get("missing_label"):
        options["missing_labels"] = markers
    for entry in given.get("kind") or ():
        column, _, value = entry.rpartition("=")
        if not column:
            raise ValueError(f"--kind takes COLUMN=KIND, such as postcode=category, not {entry!r}.")
        options.setdefault("kinds", {})[column] = value
    return options


def read(
    edges: Path, nodes: Path | None, options: Mapping[str, Any], report: Callable[[str], object] | None = None
) -> "Graph":
    """`read_tables`, whose advice names flags rather than arguments."""
    from tfgnn_zoo.tables import read_tables

    def report_with_flags(line: str) -> None:
        if report:
            report(_convert_arguments_to_flags(line))

    try:
        with warnings.catch_warnings(record=True) as caught:
            graph = read_tables(edges, nodes, **options, report=report_with_flags if report else None)
    except ValueError as error:
        raise ValueError(_convert_arguments_to_flags(str(error))) from None
    for warning in caught:
        warnings.warn(_convert_arguments_to_flags(str(warning.message)), warning.category, stacklevel=2)
    return graph


def _convert_arguments_to_flags(message: str) -> str:
    message = _KINDS.sub(r"--kind '\1=\2'", message)
    message = re.sub(r"(\w+)=True or False", r"\1=True or \1=False", message)
    return _ARGUMENT.sub(_format_flag, message)


def _format_flag(match: re.Match[str]) -> str:
    name, value = match[1].replace("_", "-").replace("labels", "label"), match[2]
    return {"True": f"--{name}", "": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")
