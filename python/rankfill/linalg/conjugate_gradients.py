"""Conjugate gradients for an unknown that is a matrix."""

from collections.abc import Callable

import numpy as np

from rankfill.checks import Array


def conjugate_gradients(
    apply: Callable[[Array], Array],
    target: Array,
    precondition: Callable[[Array], Array],
    tol: float,
    max_steps: int,
) -> Array:
    """Solve apply(x) = target from zero, until the preconditioned residual has shrunk by `tol`.

    `apply` may be singular: unlike SciPy's, this stops at a direction without curvature.
    """
    x, residual, direction = np.zeros_like(target), target.copy(), precondition(target)
    size = first = np.vdot(residual, direction)
    for _ in range(max_steps):
        if not size > tol**2 * first:
            break
        image = apply(direction)
        curvature = np.vdot(direction, image)
        if not curvature > 1e-10 * size:
            break
        x += size / curvature * direction
        residual -= size / curvature * image
        smooth = precondition(residual)
        size, previous = np.vdot(residual, smooth), size
        direction = smooth + size / previous * direction
    return x
