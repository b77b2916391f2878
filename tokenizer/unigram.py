"""Learns a SentencePiece unigram vocabulary, and states it as a `tokenizer.json` so that it gives offsets."""

import io
import re
from collections.abc import Sequence
from itertools import chain

import sentencepiece
import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers

from causalbert.tokenizer.alphabet import choose_alphabet, normalizing_steps
from causalbert.tokenizer.files import BERT_TOKENS

# Sums are taken thread by thread, so the vocabulary would change if this followed the machine's cores.
_THREADS = 8


def learn_unigram(sentences: Sequence[str], size: int, *, cased: bool, unspaced: bool) -> tokenizers.Tokenizer:
    steps = normalizing_steps(cased=cased)
    if unspaced:
        # No space stands before a Japanese sentence, so none is made up: it would cost a token in each.
        steps += [normalizers.Replace(tokenizers.Regex(" {2,}"), " "), normalizers.Strip()]
        cuts, scheme = [], "never"
    else:
        cuts, scheme = [pre_tokenizers.WhitespaceSplit()], "always"
    normalizer = normalizers.Sequence(steps)
    texts = [normalizer.normalize_str(sentence) for sentence in sentences]
    pieces = _learn_pieces(texts, size - len(BERT_TOKENS), space_first=not unspaced)

    special = list(BERT_TOKENS.values())
    vocabulary = [(token, 0.0) for token in special] + pieces
    tokenizer = tokenizers.Tokenizer(models.Unigram(vocabulary, unk_id=special.index(BERT_TOKENS["unk_token"])))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*cuts, pre_tokenizers.Metaspace(prepend_scheme=scheme)])
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=scheme)
    return tokenizer


def _learn_pieces(texts: Sequence[str], count: int, *, space_first: bool) -> list[tuple[str, float]]:
    """Up to `count` pieces, each with its log probability."""
    alphabet = choose_alphabet(texts, limit=count - 1)
    # SentencePiece fails where its own choice of characters doesn't fit the vocabulary, so it is shown only ours.
    known_runs = re.compile(f"[ {re.escape(''.join(alphabet))}]+")
    runs = (run for text in texts for run in known_runs.findall(text))
    # The space needs a piece even if the text has none.
    spaced = f"{alphabet[0]} {alphabet[0]}"
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=chain(runs, [spaced]),
        model_writer=model,
        vocab_size=count + 1,  # It counts an unknown piece of its own.
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        add_dummy_prefix=space_first,
        bos_id=-1,
        eos_id=-1,
        num_threads=_THREADS,
        minloglevel=2,
    )
    learned = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [(learned.id_to_piece(index), learned.get_score(index)) for index in range(1, len(learned))]
