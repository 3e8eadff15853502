"""`inpaint` beside scikit-image's `inpaint_biharmonic`. Usage: python -m bench.images [NAME ...]"""

import sys
import time
from statistics import median

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data, restoration, transform

import rankfill as rf

MAIN = ("astronaut", "coffee", "chelsea")
# Those that the constants were chosen on, and those that they were not.
TUNED = (
    "camera",
    "moon",
    "brick",
    "grass",
    "rocket",
    "coins",
    "clock",
    "hubble_deep_field",
    "cell",
    "retina",
    "colorwheel",
)
UNSEEN = ("gravel", "text", "page", "logo", "stereo_motorcycle", "microaneurysms")


def photo(name: str, side: int = 300) -> np.ndarray:
    """The central square of one of scikit-image's photos, resized, between 0 and 1."""
    image = getattr(data, name)()
    image = image[0] if isinstance(image, tuple) else image
    length = min(image.shape[:2])
    top, left = ((size - length) // 2 for size in image.shape[:2])
    return transform.resize(image[top : top + length, left : left + length], (side, side))


def damage(side: int = 300) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    scattered = rng.random((side, side)) >= 0.15
    scratches, text = Image.new("L", (side, side)), Image.new("L", (side, side))
    for ends in rng.integers(side, size=(14, 4)).tolist():
        ImageDraw.Draw(scratches).line(ends, 255, int(rng.integers(2, 8)))
    for y in range(0, side, 30):
        words = "The quick brown fox jumps over"[y // 30 % 9 :]
        ImageDraw.Draw(text).text(
            (y % 17, y), words, 255, ImageFont.load_default(24), stroke_width=1
        )
    return {
        "15% known": scattered,
        "scratches": np.array(scratches) > 0,
        "text": np.array(text) > 0,
    }


def race(image: np.ndarray, missing: np.ndarray, qualities: tuple[str, ...], repeats: int):
    """For biharmonic inpainting and then each quality: the PSNR, and the median seconds."""
    holed, axis = np.where(missing.T, 0, image.T).T, -1 if image.ndim == 3 else None
    calls = [lambda: restoration.inpaint_biharmonic(holed, missing, channel_axis=axis)]
    calls += [lambda each=each: rf.inpaint(holed, missing, quality=each) for each in qualities]
    scores, seconds = [0.0] * len(calls), [[] for _ in calls]
    for _ in range(repeats):
        for place, call in enumerate(calls):
            start = time.perf_counter()
            filled = call()
            seconds[place].append(time.perf_counter() - start)
            scores[place] = rf.psnr(image, filled)
    return np.array(scores), np.array([median(times) for times in seconds])


def photos() -> None:
    qualities = ("fast", "default", "best")
    for kind, missing in damage().items():
        scores, seconds = np.swapaxes([race(photo(n), missing, qualities, 3) for n in MAIN], 0, 1)
        print(f"  {kind}: biharmonic {scores[:, 0].round(2)} dB in {seconds[:, 0].mean():.3f} s")
        for place, quality in enumerate(qualities, 1):
            gains = scores[:, place] - scores[:, 0]
            print(
                f"    {quality}: {gains.round(2)}, mean {gains.mean():+.2f} dB "
                f"in {seconds[:, place].mean():.3f} s"
            )


def other_photos() -> None:
    for kind, missing in damage().items():
        for names in (TUNED, UNSEEN):
            gains = {n: np.diff(race(photo(n), missing, ("default",), 1)[0])[0] for n in names}
            print(f"  {kind}:", ", ".join(f"{name} {gain:+.2f}" for name, gain in gains.items()))


def growth() -> None:
    for side in (300, 600, 1200, 2400):
        image, missing = photo("astronaut", side), damage(side)["15% known"]
        start = time.perf_counter()
        rf.inpaint(image, missing)
        print(
            f"  {side} x {side}: {(time.perf_counter() - start) / side**2 * 1e6:.2f} s a megapixel"
        )


if __name__ == "__main__":
    for each in (photos, other_photos, growth):
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(each.__name__)
            each()
