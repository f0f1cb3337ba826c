"""JSON that holds labels, as flat rows of text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sparring.data.values import joined
from sparring.errors import SparringError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".labels")
# Under these keys Label Studio lists the names that an annotator chose.
CHOSEN = ("choices", "labels", "timeserieslabels", "taxonomy")

Record = dict[str, Any]


def read_records(path: Path) -> list[Record]:
    """From a list of objects, one object a line, an object that holds such a list, or a `{file: label}` mapping."""
    content = path.read_bytes()
    text = content.decode(json.detect_encoding(content))
    if not text.strip():
        raise SparringError("the file is empty")
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        found = [_loaded(line, number) for number, line in enumerate(re.split("\r\n?|\n", text), 1) if line.strip()]
    else:
        found = _loaded(text, 1)
    if isinstance(found, dict):
        lists = [value for value in found.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        if "annotations" in found and "images" in found:
            raise SparringError("it marks objects within images; give a table with a label for each whole image")
        by_file = [{"file": file, "label": label} for file, label in found.items()]
        found = lists[0] if len(lists) == 1 and len(by_file) < 8 and not _is_span(lists[0][0]) else by_file
    if not isinstance(found, list) or not all(isinstance(record, dict) for record in found):
        raise SparringError("it is not a list of objects, each with a file and a label")
    return found


def _loaded(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise SparringError(f"line {first_line + error.lineno - 1} is not valid JSON ({error.msg})") from None


def flat_rows(record: Record) -> Iterator[dict[str, str]]:
    """One row, or one for each span in the record."""
    if isinstance(record.get("data"), dict):
        record = {"id": record.get("id"), **record["data"], **_answers(record)}
    row, spans = {}, []
    for name, value in record.items():
        value = _parsed(value)
        if isinstance(value, list) and value and all(map(_is_span, value)):
            spans += [{"start": _text(span["start"]), "end": _text(span["end"]), name: _text(span)} for span in value]
        else:
            row[name] = _text(value)
    yield from [row | span for span in spans] or [row]


def _answers(task: Record) -> Record:
    """The last annotation of a Label Studio task, by the name of each question; `label` if there is only one."""
    done = [each for each in task.get("annotations") or task.get("completions") or () if not each.get("was_cancelled")]
    answers: dict[str, list[Any]] = {}
    for result in done[-1].get("result", ()) if done else ():
        value = result.get("value", {})
        answer = value.get("number", value.get("rating", value if any(key in value for key in CHOSEN) else None))
        if answer is not None:
            answers.setdefault(result.get("from_name", "label"), []).append(answer)
    return {"label": next(iter(answers.values()), None)} | answers if len(answers) < 2 else dict(answers)


def _parsed(value: Any) -> Any:
    """A CSV export keeps JSON in its cells."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _is_span(value: Any) -> bool:
    return isinstance(value, dict) and "start" in value and "end" in value and not {"file", "path"} & value.keys()


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return _text(next((value[key] for key in (*CHOSEN, "label", "path") if key in value), None))
    if isinstance(value, list):
        return joined(map(_text, value)) or ""
    return "" if value is None else str(value).strip()
