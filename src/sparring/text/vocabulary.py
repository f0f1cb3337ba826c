"""Learning a tokenizer from the user's texts. It is stored with the model, so it must hold nothing rare."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from sparring.data import InputSpec
from sparring.data.text.tokens import text_spec
from sparring.extras import need
from sparring.text_marks import END, START

FEWEST_TEXTS_OF_A_TOKEN = 5
_MOST_TRAINING_TEXTS, _MOST_CHARACTERS = 200_000, 6000
_SPECIAL = ["<pad>", "<s>", "</s>", "<unk>"]
_SPACE = "▁"


def learned_spec(texts: Sequence[str], vocabulary: int, most_tokens: int) -> InputSpec:
    """Byte-pair tokens: common words stay whole, and a script with no spaces needs no rule of its own."""
    library = need("tokenizers", "text")
    texts = list(dict.fromkeys(texts))
    texts = texts[:: -(-len(texts) // _MOST_TRAINING_TEXTS)]
    tokenizer = library.Tokenizer(library.models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = library.pre_tokenizers.Metaspace(), library.decoders.Metaspace()
    trainer = library.trainers.BpeTrainer(
        vocab_size=vocabulary + min(len(set(chain.from_iterable(texts))), _MOST_CHARACTERS),
        min_frequency=FEWEST_TEXTS_OF_A_TOKEN,
        special_tokens=_SPECIAL,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.model = library.models.BPE(*_shared(json.loads(tokenizer.to_str())["model"], texts), unk_token="<unk>")
    marks = [("<s>", START), ("</s>", END)]
    tokenizer.post_processor = library.processors.TemplateProcessing("<s> $A </s>", special_tokens=marks)
    return text_spec(tokenizer.to_str(), most_tokens)


def _shared(model: dict[str, Any], texts: list[str]) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """The tokens and merges that several texts have. The trainer alone counts repeats within one text."""
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        for word in set(text.replace(_SPACE, " ").split(" ")):
            holders[word].append(row)
    # No token spans two words, and the different words are far less to search than the texts.
    words = "".join(f"{_SPACE}{word}\n" for word in holders)

    def is_shared(token: str) -> bool:
        rows: set[int] = set()
        end = 0
        while len(rows) < FEWEST_TEXTS_OF_A_TOKEN and (found := words.find(token, end)) >= 0:
            start, end = words.rindex(_SPACE, 0, found + 1) + 1, words.index("\n", found)
            rows.update(holders[words[start:end]][:FEWEST_TEXTS_OF_A_TOKEN])
        return len(rows) >= FEWEST_TEXTS_OF_A_TOKEN

    learned = sorted(model["vocab"], key=model["vocab"].get)
    kept = [token for token in learned if len(token) == 1 or token in _SPECIAL or is_shared(token)]
    numbers = {token: number for number, token in enumerate(kept)}
    return numbers, [(a, b) for a, b in model["merges"] if numbers.keys() >= {a, b, a + b}]
