"""Each command as a process, beside the script that one would write for the job."""

import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import rankfill as rf
from bench.survey import inputs
from bench.survey.match import Match

TABLE = "import numpy as np, pandas as pd; t = pd.read_csv('in.csv'); "
PICTURE = "import numpy as np; from PIL import Image; a = np.array(Image.open('in.png')); "
FACTORS = TABLE + "u, v = np.load('factors.npz').values(); "


def write_table(size, folder, holes=True):
    cells = inputs.table(size).table() if holes else inputs.corrupted(size)[0]
    pd.DataFrame(cells).add_prefix("x").to_csv(folder / "in.csv", index=False, float_format="%.5f")


def write_long(size, folder):
    data = inputs.ratings(size)
    frame = pd.DataFrame({"user": data.rows, "item": data.cols, "value": data.values.round(1)})
    frame.to_csv(folder / "in.csv", index=False)
    known = rf.Observations.from_frame(frame, row="user", col="item", value="value")
    fit = rf.als(known, 6, 3, max_iter=3, tol=0)
    fit.save(folder / "model.rf")
    np.savez(folder / "factors.npz", *(np.ones((side, 6)).cumsum(0) % 7 for side in data.shape))


def write_picture(size, folder):
    image = (255 * inputs.photo(size)).astype(np.uint8)
    Image.fromarray(image).save(folder / "in.png")
    Image.fromarray(inputs.generator().random(image.shape[:2]) < 0.6).save(folder / "holes.png")


COMMANDS = {
    "complete in.csv -o out.csv": (
        write_table,
        "t[:] = i.IterativeImputer().fit_transform(t); t.to_csv('out.csv', index=False)",
    ),
    "complete in.csv --long --save out.rf": (
        write_long,
        TABLE + "import cmfrec, pickle; t.columns = 'UserId', 'ItemId', 'Rating'; "
        "pickle.dump(cmfrec.CMF(16, use_float=True, verbose=False).fit(t), open('out', 'wb'))",
    ),
    "predict model.rf in.csv -o out.csv": (
        write_long,
        FACTORS + "t['value'] = np.einsum('ij,ij->i', u[t.user], v[t.item]); "
        "t.to_csv('out.csv', index=False)",
    ),
    "recommend model.rf -o out.csv": (
        write_long,
        FACTORS + "s = u @ v.T; s[t.user, t.item] = -np.inf; "
        "b = np.argpartition(-s, 10, axis=1)[:, :10]; r = np.arange(b.size) // 10; "
        "pd.DataFrame({0: r, 1: b.ravel(), 2: s[r, b.ravel()]}).to_csv('out.csv')",
    ),
    "diagnose in.csv --long": (
        write_long,
        TABLE + "import scipy.sparse as p; a = p.csr_array((t.value, (t.user, t.item))); "
        "t.user.value_counts(); t.item.value_counts(); p.linalg.svds(a, 10); "
        "p.csgraph.connected_components(p.bmat([[None, a], [a.T, None]]))",
    ),
    "svd in.csv -k 5": (partial(write_table, holes=False), TABLE + "np.linalg.svd(t, False)"),
    "rpca in.csv -o out.csv": (
        partial(write_table, holes=False),
        TABLE + "import pyrpca; t[:] = pyrpca.rpca_pcp_ialm(t.values, len(t) ** -0.5, "
        "verbose=False)[0]; t.to_csv('out.csv', index=False)",
    ),
    "inpaint in.png --missing holes.png -o out.png": (
        write_picture,
        PICTURE + "from skimage.restoration import inpaint_biharmonic as fill; "
        "a = fill(a, np.array(Image.open('holes.png').convert('L')) > 0, channel_axis=-1); "
        "Image.fromarray((255 * a).astype('u1')).save('out.png')",
    ),
    "compress in.png --rank 10 -o out.png": (
        write_picture,
        PICTURE + "u, s, v = np.linalg.svd(a.reshape(len(a), -1), False); "
        "b = (u[:, :10] * s[:10] @ v[:10]).clip(0, 255).reshape(a.shape); "
        "Image.fromarray(b.astype('u1')).save('out.png')",
    ),
    "info": (lambda *_: None, "import numpy, scipy, pandas; numpy.show_runtime()"),
}


def command(size, peers, line):
    write, script = COMMANDS[line]
    folder = Path(peers.enter_context(tempfile.TemporaryDirectory()))
    write(size, folder)
    compileall.compile_dir(Path(rf.__file__).parent, quiet=1)  # as installing does

    def run(*words):
        return subprocess.run(words, cwd=folder, check=True, capture_output=True)

    return Match(
        partial(run, sys.executable, "-m", "rankfill", *line.split()),
        {"a script": partial(run, peers.runtimes.pythons[0], "-c", script)},
    )


MATCHES = {
    f"rankfill {line.split()[0]}{' --long' * ('--long' in line)}": partial(command, line=line)
    for line in COMMANDS
}
