"""Compares text encoders on two CSV files with the columns `text` and `label`.

Logistic regression learns from a sample of each file, and is scored on the sample of the other.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from artn_jax.data.scalers import Centring
from artn_jax.data.tokens import open_tokenizer, read_tokenizer, token_ids
from artn_jax.inference.embedder import Embedder
from artn_jax.models.bert import MAX_TOKENS, MULTILINGUAL
from artn_jax.models.network import Architecture
from artn_jax.models.pretrained import tokenizer_file

ENCODERS = {  # With the limit of tokens that `artn adapt` gives each.
    "intfloat/e5-small-v2": MAX_TOKENS,
    "sentence-transformers/all-MiniLM-L12-v2": 128,
    MULTILINGUAL: 128,
}
SAMPLE = 300


def mean_accuracy(weights: str, samples: list[pd.DataFrame]) -> float:
    architecture = Architecture("e5_small", weights, frozen_stages=-1)
    tokenizer = open_tokenizer(read_tokenizer(tokenizer_file(architecture)))
    embedder = Embedder(architecture, "none", (MAX_TOKENS,))
    ids = [token_ids(tokenizer, list(x.text), ENCODERS[weights]) for x in samples]
    domains = [(embedder.embed(one), x.label) for one, x in zip(ids, samples, strict=True)]
    accuracies = []
    for (source, labels), (target, truth) in (domains, domains[::-1]):
        scale = Centring.fit(source).apply
        model = LogisticRegression().fit(scale(source), labels, [0.03] * len(labels))
        accuracies.append(model.score(scale(target), truth))
    return float(np.mean(accuracies))


if __name__ == "__main__":
    both = [pd.read_csv(path).sample(SAMPLE, random_state=0) for path in sys.argv[1:3]]
    for name in ENCODERS:
        print(f"{name}: {mean_accuracy(name, both):.1%}", flush=True)
