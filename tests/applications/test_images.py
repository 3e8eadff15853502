import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data, metrics, restoration

import rankfill as rf

PHOTO = data.astronaut()[60:160, 170:270]
MISSING = np.random.default_rng(0).random(PHOTO.shape[:2]) < 0.6
FORMS = {
    "rgb": PHOTO,
    "grey": PHOTO[..., 1],
    "one channel": PHOTO[..., :1],
    "rgba": np.dstack([PHOTO, np.full(MISSING.shape, 255, np.uint8)]),
    "16 bits": PHOTO * np.uint16(257),
    "signed": PHOTO.astype(np.int16) - 128,
    "float32": PHOTO / np.float32(255),
    "tiny": PHOTO * 1e-40,
    "offset": PHOTO + 1e9,
    "strided": np.asfortranarray(PHOTO)[::-1],
}


def rms(first, second):
    return np.sqrt(np.mean((first.astype(float) - second) ** 2)) / np.ptp(second.astype(float))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_comes_back_as_it_went(name):
    image = FORMS[name]
    damaged = np.where(MISSING.T, 77, image.T).T
    filled = rf.inpaint(damaged, MISSING)
    assert (filled.dtype, filled.shape) == (image.dtype, image.shape)
    assert_array_equal(filled[~MISSING], image[~MISSING])
    assert_array_equal(filled, rf.inpaint(image, 255 * MISSING, n_threads=1))
    assert rms(filled, image) < 0.05


@pytest.mark.parametrize("kind", ["scattered", "scratches"])
def test_patches_beat_biharmonic_inpainting(kind):
    y, x = np.indices(MISSING.shape)
    missing = MISSING if kind == "scattered" else ((y + 2 * x) % 41 < 5) | (y % 30 < 2)
    smooth = restoration.inpaint_biharmonic(PHOTO / 255, missing, channel_axis=-1)
    errors = [rms(rf.inpaint(PHOTO, missing, quality=each), PHOTO) for each in ("default", "best")]
    assert max(errors) < 0.95 * rms(255 * smooth, PHOTO)


def test_holes_may_be_nan_or_masked_and_backends_agree():
    image, missing = PHOTO[:30, :30] / 255, MISSING[:30, :30, None].repeat(3, 2)
    expected = rf.inpaint(image, missing)
    assert_array_equal(rf.inpaint(np.where(missing, np.nan, image)), expected)
    assert_array_equal(rf.inpaint(np.ma.array(image, mask=missing)), expected)
    assert rms(rf.inpaint(image, missing, backend="numpy"), expected) < 2e-3


@pytest.mark.parametrize("shape", [(1, 2), (1, 50), (50, 1), (3, 3), (9, 10), (200, 200)])
def test_one_known_pixel_fills_any_shape(shape):
    missing = np.arange(np.prod(shape)).reshape(shape) > 0
    assert_array_equal(rf.inpaint(np.full(shape, 9, np.uint8) * ~missing, missing), 9)


def test_a_solver_runs_channel_by_channel():
    holed = np.where(MISSING[..., None], np.nan, PHOTO / 255)
    expected = (
        rf.als(holed[..., 1], 5, 0.5)
        .fill()
        .clip(np.nanmin(holed[..., 1]), np.nanmax(holed[..., 1]))
    )
    assert_allclose(rf.inpaint(holed, method="als", rank=5, lam=0.5)[..., 1], expected)


@pytest.mark.parametrize(
    ("image", "missing", "message"),
    [
        (PHOTO, None, "which pixels"),
        (PHOTO, MISSING[1:], "shape"),
        (PHOTO, MISSING | True, "every pixel"),
        (PHOTO, PHOTO[..., 0], "True and False"),
        (PHOTO.T, MISSING, "at most 4 channels"),
        (np.full((2, 2), np.inf), np.eye(2), r"image\[0, 1\] is inf"),
        (Image.new("P", (2, 2)), np.eye(2), "palette"),
    ],
)
def test_faults_are_named(image, missing, message):
    with pytest.raises(ValueError, match=message):
        rf.inpaint(image, missing)


@pytest.mark.parametrize("name", ["rgb", "grey", "rgba", "16 bits", "float32"])
def test_compression(name):
    image = FORMS[name]
    squares = (np.linalg.svd(np.atleast_3d(image).T.astype(float), compute_uv=False) ** 2).sum(
        axis=0
    )
    errors = np.sqrt(1 - np.cumsum(squares)[:50] / squares.sum())
    found = rf.compress_image(image, 12)
    assert (found.image.dtype, found.image.shape) == (image.dtype, image.shape)
    assert_allclose([found.error, found.ratio], [errors[11], 100 * 100 / (12 * 201)])
    assert rf.compress_image(image, error=0.05).rank == np.argmax(errors <= 0.05) + 1
    assert_allclose(rf.compress_image(image, error=0).image, image, atol=1e-6)
    assert_allclose(
        rf.psnr(image, found.image), metrics.peak_signal_noise_ratio(image, found.image), 1e-6
    )


@pytest.mark.parametrize("name", ["rgb", "grey", "rgba", "16 bits"])
def test_commands(run, name):
    image = FORMS[name][..., 0] if name == "16 bits" else FORMS[name]
    Image.fromarray(image).save("in.png", dpi=(300, 300))
    Image.fromarray(MISSING).save("marks.png")
    run("inpaint in.png --missing marks.png -o out.png")
    with Image.open("out.png") as out:
        assert_array_equal(out, rf.inpaint(image, MISSING), strict=True)
        assert round(out.info["dpi"][0]) == 300
    assert "ratio 9.95 to 1" in run("compress in.png -k 5 -o small.tif --factors f.npz")
    with Image.open("small.tif") as out, np.load("f.npz") as factors:
        assert_array_equal(out, rf.compress_image(image, 5).image)
        assert factors["u"].shape[1:] == (100, 5)


@pytest.mark.parametrize("option", ["--color magenta", "--transparent"])
def test_pixels_marked_in_the_image_itself(run, option):
    Image.fromarray(np.where(MISSING[..., None], np.uint8([255, 0, 255, 0]), FORMS["rgba"])).save(
        "in.png"
    )
    run(f"inpaint in.png {option} -o out.png")
    with Image.open("out.png") as out:
        assert_array_equal(out, rf.inpaint(FORMS["rgba"], MISSING))
    assert "image format" in run(f"inpaint in.png {option} -o out.txt", status=1)


def test_commands_refuse_what_would_spoil_a_picture(run):
    Image.fromarray(FORMS["16 bits"][..., 0]).save("deep.png")
    Image.fromarray(np.full((9, 9), 76, np.uint8)).save("grey.png")
    assert "more than 8 bits" in run("compress deep.png -k 3 -o out.webp", status=1)
    assert "no pixel" in run("inpaint grey.png --color red -o out.png", status=1)


def test_psnr_takes_in_every_band_of_a_large_image(rng):
    image, other = rng.random((2, 400, 300))
    assert rf.psnr(image, other) == pytest.approx(-10 * np.log10(np.mean((image - other) ** 2)))
    image[-1, -1] = 2
    with pytest.raises(ValueError, match="give peak"):
        rf.psnr(image, other)
