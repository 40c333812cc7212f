"""Distils the word vectors that domgym ships, `models/words.bin`, from a multilingual sentence encoder.

Needs the dependency group `words`. See `models/words.md` for the method and the file's format.
"""

import argparse
import struct
import unicodedata
from pathlib import Path

import numpy as np
import torch
import wordfreq
import xxhash
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VOCABULARY = {"en": 45_000, "zh": 15_000} | dict.fromkeys(("de", "es", "fr", "it", "ja", "pt", "ru"), 8_000)
DIMENSIONS = 96

_MAGIC = b"domgym words 1\n\0"
_BATCH = 512
# A unit vector's components are seldom above one half.
_SCALE = 254


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    by_key = {key_of(word): word for word in reversed(vocabulary())}
    keys = sorted(by_key)
    vectors = reduce(embed([by_key[key] for key in keys]))
    table = np.clip(np.rint(vectors * _SCALE), -127, 127).astype(np.int8)
    header = _MAGIC + struct.pack("<II", len(keys), DIMENSIONS)
    out.write_bytes(header + np.array(keys, "<u4").tobytes() + table.tobytes())
    print(f"{len(keys)} words, {out.stat().st_size / 1e6:.1f} MB")


def vocabulary() -> list[str]:
    """The commonest words of each language, spelled as the encoder looks them up."""
    listed = (word for language, count in VOCABULARY.items() for word in wordfreq.top_n_list(language, count))
    plain = (unicodedata.normalize("NFKC", word).lower() for word in listed)
    return list(dict.fromkeys(word for word in plain if word.isalpha()))


def key_of(word: str) -> int:
    return int(xxhash.xxh3_64_intdigest(word.encode())) % 2**32


def embed(words: list[str]) -> NDArray[np.float32]:
    """The teacher's vector for each word as a sentence of its own."""
    tokens = AutoTokenizer.from_pretrained(TEACHER)(words)["input_ids"]
    model = AutoModel.from_pretrained(TEACHER).eval()
    vectors = np.zeros((len(words), model.config.hidden_size), np.float32)
    lengths = np.array([len(ids) for ids in tokens])
    # Words of one length go together, so that nothing is padded.
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.split(alike, range(_BATCH, len(alike), _BATCH)):
            with torch.inference_mode():
                states = model(torch.tensor([tokens[index] for index in batch])).last_hidden_state
            vectors[batch] = states.mean(1).numpy()
    return vectors


def reduce(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Unit vectors along the main axes, the widest first. Half whitened, so that no few axes decide."""
    centred = _unit(vectors) - _unit(vectors).mean(0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    widest = np.argsort(-variances)[:DIMENSIONS]
    return _unit(centred @ axes[:, widest] / variances[widest] ** 0.25)


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit


if __name__ == "__main__":
    main()
