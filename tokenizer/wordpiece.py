"""Learns a WordPiece vocabulary, the same one on every run."""

from collections.abc import Sequence

import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, trainers

from causalbert.tokenizer.alphabet import choose_alphabet, normalizing_steps
from causalbert.tokenizer.files import BERT_TOKENS
from causalbert.tokenizer.words import CONTINUATION

_KANJI_OR_KATAKANA_RUN = r"[\p{Han}々]+|[\p{Katakana}ー]+"


def learn_wordpiece(sentences: Sequence[str], size: int, *, cased: bool, unspaced: bool) -> tokenizers.Tokenizer:
    normalizer = normalizers.Sequence(normalizing_steps(cased=cased, isolate_kanji=not unspaced))
    cuts: list[pre_tokenizers.PreTokenizer] = [pre_tokenizers.BertPreTokenizer()]
    if unspaced:
        # Without spaces, a change of script is the best sign of a new word that needs no dictionary.
        cuts.append(pre_tokenizers.Split(tokenizers.Regex(_KANJI_OR_KATAKANA_RUN), "isolated"))
    texts = [normalizer.normalize_str(sentence) for sentence in sentences]
    # Each character takes two tokens, "a" and "##a".
    alphabet = choose_alphabet(texts, limit=(size - len(BERT_TOKENS)) // 2)
    trainer = trainers.WordPieceTrainer(
        vocab_size=size,
        min_frequency=2,
        # The trainer breaks ties by id, and would number the "##a" tokens in the order of a hash map, which changes
        # from run to run. It numbers special tokens first and in order, so they pass as such while it learns.
        special_tokens=[*BERT_TOKENS.values(), *(CONTINUATION + character for character in alphabet)],
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    learner = tokenizers.Tokenizer(models.WordPiece())
    learner.pre_tokenizer = pre_tokenizers.Sequence(cuts)
    learner.train_from_iterator(texts, trainer)

    tokenizer = tokenizers.Tokenizer(models.WordPiece(learner.get_vocab(), unk_token=BERT_TOKENS["unk_token"]))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(cuts)
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer
