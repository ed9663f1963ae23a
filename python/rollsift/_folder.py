"""Reads an output folder."""

import glob
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._errors import Error
from ._results import LedgerLine, Record

if TYPE_CHECKING:
    import datasets

_FORMAT_VERSION = 2
_JSON_COLUMNS = ("messages", "tools")


def ledger(path: str | os.PathLike[str]) -> Iterator[LedgerLine]:
    """Yields the fate of every rollout that a build read."""
    _manifest(Path(path))
    file = Path(path, "ledger.jsonl")
    if not file.is_file():
        raise Error(f"{path} has no ledger; it stays where the dataset was built, and is never pushed")
    return _ledger_lines(file)


def _ledger_lines(file: Path) -> Iterator[LedgerLine]:
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                fate = json.loads(line, object_hook=Record)
            except ValueError as cause:
                raise Error(f"{file}:{number}: the line is damaged ({cause}); build the dataset again") from None
            yield LedgerLine(fate)


def load(
    path: str | os.PathLike[str],
    subset: str | int | None = None,
    *,
    split: str = "train",
    columns: Sequence[str] | None = None,
) -> "datasets.Dataset":
    """Opens one split of an output folder, on datasets 3.6 or later.

    `messages` and `tools` stay JSON text in the table, and a transform makes dicts of them as rows are read.
    No column type of datasets could hold them without changing a number or adding a key.

    TRL refuses a dataset that has a transform. For it, pass columns=["input_ids", "labels"], which need none.
    """
    try:
        import datasets
        import pyarrow
        import pyarrow.parquet
    except ImportError as cause:
        raise ImportError('rollsift.load needs the datasets package: pip install "datasets>=3.6"') from cause

    folder = Path(path).absolute()
    subsets = _manifest(folder)["subsets"]
    if subset is None:
        subset = next((s["name"] for s in subsets if s.get("default")), subsets[-1]["name"])
    chosen = _named("split", split, _named("subset", str(subset), subsets)["splits"])
    files = [_shard(folder, name) for name in chosen["files"]]

    stored = pyarrow.parquet.read_schema(files[0])
    names = stored.names if columns is None else [columns] if isinstance(columns, str) else list(columns)
    if not names or not set(names) <= set(stored.names):
        raise Error(f"the columns {names} were asked for, and the dataset has {', '.join(stored.names)}")
    text = pyarrow.list_(pyarrow.string())
    schema = pyarrow.schema([(name, text if name in _JSON_COLUMNS else stored.field(name).type) for name in names])
    dataset = datasets.Dataset.from_parquet(
        [glob.escape(file) for file in files],
        split=datasets.NamedSplit(split),
        features=datasets.Features.from_arrow_schema(schema),
        columns=names,
    )
    if len(dataset) != chosen["rows"]:
        raise Error(f"{path} gives {len(dataset)} rows, and its manifest says {chosen['rows']}; run rollsift verify")
    return dataset.with_transform(_decode) if set(names) & set(_JSON_COLUMNS) else dataset


def _decode(batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
    return {name: list(map(_objects, rows)) if name in _JSON_COLUMNS else rows for name, rows in batch.items()}


def _objects(cell: Any) -> Any:
    if not isinstance(cell, list):  # The user's map has put something else in this column.
        return cell
    return [json.loads(item) if isinstance(item, str) else item for item in cell]


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError) as cause:
        way_out = "a dataset on the Hub must be downloaded first"
        raise Error(f"{folder} is not an output folder of rollsift ({cause}); {way_out}") from None
    if not isinstance(manifest, dict) or manifest.get("tool") != "rollsift":
        raise Error(f"{folder} has a manifest.json that rollsift did not write")
    if manifest["format_version"] > _FORMAT_VERSION:
        raise Error(f"rollsift {manifest['version']} wrote {folder} in a later format; upgrade rollsift")
    return manifest


def _named(kind: str, name: str, choices: list[dict[str, Any]]) -> dict[str, Any]:
    for choice in choices:
        if choice["name"] == name:
            return choice
    raise Error(f"the dataset has no {kind} {name!r}; it has {', '.join(repr(c['name']) for c in choices)}")


def _shard(folder: Path, name: str) -> str:
    if Path(name).anchor or ".." in Path(name).parts:
        raise Error(f"the manifest of {folder} lists {name!r}, which is outside its folder")
    if not (folder / name).is_file():
        raise Error(f"{folder} lacks the shard {name!r}; download or build the dataset again")
    return str(folder / name)
