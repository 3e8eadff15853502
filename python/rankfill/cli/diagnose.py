"""Say whether a file's entries can determine its holes.

examples:
  rankfill diagnose table.csv
  rankfill diagnose ratings.csv --long --rank 10
"""

import argparse
import dataclasses

from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.cli.source import Source
from rankfill.completion import diagnose


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_data(parser)
    parser.add_argument("--rank", type=int, help="learned from the data by default")


def run(args: argparse.Namespace, report: Reporter) -> None:
    source = Source.read(args)
    found = diagnose(source.data, args.rank)
    report.say(str(found), **dataclasses.asdict(found))
    source.describe(report)
