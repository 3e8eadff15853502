"""How `complete` finds the rank: a list of moves, and one trial that keeps or undoes a move."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankfill.completion.bayes.components import (
    ANNEALING,
    add_from_residual,
    drop_components,
    participation,
    residual_has_signal,
)
from rankfill.completion.bayes.sweep import State

# With the bias, this is a whole number of vector registers.
_FIRST_RANK = 31
# A move is tried once a sweep changes the bound by less, for each entry, so that its effect shows.
_SETTLED = 1e-3
# When the noise falls below this share of that under which components were added, weaker ones may show.
_NOISE_FALL = 0.3
# Growing adds half the rank, so that few trials reach a high one; but at least so many components.
_LEAST_GROWTH = 8
# New components need a few sweeps to pay for themselves.
_SWEEPS_TO_GROW = 8
# Given longer, the bound would also give up the real but weak components of a narrow table.
_SWEEPS_TO_DROP = 3
# Noise alone sustains no component with a higher SNR.
_WEAK_SNR = 2.0
# Real components fade gradually. Weak ones that lie this factor below the rest are of another kind.
_SNR_GAP = 5.0
# No more components than these outlast the pruning where there is no signal at all.
_MOST_FROM_NOISE = 4
# Below this share of the variance, the noise is too small to shrink a spurious component.
_NO_NOISE = 1e-4
# A spike has under this share of the strongest SNR, as it only patches what the others left.
_FAINT = 1e-3
# It also lives on under this share of the rows or columns, where a real component has about a third.
_SPIKE_SHARE = 0.03


class Move(NamedTuple):
    apply: Callable[[State], None]
    sweeps: int  # that its trial may take
    gain: float  # that it must bring, for each entry


@dataclass
class _Trial:
    fallback: State
    to_beat: float
    sweeps_left: int


class RankSearch:
    """The priors prune most components that are not needed, but none grows from nothing.

    So once the fit has settled, a move is tried. It is undone unless the bound soon falls.
    """

    def __init__(self, state: State, max_rank: int, warm: bool, rng: np.random.Generator) -> None:
        self.state, self._max_rank, self._rng = state, max_rank, rng
        self._trial: _Trial | None = None
        self._dropped_to: set[int] = set()
        # When components were last added: the noise, and the rank if nearly all of them stay.
        self._added_under, self._full_from = math.inf, math.inf
        self._residual_unseen = warm
        if not warm:
            self._add(state, _FIRST_RANK - state.rank)

    def review(self, change: float, time_left: bool) -> bool:
        """Act after a sweep that changed the bound by `change` an entry. True while in doubt."""
        state = self.state
        if self._trial is not None:
            self._judge(self._trial, time_left)
            return True
        if time_left and self._drop_spikes():
            return True
        settled = change < _SETTLED and not state.pruning
        if settled and self._residual_unseen:
            # A warm start tries to grow, unless what it leaves is plainly noise.
            self._residual_unseen = False
            if not residual_has_signal(state, self._rng):
                self._added_under = ANNEALING * state.noise
        move = (self._drop_weak() or self._grow()) if time_left and not state.exact else None
        if move is not None and settled:
            to_beat = state.bound - move.gain * len(state.entries)
            self._trial = _Trial(state.copy(), to_beat, move.sweeps)
            move.apply(state)
        return move is not None or state.pruning

    def _judge(self, trial: _Trial, time_left: bool) -> None:
        trial.sweeps_left -= 1
        added = self.state.rank - trial.fallback.rank
        if self.state.bound < trial.to_beat:
            self._trial = None
        elif trial.sweeps_left == 0 or added == 0 or not time_left:
            if added >= 0:
                self._full_from = math.inf
            self.state, self._trial = trial.fallback, None

    def _drop_spikes(self) -> bool:
        """Without noise nothing shrinks, so a faint component that only patches a few rows would stay,
        and keep their holes wrong. No short trial shows that. If it is real, growing brings it back.
        """
        state = self.state
        faint = state.snr < _FAINT * state.snr.max(initial=0)
        if state.noise > _NO_NOISE or not faint.any():
            return False
        spikes = faint & (participation(state) < _SPIKE_SHARE)
        if not spikes.any() or np.count_nonzero(~spikes) in self._dropped_to:
            return False
        drop_components(state, spikes)
        self._dropped_to.add(state.rank)
        self._added_under = math.inf
        return True

    # The moves. Each is None where it has nothing to offer.

    def _drop_weak(self) -> Move | None:
        """Components can stand in for noise at so little cost that they are hardly pruned."""
        snr = self.state.snr
        weak = snr < _WEAK_SNR
        if not weak.any() or np.count_nonzero(~weak) in self._dropped_to:
            return None
        if weak.all():
            apart = len(snr) <= _MOST_FROM_NOISE
        else:
            apart = bool(snr[~weak].min() > _SNR_GAP * snr[weak].max())

        def apply(state: State) -> None:
            drop_components(state, weak)
            self._dropped_to.add(state.rank)

        return Move(apply, _SWEEPS_TO_DROP, gain=0.0) if apart else None

    def _grow(self) -> Move | None:
        """If nearly all that were last added have stayed, or the noise has since fallen far."""
        rank = self.state.rank
        wanted = rank >= self._full_from or self.state.noise < _NOISE_FALL * self._added_under
        if not wanted or rank >= self._max_rank:
            return None
        count = max(_LEAST_GROWTH, rank // 2)
        return Move(lambda state: self._add(state, count), _SWEEPS_TO_GROW, gain=_SETTLED)

    def _add(self, state: State, count: int) -> None:
        count = max(0, min(count, self._max_rank - state.rank))
        self._added_under = ANNEALING * state.noise
        add_from_residual(state, count, self._rng)
        self._full_from = state.rank - count // 8  # nearly all: seven in eight
