"""Each example runs, and prints figures that bear out what it sets out to show."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def output_of(capsys, tmp_path, monkeypatch, figures):
    monkeypatch.chdir(tmp_path)

    def run(name):
        runpy.run_path(EXAMPLES / f"{name}.py", run_name="__main__")
        return capsys.readouterr().out

    return run


def rest_of_line(output, words):
    return re.search(f"{re.escape(words)}(.*)", output)[1].strip()


def numbers_after(output, words):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", rest_of_line(output, words))]


def number_after(output, words):
    return numbers_after(output, words)[0]


def names_after(output, words):
    return rest_of_line(output, words).split(", ")


def is_a_picture(path):
    with Image.open(path) as image:
        return np.std(image.convert("L")) > 0


def test_every_example_has_a_test():
    tested = {name.removeprefix("test_") for name in globals()} | {"demo"}  # that is in cli/
    assert {path.stem for path in EXAMPLES.glob("*.py")} - tested == set()


def test_lsa(output_of):
    output = output_of("lsa")
    modules = [name.split(".")[1] for name in names_after(output, "lowpass filter:")]
    assert modules == ["signal"] * 3
    root_finders = {"bisect", "brenth", "brentq", "ridder", "toms748"}
    assert {name.split(".")[2] for name in names_after(output, "in an interval:")} <= root_finders
    assert "eigenvectors" in names_after(output, "eigenvalues:")
    assert "null" in names_after(output, "hypothesis:")
    assert {"highpass", "bandpass"} <= set(names_after(output, "lowpass:"))


def test_photo(output_of):
    output = output_of("photo")
    assert 28 < number_after(output, "PSNR") < 30
    rank, error, _, ratio = numbers_after(output, "rank")
    assert 4.5 < error <= 5
    assert ratio == pytest.approx(300 * 300 / (rank * 601), abs=0.05)
    assert is_a_picture("photo.png")


def test_pipeline(output_of):
    output = output_of("pipeline")
    means, ours = (
        number_after(output, f"{name}Imputer: accuracy") for name in ("Simple", "LowRank")
    )
    assert ours > means + 2 > 80


def test_recommend(output_of):
    output = output_of("recommend")
    assert 0.5 < number_after(output, "RMSE:") < 0.65  # the noise alone has 0.5, before rounding
    genres = [
        [film.split()[0] for film in names_after(output, words)]
        for words in ("user 7:", "westerns:")
    ]
    assert genres == [["comedy"] * 3, ["western"] * 3]


def test_sensors(output_of):
    output = output_of("sensors")
    assert "150 nodes in 2 dimensions, 0 unfixed" in output
    assert 0.1 < number_after(output, "median error:") < 0.45  # a typical distance is off by 0.75
    assert is_a_picture("sensors.png")


def test_system(output_of):
    output = output_of("system")
    poles = [complex(each) for each in re.findall(r"-?[\d.]+[+-][\d.]+j", output.replace(" ", ""))]
    assert_allclose(poles, [-0.5, 0.8 - 0.4j, 0.8 + 0.4j], atol=0.02)
    assert_allclose(numbers_after(output, "step response:"), [0, 1, 2.7, 4.57, 6.227], atol=0.03)
    assert 0 < number_after(output, "more than") < 0.1


def test_transfer(output_of):
    output = output_of("transfer")
    assert "with 1 new direction" in output
    plain, alone, helped = (
        number_after(output, f"{name}: error")
        for name in ("sample covariance", "without the source", "with the source")
    )
    assert helped < 0.9 * alone < 0.9 * plain


def test_video(output_of):
    output = output_of("video")
    assert number_after(output, "rank") == 1
    assert number_after(output, "in the background:") < 0.002
    assert is_a_picture("video.png")
