"""Latent semantic analysis and word vectors, on the docstrings that ship with SciPy."""

import inspect
import re

import numpy as np
from scipy import integrate, interpolate, linalg, optimize, signal, stats
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from rankfill.sklearn import TruncatedSVD

texts = {
    f"{module.__name__}.{name}": function.__doc__.split("Examples\n")[0]
    for module in (integrate, interpolate, linalg, optimize, signal, stats)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__doc__
}
words = {"stop_words": "english", "token_pattern": r"\b[a-z]{3,}\b"}

# Documents: a query finds those on its topic, even if they share no word with it.
lsa = make_pipeline(TfidfVectorizer(**words, sublinear_tf=True), TruncatedSVD(60), Normalizer())
documents = lsa.fit_transform(texts.values())
for query in ("design a lowpass filter", "root of a function in an interval"):
    nearest = np.argsort(-documents @ lsa.transform([query])[0])[:3]
    print(f"{query}:", ", ".join(np.array(list(texts))[nearest]))

# Words: factor the positive pointwise mutual information of words that share a paragraph.
counter = CountVectorizer(**words, binary=True, min_df=8)
present = counter.fit_transform(re.split(r"\n\s*\n", "\n\n".join(texts.values())))
pairs = (present.T @ present).astype(float).tocoo()
totals = np.ravel(pairs.sum(axis=1))
pairs.data = np.log(pairs.data * totals.sum() / (totals[pairs.row] * totals[pairs.col])).clip(0)
vectors = make_pipeline(TruncatedSVD(60), Normalizer()).fit_transform(pairs)
for word in ("eigenvalues", "hypothesis", "lowpass"):
    nearest = np.argsort(-vectors @ vectors[counter.vocabulary_[word]])[1:5]
    print(f"{word}:", ", ".join(counter.get_feature_names_out()[nearest]))
