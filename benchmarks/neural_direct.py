"""SentencePiece and CTranslate2 called directly, on the files of a neural system: the peer for translating.

python neural_direct.py SYSTEM BEAM TRANSLATORS THREADS_EACH BATCH_TOKENS < source > translation
"""

import sys
from collections.abc import Callable

import ctranslate2
import sentencepiece


def load(
    system: str, beam: int, translators: int, threads: int, tokens: int
) -> Callable[[list[str]], list[str]]:
    pieces = sentencepiece.SentencePieceProcessor(f"{system}/subwords/subwords.model")
    model = ctranslate2.Translator(f"{system}/ctranslate2", inter_threads=translators, intra_threads=threads)

    def translate(lines: list[str]) -> list[str]:
        sources = [[*row, "</s>"] for row in pieces.encode(lines, out_type=str)]
        results = model.translate_batch(sources, beam_size=beam, batch_type="tokens", max_batch_size=tokens)
        return pieces.decode([result.hypotheses[0] for result in results])

    return translate


if __name__ == "__main__":
    text = sys.stdin.buffer.read().decode().splitlines()
    translations = load(sys.argv[1], *map(int, sys.argv[2:]))(text)
    sys.stdout.buffer.write("".join(line + "\n" for line in translations).encode())
