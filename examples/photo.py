"""Restore a photo from 15% of its pixels, and compress one. Writes photo.png."""

import numpy as np
from skimage import data

import rankfill as rf

photo = data.astronaut()[:300, 80:380]
missing = np.random.default_rng(0).random(photo.shape[:2]) > 0.15
damaged = np.where(missing[..., None], 0, photo)

restored = rf.inpaint(damaged, missing=missing)
print(f"restored: PSNR {rf.psnr(photo, restored):.1f} dB")
rf.plot.before_after(damaged, restored).figure.savefig("photo.png")

small = rf.compress_image(photo, error=0.05)
print(f"rank {small.rank} is within {small.error:.1%}, with 1 number for {small.ratio:.1f} pixels")
