"""Take the passers-by out of a video whose light changes. Writes video.png."""

import numpy as np
from skimage import data

import rankfill as rf

scene = data.camera()[::6, ::6] / 255
light = 1 + 0.2 * np.sin(np.arange(80) / 9)
frames = light[:, None, None] * scene
for time, frame in enumerate(frames):
    frame[50:70, time : time + 6] = 0
    frame[time : time + 6, 10:22] = 1

parts = rf.robust_pca(frames.reshape(len(frames), -1))  # one frame a row
background = parts.low_rank.to_dense().reshape(frames.shape)
print(parts)
print(
    f"largest error in the background: {np.abs(background - light[:, None, None] * scene).max():.3f}"
)
before, after = (np.uint8(np.clip(each[40], 0, 1) * 255) for each in (frames, background))
rf.plot.before_after(before, after).figure.savefig("video.png")
