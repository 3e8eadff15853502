"""Recommend films from ratings, to a known viewer and to a new one."""

import numpy as np
import pandas as pd

import rankfill as rf

rng = np.random.default_rng(0)
genres = ["comedy", "horror", "western"]
films = np.array([f"{genre} {number}" for genre in genres for number in range(100)])
liking = np.repeat(rng.normal(size=(1000, 3)), 100, axis=1) + rng.normal(0, 0.4, 300)
users, seen = np.nonzero(rng.random(liking.shape) < 0.08)
stars = np.clip(np.round(3 + liking[users, seen] + rng.normal(0, 0.5, len(users))), 1, 5)
ratings = pd.DataFrame({"user": users, "film": films[seen], "stars": stars})

train, test = rf.Observations.from_frame(ratings, row="user", col="film", value="stars").split(0.1)
fit = rf.complete(train)
print(f"held-out RMSE: {fit.evaluate(test).rmse:.2f} stars")
print("for user 7:", ", ".join(fit.recommend(7, n=3)[0]))

newcomer = pd.DataFrame([{"western 1": 5, "western 2": 5, "horror 1": 1, "comedy 1": 2}])
print("for one who likes westerns:", ", ".join(fit.recommend(new_rows=newcomer, n=3)[0][0]))
