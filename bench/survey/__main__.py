"""Time every public function and command beside its best peer, or else the plain NumPy way."""

import argparse
import re
import sys
import warnings

from bench.race import Runtimes
from bench.survey import applications, commands, matrices, solvers
from bench.survey.match import SIZES, play
from bench.survey.profile import shares
from bench.survey.remote import Peers

parser = argparse.ArgumentParser(prog="python -m bench.survey", description=__doc__)
parser.add_argument("pattern", nargs="?", default="", help="only the cases whose names match")
parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
parser.add_argument("--python", default=sys.executable, help="an interpreter that has the peers")
parser.add_argument("--rscript", default="Rscript", help="the Rscript that has the R peers")
args = parser.parse_args()
warnings.simplefilter("ignore")

lines = []
for module in (solvers, matrices, applications, commands):
    for name, build in module.MATCHES.items():
        for size in args.sizes if re.search(args.pattern, name) else ():
            with Peers(Runtimes([args.python], args.rscript)) as peers:
                match = build(SIZES[size], peers)
                if not match.rivals:
                    print(f"{name}: its peers are missing", file=sys.stderr)
                    continue
                found = play(match)
                short = found.ratio < (2 if size == "large" else 1) and module is not commands
                profile = f"  [{shares(match.ours)}]" if short else ""
            line = (
                f"{name:30} {size:6}{1000 * found.seconds:10.2f} ms {' >'[found.cut_short]}"
                f"{found.ratio:6.2f}x {found.rival:20} Ctrl-C {found.deaf:.2f} s  {found.errors}{profile}"
            )
            print(line, file=sys.stderr, flush=True)
            lines.append((found.ratio, line))
print(
    "\nWorst first. Then come our error and the rival's, and the profile of a call that falls short."
)
print(*(line for _, line in sorted(lines)), sep="\n")
