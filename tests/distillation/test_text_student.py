import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import sparring
from sparring import SparringError
from sparring.backbones.bilstm import BiLSTM
from sparring.distillation.text.derived_tokens import DerivedTokens
from sparring.distillation.text.method import TextTransfer
from sparring.distillation.text.token_states import TokenStates
from sparring.training import loop

SMALL = {"student": "bilstm-16-16", "batch_size": 32}


def test_the_encoder_is_a_packed_bilstm_with_a_masked_maximum():
    encoder, plain = BiLSTM(20, 1, 6, 5), nn.LSTM(6, 5, batch_first=True, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in encoder.backward.state_dict().items()}
    plain.load_state_dict(encoder.onward.state_dict() | backward)
    rows = [torch.randint(2, 20, (length,)) for length in (7, 1, 4)]
    expected = torch.stack([plain(encoder.tokens(row))[0].amax(0) for row in rows])
    torch.testing.assert_close(encoder(nn.utils.rnn.pad_sequence(rows, True, 1)), expected)


@pytest.mark.parametrize("options", [{}, {"loss": "hard"}, {"loss": "logits"}, {"schedule": "stages"}])
def test_a_few_labels_reach_the_student_through_the_teacher(tiny_bert, reviews, options, monkeypatch):
    monkeypatch.setattr(
        "sparring.distillation.text.method._WEIGHTS", {"features": 1, "logits": 1, "hard": 1, "labels": 0}
    )
    few = {name: values[:64] for name, values in reviews.items()}
    student = sparring.distill(
        tiny_bert,
        data=reviews["x"],
        labelled=few,
        test=reviews,
        teacher_epochs=80,
        steps=200,
        **SMALL,
        **options,
    )
    assert student.classes == ["bad", "good"]
    assert student.info["test"]["teacher_accuracy"] > 75 and student.info["test"]["agreement"] > 85


def test_the_teacher_is_asked_once_and_a_run_resumes(tiny_bert, reviews, stops_and_resumes, monkeypatch, tmp_path):
    asked, ask = [], TextTransfer.ask
    monkeypatch.setattr(TextTransfer, "ask", lambda method, x: asked.extend(map(tuple, x.tolist())) or ask(method, x))
    (tmp_path / "few.csv").write_text(
        "text,label\n" + "".join(map("{},{}\n".format, reviews["x"][:8], reviews["y"][:8], strict=True))
    )
    options = {"data": reviews["x"], "labelled": tmp_path / "few.csv", "steps": 12, "teacher_epochs": 1, **SMALL}
    stops_and_resumes(lambda out: sparring.distill(tiny_bert, out, **options), 0, data=reviews["x"])
    assert len(asked) == 2 * len(set(asked)) >= 2 * len(set(reviews["x"]))


def test_watched_states_line_up_with_their_tokens():
    encoder, x = BiLSTM(20, 1, 6, 5), torch.tensor([[4, 9, 7, 3], [5, 8, 1, 1]])
    with encoder.watched(x) as states:
        encoder(x)
    short = encoder.tokens(x[1, :2])
    torch.testing.assert_close(states[0][1, :2], encoder.onward(short)[0])
    torch.testing.assert_close(states[1][1, :2], encoder.backward(short.flip(0))[0].flip(0))


def test_kept_token_states_are_the_main_components():
    torch.manual_seed(0)
    layers = list((torch.randn(20, 9, 3) @ torch.randn(3, 7 * 16)).unflatten(2, (7, 16)).unbind(2))
    chosen, places, states = torch.rand(20, 9) < 0.8, torch.arange(180).view(20, 9), TokenStates(170, 16, 4)
    states.fit(layers, chosen)
    states.keep(layers, chosen, places)
    kept = chosen & (places < 170)
    plain, found = torch.cat([layers[depth][kept] for depth in (4, 5)], 1), states.kept[places[kept]].float()
    assert torch.corrcoef(torch.stack([torch.pdist(plain), torch.pdist(found)]))[0, 1] > 0.999
    assert not states.kept[places[~chosen & (places < 170)]].any()


def test_the_saved_table_is_what_training_used(monkeypatch):
    monkeypatch.setattr("sparring.distillation.text.derived_tokens._SOURCE_DROPOUT", 0)
    derived, table, x = DerivedTokens(torch.randn(30, 12), 4), nn.Embedding(30, 4), torch.randint(30, (3, 5))
    derived.write_to(table)
    torch.testing.assert_close(table(x), derived(x))


def test_a_short_run_asks_only_about_what_it_can_learn_from(tiny_bert, reviews, monkeypatch):
    asked, ask = [], TextTransfer.ask
    monkeypatch.setattr(TextTransfer, "ask", lambda method, x: asked.append(len(x)) or ask(method, x))
    sparring.distill(tiny_bert, data=reviews["x"], steps=1, **SMALL)
    assert 0 < sum(asked) <= SMALL["batch_size"] < len(set(reviews["x"]))


def test_stages_thaw_from_the_top(tiny_bert, reviews, monkeypatch):
    moved, step = [], loop.Trainer.step

    def watched(trainer):
        student = trainer.method.student
        parts = student.classifier.weight, student.encoder.onward.weight_hh_l0, student.encoder.tokens.weight
        before = [part.clone() for part in parts]
        loss = step(trainer)
        trainer.method.settle()
        moved.append("".join(name for name, a, b in zip("hlt", before, parts, strict=True) if not a.equal(b)))
        return loss

    monkeypatch.setattr(loop.Trainer, "step", watched)
    sparring.distill(tiny_bert, data=reviews["x"], steps=60, schedule="stages", **SMALL)
    assert list(dict.fromkeys(moved)) == ["", "lt", "h", "hl", "hlt"]


def test_the_student_works_without_transformers_and_integers_index_its_classes(tiny_bert, reviews, tmp_path):
    student = sparring.distill(tiny_bert, tmp_path / "run", data=reviews["x"], steps=5, **SMALL)
    said = sparring.predict(student, texts := ["", "[PAD]", "great " * 999, *reviews["x"][:20]])
    assert said["class"].isin(["NO", "YES"]).all() and said["confidence"].notna().all()
    alone = np.concatenate([sparring.embed(student, [text]) for text in texts])
    np.testing.assert_allclose(sparring.embed(student, texts), alone, atol=1e-5)
    rows = zip(texts[1:], said["class"][1:] == "YES", strict=True)
    (tmp_path / "test.tsv").write_text("sentence\tlabel\n" + "".join(f"{text}\t{int(yes)}\n" for text, yes in rows))
    script = (
        "import sys, sparring; sys.modules['transformers'] = None; print(sparring.evaluate(*sys.argv[1:])['accuracy'])"
    )
    assert (
        float(subprocess.check_output([sys.executable, "-c", script, tmp_path / "run", tmp_path / "test.tsv"])) == 100
    )
    assert set(sparring.probe(student, reviews)["controls"]) == {"untrained", "raw_input"}
    assert "unknown" in sparring.report(tmp_path / "run")["verdict"]


def test_a_teacher_keeps_its_head_for_labels_that_it_knows(tiny_bert, reviews, tmp_path):
    (tmp_path / "few.csv").write_text("text,verdict\ngreat,yes\nawful,no\n")
    options = {"data": reviews["x"], "labelled": tmp_path / "few.csv", "label_column": "verdict", "steps": 2, **SMALL}
    student = sparring.distill(tiny_bert, **options)
    assert student.classes == ["NO", "YES"] and not student.info["teacher_fine_tuned"]
    assert sparring.compare(student, student, reviews["x"])["cka"]["between"][0][0] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"data": None}, "needs --data"), ({"student": "lenet5"}, "is bilstm"), ({"loss": "labels"}, "needs --labelled")],
)
def test_mistakes(tiny_bert, reviews, options, message):
    with pytest.raises(SparringError, match=message):
        sparring.distill(tiny_bert, **{"data": reviews["x"], **options})


@pytest.mark.parametrize(("task", "score", "bounds"), [("tags", "accuracy", (80, 100)), ("number", "rmse", (0, 1))])
def test_tags_and_numbers_of_text_reach_the_student(tiny_bert, reviews, task, score, bounds):
    texts = reviews["x"]
    tags = [";".join(word for word in ("food", "very", "quite") if word in text) or "plain" for text in texts]
    data = {"x": texts, "y": tags if task == "tags" else [len(text.split()) * 2.5 for text in texts]}
    student = sparring.distill(sparring.probe(tiny_bert, data, task=task).classifier, data=texts, steps=150)
    assert bounds[0] <= sparring.evaluate(student, data)[score] <= bounds[1]
