"""A model's files hold no rare string of the texts that it learned from."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparring import text
from sparring.data.text.tokens import tokenizer_of
from sparring.text.vocabulary import FEWEST_TEXTS_OF_A_TOKEN, learned_spec

SECRETS = ["zq.vexley@mail.example", "7070-7070-7070-7070-7070-7070", "Жщфэюя"]


@given(st.lists(st.text("ab7- 字", min_size=1, max_size=30), min_size=1, max_size=30))
def test_every_token_is_shared_by_several_texts_and_nothing_is_lost(texts):
    texts = [" ".join(each.split()) or "a" for each in texts]
    tokenizer = tokenizer_of(learned_spec(texts * 6, 200, 99))
    for token in tokenizer.get_vocab(with_added_tokens=False):
        having = {each for each in texts if token.replace("▁", " ") in f" {each}"}
        assert len(token) == 1 or token.startswith("<") or len(having) >= FEWEST_TEXTS_OF_A_TOKEN
    assert [tokenizer.decode(tokenizer.encode(each).ids) for each in texts] == texts


def test_common_words_stay_whole(reviews):
    tokens = tokenizer_of(learned_spec(reviews["x"], 200, 99)).encode("the food was great").tokens
    assert tokens == ["<s>", "▁the", "▁food", "▁was", "▁great", "</s>"]


@pytest.mark.parametrize(
    "train",
    [
        lambda path, out: text.autoencoder(path, out, steps=2, width=8),
        lambda path, out: text.gan(path, out, steps=2, width=4, length=80),
        lambda path, out: text.translation(path, path, path, out, steps=2, width=8),
    ],
    ids=["autoencoder", "gan", "translation"],
)
def test_no_file_of_a_run_holds_a_rare_string(reviews, tmp_path, train):
    # Copies of one line make it no less private.
    (notes := tmp_path / "notes.txt").write_text("\n".join([" ".join(SECRETS)] * 9 + reviews["x"]), "utf-8")
    train(notes, tmp_path / "run")
    stored = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir() if path.is_file())
    for piece in ("vexley", "mail", "7070-", "Жщф"):
        assert piece.encode() not in stored and piece.encode("unicode_escape") not in stored
