import pytest
import torch
from torch import nn

import sparring
from sparring import SparringError, text
from sparring.text.games.translation import parts_of
from sparring.text.sequences import Translator


def recording_game(log):
    def task(agents):
        log.append(("play", agents.weight.item()))
        return -agents.weight.sum()

    def imitate(student, teacher):
        log.append(("imitate", student.weight.item()))
        return (student.weight - teacher.weight).abs().sum()

    def supervised(agents):
        return 3 * agents.weight.sum()

    return text.Game(task, [imitate], supervised, lambda agents: {"weight": agents.weight.item()})


def at_zero():
    agents = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(agents.weight)
    return agents


def test_a_copy_plays_and_the_agents_only_imitate():
    log, agents = [], at_zero()
    text.iterated_learning(agents, recording_game(log), teacher_steps=3, imitation_steps=1, epochs=2, learning_rate=1)
    # Adam moves by one each step. Every teacher starts again from the student.
    assert [kind for kind, _ in log] == ["play", "play", "play", "imitate"] * 2
    assert [value for _, value in log] == pytest.approx([0, 1, 2, 0, 1, 2, 3, 1], abs=1e-4)
    assert agents.weight.item() == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize(("arm", "end"), [("gumbel", 4), ("s2p", -4), ("sil", 1), ("ssil", -1)])
def test_each_arm(arm, end):
    options = {"teacher_steps": 3, "imitation_steps": 1, "steps": 4, "learning_rate": 1}
    info = text.iterated_learning(at_zero(), recording_game([]), arm=arm, **options).info
    assert info["scores"]["agents"]["weight"] == pytest.approx(end, abs=1e-4)


def test_your_own_game_resumes(stops_and_resumes):
    game = recording_game([])
    options = {"teacher_steps": 3, "imitation_steps": 2, "steps": 12}
    stops_and_resumes(
        lambda out: text.iterated_learning(at_zero(), game, out, **options), 6, data=game, encoder=at_zero()
    )
    with pytest.raises(SparringError, match="needs an imitation loss"):
        text.iterated_learning(at_zero(), text.Game(game.task_loss))


def test_the_lewis_game_resumes_and_play_helps_the_task(stops_and_resumes, tmp_path):
    stops_and_resumes(lambda out: text.lewis(out, steps=80, arm="ssil", teacher_steps=10, imitation_steps=4), 62)
    before, after = (
        text.lewis(steps=steps, arm="gumbel", learning_rate=1e-3).info["scores"]["agents"] for steps in (50, 400)
    )
    assert 30 < before["held-out language"] < 90 and after["played task"] > before["played task"] + 5
    assert "held-out language" in sparring.report(tmp_path / "whole")["verdict"]


def test_the_task_gradient_reaches_the_sender_through_hard_words():
    sender, receiver, source = Translator(9, 8, 6), Translator(8, 7, 6), torch.tensor([[1, 5, 6, 2], [1, 4, 2, 0]])
    tokens, soft = sender.write(source, 0.5)
    torch.testing.assert_close(receiver.read(tokens, soft)[0][tokens > 0], receiver.read(tokens)[0][tokens > 0])
    receiver.loss(receiver.read(tokens, soft), source).backward()
    assert sender.source.weight.grad.abs().sum() > 0


def test_the_translation_game(reviews, tmp_path, stops_and_resumes):
    files = [tmp_path / name for name in ("a.fr", "a.en", "a.de")]
    for gap, (path, change) in enumerate(zip(files, (str.upper, str, str.title), strict=True)):
        lines = ["" if number == gap else change(line) for number, line in enumerate(reviews["x"])]
        path.write_text("\n".join(lines))
    options = {"width": 24, "batch_size": 16}
    agents = text.translation(*files, tmp_path / "taught", steps=100, pretraining=1, **options)
    assert min(agents.info["scores"]["agents"].values()) > 70
    later = {"init": tmp_path / "taught", "arm": "ssil", "teacher_steps": 2, "imitation_steps": 1, "steps": 6}
    stops_and_resumes(lambda out: text.translation(*files, out, **later, batch_size=16), 2)
    files[0].write_text("\n".join(reviews["x"][:150]))
    with pytest.raises(SparringError, match="same number of lines"):
        text.translation(*files)


@pytest.mark.parametrize(("count", "most", "sizes"), [(29_000, 3000, [500, 3000, 25_500]), (101, 3000, [10, 46, 45])])
def test_play_gets_the_lines_that_pretraining_leaves(count, most, sizes):
    parts = parts_of(count, most)
    assert list(map(len, parts)) == sizes and len(set().union(*parts)) == count
