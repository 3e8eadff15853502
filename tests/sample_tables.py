"""The clean tables that the tests of files save in many ways."""

import pandas as pd

import rankfill as rf
from problems import planted, ratings

VALUES = (planted((30, 5), 1, observed=0.85, noise=0.1)[0] * [1, 1, 1, 1, 900]).round(2)
TABLE = pd.DataFrame(VALUES, columns=list("abcde"))
NAMED = TABLE.set_axis([f"Zoë {k}" for k in range(30)])
TEXT, FILLED = TABLE.to_csv(index=False), rf.complete(VALUES).fill()
RATINGS = ratings(40, 40)
