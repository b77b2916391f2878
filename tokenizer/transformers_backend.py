"""Tokenizers without a `tokenizer.json`, such as `BertJapaneseTokenizer`. Importing this loads transformers."""

import inspect
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import AutoTokenizer

from causalbert.core.artifacts import fingerprint_of, sha256_of
from causalbert.core.errors import ArtifactError
from causalbert.tokenizer import files
from causalbert.tokenizer.alignment import align
from causalbert.tokenizer.encoded import Encoded, Tokenized
from causalbert.tokenizer.rust_backend import RustBackend

_MARKS = re.compile(r"^##(?=.)|(?<=.)@@$|</w>$|▁")
_NOTHING = "(?!)"


class PythonBackend:
    def __init__(self, tokenizer: Any, special_tokens: dict[str, str]) -> None:
        self._tokenizer = tokenizer
        self.vocabulary: dict[str, int] = tokenizer.get_vocab()
        self.special_tokens = special_tokens
        self.special_ids = frozenset(tokenizer.all_special_ids)
        self.separators_between = files.separators_between(tokenizer.num_special_tokens_to_add(pair=True))
        self._unknown = special_tokens["unk_token"]
        self._text_ids = {token: index for token, index in self.vocabulary.items() if index not in self.special_ids}
        added = sorted(tokenizer.get_added_vocab().keys() & self._text_ids.keys(), key=lambda one: (-len(one), one))
        self._added_tokens = re.compile(f"({'|'.join(map(re.escape, added)) or _NOTHING})")
        self.fingerprint = fingerprint_of([special_tokens, self.vocabulary, _options(tokenizer), _hashes(tokenizer)])

    def encode(self, texts: Sequence[str]) -> Encoded:
        return Encoded.of_rows([self._ids(self._words(text)) for text in texts])

    def encode_with_offsets(self, texts: Sequence[str]) -> list[Tokenized]:
        return [self._with_offsets(text) for text in texts]

    def save(self, folder: Path, max_length: int) -> None:
        self._tokenizer.model_max_length = max_length
        self._tokenizer.save_pretrained(folder)

    def _with_offsets(self, text: str) -> Tokenized:
        # Words are placed first, since their spelling survives where that of an unknown piece does not.
        words, offsets = self._words(text), []
        for (_, pieces), (start, end) in zip(words, align(text, [word for word, _ in words]), strict=True):
            spellings = [None if piece == self._unknown else _MARKS.sub("", piece) for piece in pieces]
            offsets += [(start + first, start + last) for first, last in align(text[start:end], spellings)]
        return Tokenized.of_lists(self._ids(words), offsets)

    def _ids(self, words: list[tuple[str, list[str]]]) -> list[int]:
        unknown = self.vocabulary[self._unknown]
        return [self._text_ids.get(piece, unknown) for _, pieces in words for piece in pieces]

    def _words(self, text: str) -> list[tuple[str, list[str]]]:
        """Each word with its pieces. Tokens that someone added to the vocabulary are never split."""
        words: list[tuple[str, list[str]]] = []
        for index, part in enumerate(self._added_tokens.split(text)):
            words += [(part, [part])] if index % 2 else self._plain_words(part)
        return words

    def _plain_words(self, text: str) -> Iterator[tuple[str, list[str]]]:
        tokenizer = self._tokenizer
        if hasattr(tokenizer, "word_tokenizer") and hasattr(tokenizer, "subword_tokenizer"):
            for word in tokenizer.word_tokenizer.tokenize(text):
                yield word, tokenizer.subword_tokenizer.tokenize(word)
        else:
            yield text, tokenizer.tokenize(text, split_special_tokens=True)


def open_with_transformers(folder: Path) -> RustBackend | PythonBackend:
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True, model_input_names=files.MODEL_INPUTS
        )
    except ImportError as error:
        raise ArtifactError(
            f"The tokenizer in {folder} needs a package that is not installed. {str(error).strip()}\n"
            "For a Japanese one, run: pip install fugashi unidic-lite"
        ) from None
    except Exception as error:  # Each tokenizer class fails in its own way.
        raise ArtifactError(
            f"transformers cannot open the tokenizer in {folder}, and code that comes with one is never run: {error}"
        ) from None
    special_tokens = files.special_tokens(folder, tokenizer.special_tokens_map, tokenizer.get_vocab())
    if tokenizer.is_fast:
        return RustBackend(tokenizer.backend_tokenizer, special_tokens)
    return PythonBackend(tokenizer, special_tokens)


def _options(tokenizer: Any) -> dict[str, str]:
    """The class and the options that it declares, such as its word splitter and casing."""
    parameters = inspect.signature(type(tokenizer)).parameters
    names = [name for name in parameters if not name.endswith(("_file", "_token"))]
    return {"class": type(tokenizer).__name__} | {name: repr(tokenizer.init_kwargs.get(name)) for name in names}


def _hashes(tokenizer: Any) -> list[str]:
    """Merge lists and piece scores decide ids too, and each class keeps them in files of its own."""
    with TemporaryDirectory() as folder:
        tokenizer.save_vocabulary(folder)
        return list(map(sha256_of, sorted(Path(folder).iterdir())))
