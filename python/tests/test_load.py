"""`make test-python` runs these on datasets 3.6, 4.0 and the newest."""

import json
import os
import pickle
import shutil
from pathlib import Path
from typing import Any

import pytest

import rollsift

REPOSITORY = Path(__file__).parents[2]
# The Json type of datasets alters the first three, and a struct column would change 2 to 2.0 and add missing keys.
ARGUMENTS = [{"x": 0.7}, {"x": 0.1234567890123456}, {"x": 1e-17}, {"x": 2}, {"x": "2", "y": [1.0, None]}, {}]
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"properties": {"x": {"default": 0.3}}}}}]


def messages(task: int) -> list[dict[str, Any]]:
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": ARGUMENTS[task % len(ARGUMENTS)]}}
    return [
        {"role": "user", "content": f"Task {task} for Zoë 🙂"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "ok", "tool_call_id": "a"},
        {"role": "assistant", "content": "Done."},
    ]


def build(out: Path, tasks: range = range(12), **output: Any) -> Path:
    rollouts = out.parent / "chats.jsonl"
    records = [{"task_name": str(task), "reward": 1, "messages": messages(task), "tools": TOOLS} for task in tasks]
    rollouts.write_text("".join(json.dumps(record) + "\n" for record in records))
    rollsift.run({"rollouts": rollouts, "stages": ["solved", "tokenize"], "output": output}, out=out)
    return out


def assert_exact(dataset: Any) -> None:
    assert len(dataset) > 0
    for row in dataset:  # As text, 2 differs from 2.0 and the order of keys counts.
        assert json.dumps([row["messages"], row["tools"]]) == json.dumps([messages(int(row["task_name"])), TOOLS])


def test_the_release_under_test() -> None:
    import datasets

    assert datasets.__version__ == os.environ.get("DATASETS_VERSION", datasets.__version__)


@pytest.mark.parametrize("json_as", ["json", "string"])
def test_messages_are_exact(tmp_path: Path, json_as: str) -> None:
    import datasets

    dataset = rollsift.load(build(tmp_path / "sft [1]", json_as=json_as, shard_mb=0.002))
    assert isinstance(dataset, datasets.Dataset) and list(dataset["task_name"]) == [str(task) for task in range(12)]
    assert_exact(dataset)
    assert dataset[:2]["messages"] == list(dataset["messages"])[:2] == [messages(0), messages(1)]
    assert dataset[0]["trained"] == [False, True, False, True]


def test_they_stay_exact_through_the_usual_steps(tmp_path: Path) -> None:
    dataset = rollsift.load(build(tmp_path / "sft"))
    dataset = dataset.filter(lambda row: row["messages"][1]["tool_calls"][0]["function"]["arguments"] != {})
    dataset = dataset.map(lambda row: {"prompt": row["messages"][0]["content"]})
    dataset = dataset.map(lambda batch: {"n": [len(tools) for tools in batch["tools"]]}, batched=True)
    assert (len(dataset), dataset[0]["prompt"], dataset[0]["n"]) == (10, "Task 0 for Zoë 🙂", 1)
    assert_exact(pickle.loads(pickle.dumps(dataset.shuffle(seed=1).select(range(8)))))


def test_changing_and_saving_them_as_text(tmp_path: Path) -> None:
    import datasets

    dataset = rollsift.load(build(tmp_path / "sft"))
    dataset = dataset.map(lambda row: {"messages": [json.dumps(message) for message in row["messages"]]})
    assert_exact(dataset)
    dataset.with_format(None).save_to_disk(tmp_path / "saved")
    assert json.loads(datasets.load_from_disk(tmp_path / "saved")[1]["messages"][1]) == messages(1)[1]


def test_subsets_and_splits(tmp_path: Path) -> None:
    out = build(tmp_path / "sft", subsets=[4], validation=2)
    full, small = rollsift.load(out), rollsift.load(out, 4)
    validation = rollsift.load(out, "full", split="validation")
    assert (len(full), len(small), len(validation)) == (10, 4, 2)
    assert set(small["task_name"]) < set(full["task_name"])
    assert sorted(map(int, [*full["task_name"], *validation["task_name"]])) == list(range(12))
    for dataset in (full, small, validation):
        assert_exact(dataset)
    with pytest.raises(rollsift.Error, match="no subset '5'; it has '4', 'full'"):
        rollsift.load(out, 5)
    with pytest.raises(rollsift.Error, match="no split 'test'; it has 'train', 'validation'"):
        rollsift.load(out, split="test")


def test_other_columns_need_no_transform(tmp_path: Path) -> None:
    out = build(tmp_path / "sft")
    dataset = rollsift.load(out, columns=["n_turns", "task_name"])
    assert dataset[3] == {"n_turns": 2, "task_name": "3"} and dataset.format["type"] is None
    with pytest.raises(rollsift.Error, match="input_ids.* and the dataset has messages, tools"):
        rollsift.load(out, columns=["input_ids"])


def test_a_rebuild_is_not_served_from_the_cache(tmp_path: Path) -> None:
    for tasks in (range(1, 3), range(7, 9)):
        assert list(rollsift.load(build(tmp_path / "sft", tasks))["task_name"]) == list(map(str, tasks))


@pytest.mark.parametrize("format_version", [1, 2])
def test_released_folders_open(format_version: int) -> None:
    import pyarrow.parquet

    manifests = list((REPOSITORY / "testdata" / "released" / f"v{format_version}").glob("out/*/manifest.json"))
    assert manifests
    for manifest in manifests:
        stated = json.loads(manifest.read_text())
        assert stated["format_version"] == format_version
        assert len(list(rollsift.ledger(manifest.parent))) == stated["counts"]["rollouts"]
        for subset in stated["subsets"]:
            for split in subset["splits"]:
                want = pyarrow.parquet.read_table([manifest.parent / name for name in split["files"]]).to_pylist()
                for row in want:
                    row.update({name: list(map(json.loads, row[name])) for name in ("messages", "tools")})
                assert list(rollsift.load(manifest.parent, subset["name"], split=split["name"])) == want


def test_a_damaged_folder_is_refused(tmp_path: Path) -> None:
    out = build(tmp_path / "sft")
    text = (out / "manifest.json").read_text()
    for old, new, message in [
        ('"format_version": 2', '"format_version": 3', "upgrade rollsift"),
        ('"tool": "rollsift"', '"tool": "other"', "did not write"),
        ('"data/', '"../data/', "outside its folder"),
        ('"rows": 12', '"rows": 13', "gives 12 rows, and its manifest says 13"),
    ]:
        (out / "manifest.json").write_text(text.replace(old, new))
        with pytest.raises(rollsift.Error, match=message):
            rollsift.load(out)
    shutil.rmtree(out / "data")
    with pytest.raises(rollsift.Error, match="lacks the shard"):
        rollsift.load(out)
