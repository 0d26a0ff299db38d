"""A language's SentencePiece vocabulary."""

import io
from collections.abc import Sequence

import sentencepiece

from biasline.domain.errors import CorpusError

PADDING, UNKNOWN, START, END = 0, 1, 2, 3
_SAMPLE = 1_000_000


class SentencePieceTokenizer:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)

    def __len__(self) -> int:
        return int(self._processor.get_piece_size())

    def encode(self, sentences: Sequence[str]) -> list[list[int]]:
        """Each sentence's pieces, with the end mark."""
        return list(self._processor.encode(list(sentences), add_eos=True, num_threads=1))

    def decode(self, pieces: Sequence[int]) -> str:
        """One line, even where an untrained model has spelt out control characters."""
        text = str(self._processor.decode(list(pieces)))
        return " ".join("".join(c if c.isprintable() else " " for c in text).split())

    def names(self, pieces: Sequence[int]) -> list[str]:
        return [str(self._processor.id_to_piece(piece)) for piece in pieces]


def learn_pieces(sentences: Sequence[str], size: int) -> SentencePieceTokenizer:
    """At most `size` BPE pieces, the same every time. Rare characters are spelt in bytes."""
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences[:: len(sentences) // _SAMPLE + 1]),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            pad_id=PADDING,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        if "Vocabulary size is smaller" not in str(error):
            raise
        raise CorpusError(
            f"The text has too many different characters for {size:,} pieces; raise pieces."
        ) from None
    return SentencePieceTokenizer(model.getvalue())
