"""Fill the missing pixels of an image.

examples:
  rankfill inpaint photo.png --missing marks.png -o restored.png
  rankfill inpaint photo.png --color magenta --quality best -o restored.png
  rankfill inpaint photo.png --transparent --method wlmf --rank 20 -o restored.png
"""

import argparse
import time
from pathlib import Path

from rankfill import checks
from rankfill.applications.images.inpaint import METHODS, inpaint
from rankfill.applications.images.patch_groups import QUALITIES
from rankfill.cli import arguments
from rankfill.cli.report import Reporter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", required=True)
    marks = parser.add_mutually_exclusive_group(required=True)
    marks.add_argument(
        "--missing", type=Path, metavar="MARKS", help="an image, white where to fill"
    )
    marks.add_argument("--color", help="fill the pixels of this colour, such as red or '#ff00ff'")
    marks.add_argument("--transparent", action="store_true", help="fill the transparent pixels")
    parser.add_argument("--quality", choices=QUALITIES, default="default")
    parser.add_argument(
        "--method", choices=METHODS, default="patches", metavar="M", help="patches, or a solver"
    )
    parser.add_argument("--rank", type=int, help="for a solver")


def run(args: argparse.Namespace, report: Reporter) -> None:
    from rankfill.files import images

    arguments.check_folders(args.output)
    if args.missing:
        arguments.check_distinct(args.missing, args.output)
    if images.is_jpeg(args.output):  # which would change the known pixels of the only copy
        arguments.check_distinct(args.image, args.output)
    if args.color and images.is_jpeg(args.image):
        raise ValueError("JPEG blurs a painted colour; save the image as PNG, or pass --missing")
    picture = images.Picture.read(args.image)
    picture.check_output(args.output)
    if args.missing:
        missing = images.read_marks(args.missing)
    else:
        missing = picture.transparent() if args.transparent else picture.coloured(args.color)
    if not missing.any():
        raise ValueError("no pixel is marked as missing")
    start, options = time.perf_counter(), {} if args.rank is None else {"rank": args.rank}
    filled = inpaint(picture.pixels, missing, method=args.method, quality=args.quality, **options)
    seconds, count = time.perf_counter() - start, int(missing.sum())
    line = f"filled {count:,} of {missing.size:,} pixels in {seconds:.2f} s"
    report.say(line, shape=filled.shape, filled=count, seconds=seconds)
    if images.is_jpeg(args.output):
        checks.warn("JPEG also changes the known pixels a little; PNG does not", checks.DataWarning)
    picture.write(filled, args.output)
