"""Follows docs/reference/python.md from top to bottom. internal/dev/interop/install runs its pip commands."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest

import rollsift

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "python.md"


def blocks() -> list[tuple[str, str]]:
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", PAGE.read_text(encoding="utf-8"))


@pytest.mark.usefixtures("project")
def test_the_page(capsys: pytest.CaptureFixture[str]) -> None:
    names: dict[str, Any] = {}
    for language, text in blocks():
        if file := re.match(r"# (\S+\.(?:py|yaml))\n", text):
            Path(file[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, names)
        elif language == "sh" and not text.startswith("pip install"):
            subprocess.run(["bash", "-euo", "pipefail", "-c", text], check=True)
        elif language == "":
            assert text in capsys.readouterr().out
        else:
            assert language in ("sh", "json")
    assert rollsift.load("out/judged")[0]["rewards"][-1]["name"] == "brevity"


@pytest.mark.usefixtures("project")
def test_the_protocol() -> None:
    request, answer = [json.loads(text) for language, text in blocks() if language == "json"]
    messages = [{"role": "user", "content": "Name a prime."}, {"role": "assistant", "content": "Seven."}]
    Path("chats.jsonl").write_text(json.dumps({"task_name": "prime", "reward": 1, "messages": messages}))
    program = ["sh", "-c", 'head -n 1 >request.json; echo "$0"', json.dumps(answer)]
    rollsift.run({"rollouts": "chats.jsonl", "stages": [{"command": {"run": program}}]}, allow_commands=True)
    assert json.loads(Path("request.json").read_text()) == request
    assert rollsift.load("out/sft")[0]["rewards"] == [{"name": "judge", "value": 0.9}]
