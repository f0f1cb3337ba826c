"""What is timed. Names are relative to the work folder, and a later case may use an earlier one's output."""

from typing import Any, NamedTuple

from benchmarks.timing.inputs import INPUTS

TEACHER = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
FEW, MANY, PHOTOS, CLIPS, MANY_CLIPS, HOUR, LOGS, ROWS, LINES, CORPUS = INPUTS


class Case(NamedTuple):
    verb: str
    data: str
    arguments: tuple[str, ...]
    options: dict[str, Any]
    floor: list[tuple[Any, ...]]
    """Functions of `floors` with their arguments, whose times add up."""

    @property
    def name(self) -> str:
        return f"{self.verb}, {self.data}" if self.data else self.verb

    @property
    def needs_torch(self) -> bool:
        return self.verb != "check" and not any(name.endswith(".onnx") for name in self.arguments)


def _trained(verb: str, data: str, out: str, steps: int, /, *arguments: str, **options: Any) -> Case:
    options |= {"out": out, "steps": steps, "no_report": True}
    reading = [("decoding", data)] * (data == CORPUS)
    return Case(verb, data, arguments, options, [*reading, ("passes", out)])


def _applied(verb: str, model: str, data: str, **options: Any) -> Case:
    reading = [("tokenising", model, data)] * (data in (LINES, CORPUS))
    return Case(verb, data, (model, data), options, [*reading, ("forward", model, data)])


def _probed(data: str) -> Case:
    """With 2,000 labels a class it fits on 10,000 samples, and scores 5,000 others."""
    floor = [("forward", "images", data, 15_000), ("fitting", f"{data}.npz", 10_000)]
    return Case("probe", data, ("images", data), {"labels_per_class": 2000}, floor)


def _written(verb: str, data: str, count: int, /, *arguments: str, **options: Any) -> Case:
    return Case(f"text {verb}", data, ("coder", *arguments), options, [("writing", "coder", count)])


ACTIVITY = {"label_column": "activity"}
CASES = [
    *(Case("check", data, (data,), ACTIVITY if data in (LOGS, ROWS) else {}, [("decoding", data)]) for data in INPUTS),
    _trained("pretrain", FEW, "images", 100, FEW),
    _trained("pretrain", MANY, "run", 100, MANY),
    _trained("pretrain", CLIPS, "audio", 100, CLIPS),
    _trained("pretrain", ROWS, "run", 300, ROWS, **ACTIVITY),
    _trained("train", LOGS, "sensors", 100, LOGS, **ACTIVITY),
    _trained("train", MANY, "pictures", 100, MANY),
    _trained("distill", FEW, "small", 100, "pictures", data=FEW),
    _trained("distill", MANY, "run", 100, "pictures", data=MANY),
    _trained("distill", LINES, "student", 20, TEACHER, data=LINES),
    _trained("distill", CORPUS, "run", 20, TEACHER, data=CORPUS),
    Case("resume", "a finished run", ("images",), {}, []),
    _applied("embed", "images", FEW, out=f"{FEW}.npz"),
    _applied("embed", "images", MANY, out=f"{MANY}.npz"),
    _applied("embed", "audio", HOUR, out="out.npz"),
    _applied("predict", "student", LINES, out="out.csv"),
    _applied("predict", "student", CORPUS, out="out.csv"),
    _applied("predict", "sensors", ROWS, out="out.csv", **ACTIVITY),
    _applied("evaluate", "pictures", FEW),
    _applied("evaluate", "sensors", ROWS, **ACTIVITY),
    _probed(FEW),
    _probed(MANY),
    *(Case("report", data, ("images",), {"data": data}, [("forward", "images", data, 10_000)]) for data in (FEW, MANY)),
    *(
        Case(
            "compare",
            data,
            ("images", "pictures", data),
            {"out": "out.html"},
            [("forward", model, data, 10_000) for model in ("images", "pictures")],
        )
        for data in (FEW, MANY)
    ),
    *(_applied(verb, "images", data, out=f"{verb}.csv") for verb in ("suggest", "audit") for data in (FEW, MANY)),
    *(_applied("search", "images", data, like="class 0/0.jpg", out="search.csv") for data in (FEW, MANY)),
    Case("export", "", ("pictures",), {"out": "out.onnx"}, [("exporting", "pictures")]),
    *(
        Case("predict", data, ("out.onnx", data), {"out": "out.csv"}, [("in_onnx", "out.onnx", data)])
        for data in (FEW, MANY)
    ),
    _trained("dagan", FEW, "run", 50, FEW),
    _trained("text autoencoder", LINES, "run", 50, LINES),
    _trained("text autoencoder", CORPUS, "coder", 100, CORPUS),
    _trained("text gan", LINES, "run", 50, LINES),
    _trained("text gan", CORPUS, "run", 50, CORPUS),
    _trained("text lewis", "", "run", 2000),
    _trained("text translation", LINES, "run", 20, LINES, LINES, LINES),
    _written("sample", "10 lines", 10),
    _written("sample", "20,000 lines", 20_000, count=20_000),
    _written("reconstruct", LINES, 100, LINES),
    _written("interpolate", "", 7, "the food was great", "the staff was slow"),
    _written("edit", LINES, 100, LINES, away=LINES, towards=LINES),
    Case("demo", "", (), {"out": "demo"}, [("passes", "demo/run")]),
]
