"""How `complete` finds the rank: when to offer more directions, and when to take some away."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from rankfill.checks import Array
from rankfill.completion.bayes.variational import OPTIMISM, Variational

_FIRST_OFFER = 31  # with the bias, a whole number of vector registers
_TRIAL_SWEEPS = 8


class RankSearch:
    """The priors fade most directions that are not needed, but none grows from nothing.

    So when the fit settles, more are offered if there may be more to find: if nearly all of the
    last offer stayed, or the noise is now far below the level at which that offer was judged. Then
    the weakest are dropped if they may be noise. Each move is a trial, which is undone unless the
    free energy soon falls.
    """

    def __init__(self, state: Variational, cap: int, warm: bool, rng: np.random.Generator) -> None:
        self.state, self._cap, self._rng = state, cap, rng
        self._judged_at, self._crowded_from = OPTIMISM * state.noise, math.inf
        self._fallback: Variational | None = None
        self._to_beat, self._sweeps_left = math.inf, 0
        self._drops_spikes, self._drops_tail, self._relevels = True, True, 2
        self._drops_bulk, self._crowded_if_undone = True, math.inf
        if not warm:
            self._offer(_FIRST_OFFER - state.rank)

    def review(self, change: float, time_left: bool) -> bool:
        """Act after a sweep that changed the free energy by `change`. True while in doubt."""
        state = self.state
        if self._fallback is not None:
            self._judge_trial(self._fallback, time_left)
            return True
        if (
            self._drops_spikes
            and state.noise < 1e-4 * state.unit
            and (spikes := self._spikes()).any()
        ):
            state.drop(spikes)
            self._judged_at = math.inf
            return True
        move = self._next_move() if time_left and not state.exact else None
        if move is not None and change < 1e-3 and not state.fading:
            self._fallback, self._sweeps_left = state.copy(), _TRIAL_SWEEPS
            self._to_beat = state.free_energy - 1e-3 * state.size
            self._crowded_if_undone = math.inf
            move()
        return move is not None or state.fading

    def _next_move(self) -> Callable[[], None] | None:
        state = self.state
        side = state.variables.side
        # A line that starts badly can settle as a very noisy one, held there by the prior.
        if (
            self._relevels
            and state.noise < 1e-2 * state.unit
            and np.median(side.precision) > 100 * side.precision.min()
        ):
            return self._relevel
        if self._drops_bulk and self._bulk().any():
            return self._drop_bulk
        wanted = state.rank >= self._crowded_from or state.noise < 0.3 * self._judged_at
        if wanted and state.rank < self._cap:
            return self._grow
        return self._drop_tail if self._drops_tail and self._weak_tail().any() else None

    def _relevel(self) -> None:
        self._relevels -= 1
        self.state.variables.side.precision[:] = (
            self.state.variables.side.precision.max() / OPTIMISM
        )

    def _grow(self) -> None:
        self._drops_spikes &= self._judged_at < math.inf
        self._offer(max(8, self.state.rank // 2))

    def _drop_tail(self) -> None:
        self._drops_tail, self._sweeps_left, self._to_beat = False, 3, self.state.free_energy
        self.state.drop(self._weak_tail())

    def _drop_bulk(self) -> None:
        self._drops_bulk, self._sweeps_left, self._to_beat = False, 4, self.state.free_energy
        self._crowded_if_undone = self._crowded_from
        self.state.drop(self._bulk())

    def _bulk(self) -> Array:
        """In a long, narrow table, directions can stand in for noise at so little cost that they
        hardly fade. They are then many, alike in strength, and far below the rest.
        """
        strengths = self.state.strengths
        ordered = np.sort(strengths)[::-1]
        if len(ordered) < max(6, self.state.variables.entries.shape[0] / 4):
            return np.zeros(len(ordered), bool)
        tail = ordered[1 + np.argmax(ordered[:-5] / ordered[1:-4]) :]
        apart = ordered[-len(tail) - 1] > 5 * tail[0] and np.median(tail) > 0.25 * tail[0]
        return np.asarray((strengths <= tail[0]) & apart)

    def _spikes(self) -> Array:
        """Without noise nothing shrinks, so a weak direction that only patches a few lines would
        stay, and keep those lines wrong. If it is real, the next offer brings it back for good.
        """
        strengths = self.state.strengths
        return np.asarray(
            np.logical_and(self.state.reaches() < 0.03, strengths < 1e-3 * strengths.max(initial=0))
        )

    def _weak_tail(self) -> Array:
        """The largest directions of pure noise can hold on, a few at most and well apart from the rest."""
        strengths = self.state.strengths
        weak = strengths < 2
        apart = weak.all() or not weak.any() or strengths[~weak].min() > 5 * strengths[weak].max()
        return np.asarray(weak & (apart and weak.sum() <= 4))

    def _offer(self, count: int) -> None:
        count = max(0, min(count, self._cap - self.state.rank))
        self._judged_at = OPTIMISM * self.state.noise
        self.state.offer(count, self._rng)
        self._crowded_from = self.state.rank - count // 8

    def _judge_trial(self, fallback: Variational, time_left: bool) -> None:
        self._sweeps_left -= 1
        if self.state.free_energy < self._to_beat:
            self._fallback = None
        elif self._sweeps_left == 0 or not time_left:
            self.state, self._fallback, self._crowded_from = fallback, None, self._crowded_if_undone
