"""The part of an earlier fit that is worth starting from."""

from rankfill import kernels
from rankfill.checks import Array
from rankfill.linalg import LowRank
from rankfill.observations import Entries


def helpful_directions(
    entries: Entries, x: LowRank, row_bias: Array | None, col_bias: Array | None
) -> LowRank:
    """`x` without the singular directions that make it fit these entries worse.

    A fit of too few entries, or of other data, has such directions, and a solver may never recover
    from them. A fit of these entries has none, however far a penalty has shrunk it.
    """
    while x.rank:
        residual, _ = entries.residual(*x.factors(), row_bias, col_bias)
        # Without s u v', the loss changes by 2 s u'Rv + s^2 c, where c is the curvature along u v'.
        slopes = kernels.inner(x.u, residual.matmat(x.v)).diagonal()
        helpful = 2 * slopes + x.s * entries.curvatures(x.u, x.v).diagonal() >= 0
        if helpful.all():
            break
        u, v = (vectors.compress(helpful, axis=1) for vectors in (x.u, x.v))
        x = LowRank(u, x.s[helpful], v.T)
    return x
