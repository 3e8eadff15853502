"""Approximate an image at a low rank, and report the ratio and the error.

examples:
  rankfill compress photo.png --rank 50 -o small.png
  rankfill compress photo.png --error 0.05 --factors small.npz
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from rankfill.applications import compress_image, psnr
from rankfill.atomic import replacing
from rankfill.cli import arguments
from rankfill.cli.report import Reporter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("-k", "--rank", type=int)
    size.add_argument("--error", type=float, help="the relative error to allow")
    arguments.add_output(parser, "the approximation, as an image,")
    parser.add_argument(
        "--factors", type=Path, metavar="NPZ", help="write each channel's u, s and vt here"
    )


def run(args: argparse.Namespace, report: Reporter) -> None:
    from rankfill.files import images

    arguments.check_distinct(args.image, args.output, args.factors)
    picture = images.Picture.read(args.image)
    if args.output:
        picture.check_output(args.output)
    found = compress_image(picture.pixels, args.rank, error=args.error)
    peak = None if picture.pixels.itemsize <= 2 else float(np.ptp(picture.pixels)) or 1.0
    decibels = psnr(picture.pixels, found.image, peak)
    report.say(
        f"rank {found.rank}: ratio {found.ratio:.3g} to 1, relative error {found.error:.4g}, "
        f"PSNR {decibels:.2f} dB",
        **{"rank": found.rank, "ratio": found.ratio, "error": found.error, "psnr": decibels},
    )
    if args.output:
        picture.write(found.image, args.output)
    if args.factors:
        parts = zip(("u", "s", "vt"), zip(*found.channels, strict=True), strict=True)
        arrays: dict[str, Any] = {name: np.array(part, np.float32) for name, part in parts}
        with replacing(args.factors) as scratch, open(scratch, "wb") as file:
            np.savez(file, **arrays)
