"""The ids of the special tokens in a tokenizer of our own."""

PAD, START, END = range(3)
