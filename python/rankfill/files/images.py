"""Image files, through Pillow, and the pixels that they mark as missing."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageOps

from rankfill.atomic import replacing
from rankfill.checks import Array

_KEPT_MODES = ("L", "LA", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16L", "I;16B")
_FAITHFUL: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True, "exact": True},
}


@dataclass(frozen=True)
class Picture:
    """The pixels, upright as a viewer shows them, and what must be saved with them."""

    pixels: Array
    mode: str
    notes: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Picture:
        with _opened(path) as file:
            if getattr(file, "n_frames", 1) > 1 and file.format != "MPO":
                raise ValueError(f"{path} has several frames; save the one that is meant by itself")
            if file.mode in ("RGB", "RGBA") and any(";16" in str(tile[3]) for tile in file.tile):
                raise ValueError(
                    f"{path} has 16 bits a colour, of which Pillow keeps 8; load it with another "
                    "library and call rankfill from Python"
                )
            image = ImageOps.exif_transpose(file)
        if image.mode not in _KEPT_MODES or (
            image.mode in ("L", "RGB") and image.has_transparency_data
        ):
            base = "L" if image.mode in ("1", "L") else "RGB"
            image = image.convert(base + "A" * image.has_transparency_data)
        notes = {
            name: image.info[name]
            for name in ("icc_profile", "exif", "dpi")
            if image.info.get(name)
        }
        pixels = np.asarray(image)
        return cls(pixels.astype(pixels.dtype.newbyteorder("=")), image.mode, notes)

    def write(self, pixels: Array, path: Path) -> None:
        with replacing(path) as scratch:
            self._save(pixels, scratch, path)

    def check_output(self, path: Path) -> None:
        """Before the work, and since Pillow would clip deep values to 8 bits in silence."""
        deep = (".tif", ".tiff", *[".png"] * self.mode.startswith("I;"))
        if self.pixels.itemsize > 1 and path.suffix.lower() not in deep:
            raise ValueError(
                f"{path} cannot hold more than 8 bits a pixel; write {' or '.join(deep)}"
            )
        self._save(self.pixels[:1, :1], io.BytesIO(), path)

    def _save(self, pixels: Array, target: Any, path: Path) -> None:
        kind = Image.registered_extensions().get(path.suffix.lower())
        if kind not in Image.SAVE:
            raise ValueError(
                f"cannot write {path}: give it the ending of an image format, such as .png"
            )
        mode = "I;16" if self.mode.startswith("I;") else self.mode
        image = Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())
        image.save(target, kind, **self.notes, **_FAITHFUL.get(kind, {}))

    def coloured(self, colour: str) -> Array:
        """The pixels of exactly this colour, such as "magenta" or "#ff00ff"."""
        if self.mode not in ("L", "LA", "RGB", "RGBA"):
            raise ValueError("a colour can mark pixels only in an 8-bit grey or RGB image")
        layers = np.atleast_3d(self.pixels)[..., : len(self.mode.rstrip("A"))]
        return np.asarray((layers == ImageColor.getrgb(colour)[:3]).all(axis=2))

    def transparent(self) -> Array:
        if not self.mode.endswith("A"):
            raise ValueError("the image has no transparency")
        return np.asarray(self.pixels[..., -1] == 0)


def read_marks(path: Path) -> Array:
    """True where an image is light, and not transparent."""
    picture = Picture.read(path)
    layers = np.atleast_3d(picture.pixels).astype(np.float64)
    alpha = picture.mode.endswith("A")
    light = layers[..., :-1].max(axis=2) * layers[..., -1] if alpha else layers.max(axis=2)
    return np.asarray(light > light.max() / 2)


def is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in (".jpg", ".jpeg")


def _opened(path: Path) -> Any:
    try:
        return Image.open(path)
    except Image.DecompressionBombError as error:
        raise ValueError(f"{path} is too large: {error}") from None
