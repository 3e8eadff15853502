#include "dense/cells.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "dense/tile.hpp"

namespace rankfill {
namespace {

using Eigen::internal::pabs;
using Eigen::internal::pand;
using Eigen::internal::pcmp_eq;
using Eigen::internal::pcmp_le;
using Eigen::internal::pmax;
using Eigen::internal::pmin;
using Eigen::internal::predux;
using Eigen::internal::predux_max;
using Eigen::internal::psub;

constexpr Size kTileRows = 24, kTileCols = 1024;

// Cuts the rows into slabs, and hands each to one task, in runs of one row.
template <class T>
class Runs {
 public:
  explicit Runs(const Difference<T>& d)
      : d_(d),
        right_(Table<T>::copy_of(d.right.transposed())),
        tiles_(ceil_div(d.x.rows, kTileRows)),
        slabs(std::clamp<Size>(d.x.rows * d.x.cols * (d.left.cols + 32) >> 20, 1,
                               std::clamp<Size>(tiles_, 1, 128))) {}

  // body(slab, i, j, count, fit): `fit` holds left right' for `count` cells from (i, j) on. It is
  // padded with zeros, and the body may write to it. The runs of a row come in order.
  template <class Body>
  void each(Body body) const {
    const Size rows = d_.x.rows, cols = d_.x.cols;
    parallel_for(
        slabs, [&] { return Table<T>(kTileRows, std::min(cols, kTileCols)); },
        [&](Size slab, const Table<T>& fit) {
          for (Size tile = tiles_ * slab / slabs; tile < tiles_ * (slab + 1) / slabs; ++tile) {
            const Size top = tile * kTileRows, height = std::min(kTileRows, rows - top);
            for (Size j = 0; j < cols; j += kTileCols) {
              const Size count = std::min(kTileCols, cols - j);
              multiply_block<T>(d_.left.row_range(top, height), right_.columns(j, count), fit, 1,
                                false);
              for (Size i = 0; i < height; ++i) body(slab, top + i, j, count, fit.row(i));
            }
          }
        });
  }

 private:
  const Difference<T>& d_;
  const Table<T> right_;
  const Size tiles_;

 public:
  const Size slabs;
};

// Covers `count` cells with packets: body(at, get, put). Past the end, get(from, fill) reads `fill`
// and put(to, packet) writes nothing.
template <class T, class Body>
EIGEN_ALWAYS_INLINE void for_packets(Size count, Body body) {
  Size at = 0;
  for (; at + kLanes<T> <= count; at += kLanes<T>) {
    body(
        at, [&](const T* from, T) RANKFILL_INLINE { return load(from + at); },
        [&](T* to, const Packet<T>& value) RANKFILL_INLINE { store(to + at, value); });
  }
  if (at == count) return;
  const auto get = [&](const T* from, T fill) RANKFILL_INLINE {
    T lanes[kLanes<T>];
    for (int i = 0; i < kLanes<T>; ++i) lanes[i] = at + i < count ? from[at + i] : fill;
    return load<T>(lanes);
  };
  body(at, get, [&](T* to, const Packet<T>& value) RANKFILL_INLINE {
    T lanes[kLanes<T>];
    store(lanes, value);
    std::copy_n(lanes, count - at, to + at);
  });
}

template <class T>
constexpr T kHole = std::numeric_limits<T>::quiet_NaN();

// Calls found(j, residual, whether it is beyond its limit) for each cell of a run.
template <class T, class Found>
EIGEN_ALWAYS_INLINE void scan_large(const Difference<T>& d, LineLimits<T> limits, Size i, Size j,
                                    Size count, const T* fit, Found found) {
  const T *x = d.x.row(i) + j, *cols = limits.cols + j, row = limits.rows[i];
  for (Size at = 0; at < count; ++at) {
    const T residual = x[at] - fit[at];
    found(j + at, residual, std::abs(residual) > std::max(row, cols[at]));
  }
}

struct Candidate {
  double score;
  std::int64_t place;
  bool operator<(const Candidate& other) const {  // the better first
    return score != other.score ? score > other.score : place < other.place;
  }
};

// Keeps the best `count`, and returns the sum of the scores of the others.
double keep_best(std::vector<Candidate>& candidates, Size count) {
  if (Size(candidates.size()) <= count) return 0;
  std::nth_element(candidates.begin(), candidates.begin() + count, candidates.end());
  double dropped = 0;
  for (auto each = candidates.begin() + count; each != candidates.end(); ++each) {
    dropped += each->score;
  }
  candidates.resize(count);
  return dropped;
}

}  // namespace

template <class T>
Pursued pursuit_step(const Difference<T>& d, View<T> dual, View<T> target, double limit,
                     double slack, double carry) {
  const Runs<T> runs(d);
  std::vector<Pursued> parts(runs.slabs);
  runs.each([&](Size slab, Size i, Size j, Size count, const T* fit) {
    const Packet<T> high = splat(T(limit)), low = splat(T(-limit)), keep = splat(T(carry));
    const Packet<T> gain = splat(T(1 / (1 + slack))), knee = splat(T(slack * limit));
    const Packet<T> bend = splat(T(slack > 0 ? 0.5 / (slack * limit) : 0));
    Packet<T> loss = splat<T>(0), violation = loss, worst = loss, movement = loss, squares = loss;
    T *duals = dual.row(i) + j, *targets = target.row(i) + j;
    const T* cells = d.x.row(i) + j;
    for_packets<T>(count, [&](Size at, auto get, auto put) RANKFILL_INLINE {
      const Packet<T> x = get(cells, kHole<T>), l = load(fit + at), before = get(duals, 0);
      const Packet<T> residual = pand(pcmp_eq(x, x), psub(x, l));
      const Packet<T> after = pmin(high, pmax(low, pmul(gain, padd(residual, before))));
      const Packet<T> change = psub(after, before), z = padd(l, change);
      const Packet<T> moved = psub(z, psub(get(targets, 0), before));
      put(duals, pmul(keep, after));
      put(targets, pmadd(keep, after, z));
      const Packet<T> size = pabs(residual), inside = pmin(size, knee);
      loss = padd(loss, pmadd(pmul(bend, inside), inside, psub(size, inside)));
      violation = pmadd(change, change, violation);
      worst = pmax(worst, pabs(change));
      movement = pmadd(moved, moved, movement);
      squares = pmadd(after, after, squares);
    });
    Pursued& part = parts[slab];
    part = {part.loss + predux(loss), part.violation + predux(violation),
            std::max<double>(part.worst, predux_max(worst)), part.movement + predux(movement),
            part.dual + predux(squares)};
  });
  return std::accumulate(
      parts.begin(), parts.end(), Pursued(), [](const Pursued& a, const Pursued& b) {
        return Pursued{a.loss + b.loss, a.violation + b.violation, std::max(a.worst, b.worst),
                       a.movement + b.movement, a.dual + b.dual};
      });
}

template <class T>
double trim_residuals(const Difference<T>& d, LineLimits<T> limits, double share, View<float> out,
                      View<double> rows, View<double> cols) {
  const Runs<T> runs(d);
  const Table<T> col_sums = Table<T>::zeros(2 * runs.slabs, d.x.cols);
  const Table<double> counts = Table<double>::zeros(runs.slabs, kCacheLine / sizeof(double));
  runs.each([&](Size slab, Size i, Size j, Size count, T* fit) {
    const Packet<T> row = splat(limits.rows[i]), cap = splat(T(share)), one = splat<T>(1);
    Packet<T> sizes = splat<T>(0), energy = sizes, kept = sizes;
    const T *cells = d.x.row(i) + j, *col_limits = limits.cols + j;
    T *col_sizes = col_sums.row(2 * slab) + j, *col_energies = col_sums.row(2 * slab + 1) + j;
    for_packets<T>(count, [&](Size at, auto get, auto) RANKFILL_INLINE {
      const Packet<T> residual = psub(get(cells, kHole<T>), load(fit + at));
      const Packet<T> limit = pmax(row, get(col_limits, 0)), size = pabs(residual);
      const Packet<T> inside = pcmp_le(size, limit), value = pand(inside, residual);
      const Packet<T> capped = pmin(pand(pcmp_eq(size, size), size), pmul(cap, limit));
      store(fit + at, value);
      add_to(col_sizes + at, capped);
      add_to(col_energies + at, pmul(value, value));
      sizes = padd(sizes, capped);
      energy = pmadd(value, value, energy);
      kept = padd(kept, pand(inside, one));
    });
    std::copy_n(fit, count, out.row(i) + j);
    rows(0, i) = (j ? rows(0, i) : 0) + predux(sizes);
    rows(1, i) = (j ? rows(1, i) : 0) + predux(energy);
    counts(slab, 0) += predux(kept);
  });
  double kept = 0;
  std::fill_n(cols.data, 2 * cols.stride, 0.0);
  for (Size line = 0; line < 2 * runs.slabs; ++line) {
    for (Size j = 0; j < d.x.cols; ++j) cols(line % 2, j) += col_sums(line, j);
    if (line % 2) kept += counts(line / 2, 0);
  }
  return kept;
}

template <class T>
void count_large_residuals(const Difference<T>& d, LineLimits<T> limits, std::int64_t* offsets) {
  std::fill_n(offsets, d.x.rows + 1, 0);
  Runs<T>(d).each([&](Size, Size i, Size j, Size count, const T* fit) {
    Size found = 0;
    scan_large(d, limits, i, j, count, fit, [&](Size, T, bool large) { found += large; });
    offsets[i + 1] += found;
  });
  std::partial_sum(offsets, offsets + d.x.rows + 1, offsets);
}

template <class T>
void copy_large_residuals(const Difference<T>& d, LineLimits<T> limits, const Csr& out) {
  std::vector<std::int64_t> next(out.offsets, out.offsets + out.rows);
  Runs<T>(d).each([&](Size, Size i, Size j, Size count, T* fit) {
    // Every cell is written, and the next overwrites it unless it is large: a branch would miss.
    std::int32_t columns[kTileCols];
    Size found = 0;
    scan_large(d, limits, i, j, count, fit, [&](Size column, T residual, bool large) {
      columns[found] = std::int32_t(column);
      fit[found] = residual;
      found += large;
    });
    found = std::min<Size>(found, out.offsets[i + 1] - next[i]);
    std::copy_n(columns, found, out.columns + next[i]);
    std::copy_n(fit, found, static_cast<T*>(out.values.data) + next[i]);
    next[i] += found;
  });
}

template <class T>
Largest largest_residuals(const Difference<T>& d, Size count, bool symmetric, const Csr* less) {
  struct alignas(kCacheLine) Part {
    std::vector<Candidate> best;
    double bar = 0, rest = 0;  // a score must be above the bar to be among the best
  };
  const Runs<T> runs(d);
  std::vector<Part> parts(runs.slabs);
  runs.each([&](Size slab, Size i, Size j, Size length, T* fit) {
    Part& part = parts[slab];
    Vector<T> squares(fit, length);
    squares = ConstVector<T>(d.x.row(i) + j, length) - squares;
    if (less) {
      const std::int32_t *ids = less->columns, *end = ids + less->offsets[i + 1];
      for (auto* at = std::lower_bound(ids + less->offsets[i], end, j);
           at < end && *at < j + length; ++at) {
        fit[*at - j] -= less->values.visit([&](const auto* values) { return T(values[at - ids]); });
      }
    }
    squares = squares.square();
    if (symmetric) {
      squares.head(std::clamp<Size>(i - j, 0, length)) = 0;
      squares.tail(std::clamp<Size>(j + length - 1 - i, 0, length)) *= 2;
    }
    for (Size at = 0; at < length; at += 64) {
      const auto piece = squares.segment(at, std::min<Size>(64, length - at));
      if (count == 0 || !(piece.maxCoeff() > part.bar)) continue;
      for (Size k = at; k < at + piece.size(); ++k) {
        if (fit[k] > part.bar)
          part.best.push_back({std::exchange(fit[k], 0), i * d.x.cols + j + k});
      }
      if (Size(part.best.size()) > 2 * count + 64) {
        part.rest += keep_best(part.best, count);
        part.bar = std::max_element(part.best.begin(), part.best.end())->score;
      }
    }
    part.rest += squares.sum();
  });
  Largest result;
  std::vector<Candidate> best;
  for (const Part& part : parts) {
    best.insert(best.end(), part.best.begin(), part.best.end());
    result.rest += part.rest + (Size(best.size()) > 2 * count ? keep_best(best, count) : 0);
  }
  result.rest += keep_best(best, count);
  std::sort(best.begin(), best.end());
  for (const Candidate& each : best) result.places.push_back(each.place);
  return result;
}

#define INSTANTIATE(T)                                                                           \
  template Pursued pursuit_step(const Difference<T>&, View<T>, View<T>, double, double, double); \
  template double trim_residuals(const Difference<T>&, LineLimits<T>, double, View<float>,       \
                                 View<double>, View<double>);                                    \
  template void count_large_residuals(const Difference<T>&, LineLimits<T>, std::int64_t*);       \
  template void copy_large_residuals(const Difference<T>&, LineLimits<T>, const Csr&);           \
  template Largest largest_residuals(const Difference<T>&, Size, bool, const Csr*);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
