// Passes that treat each entry by itself: moving its value, drawing lots, copying a choice, and
// checking a stored CSR.
#include <stdexcept>

#include "kernels.hpp"

namespace rankfill {
namespace {

constexpr Size kDraws = 256;  // that are made at a time

// Sums body(row, begin, end), where the entries from begin to end are that row's.
template <class Body>
auto sum_over_runs(const Csr& csr, Body body) {
  return sum_over_rows<false>(
      csr, 16, 0, [] { return 0; },
      [&](Size i, int) { return body(i, Size(csr.offsets[i]), Size(csr.offsets[i + 1])); });
}

}  // namespace

void standardize(const Csr& csr, const double* centres, const double* scales, bool by_column,
                 Reals out) {
  sum_over_rows(
      csr, 16, 0, [] { return 0; },
      [&](Size i, int) {
        const Size first = csr.offsets[i];
        for_pieces(csr.offsets[i + 1] - first, [&](Size begin, Size end) {
          csr.values.visit([&](auto* from) {
            auto* to = static_cast<decltype(from)>(out.data);
            const double shift = csr.shift, factor = 1 / csr.scale;
            for (Size e = first + begin; e < first + end; ++e) {
              const Size line = by_column ? csr.columns[e] : i;
              to[e] = ((from[e] - shift) * factor - centres[line]) / scales[line];
            }
          });
        });
        return 0;
      });
}

double combine_values(const Csr& csr, const Csr& other, double factor, Reals out) {
  constexpr Size block = 1024, grain = 32 * block;
  std::vector<double> sums(ceil_div(csr.size(), grain));
  parallel_ranges(csr.size(), grain, [&](Size begin, Size end) {
    alignas(kCacheLine) double own[block], added[block];
    for (Size first = begin; first < end; first += block) {
      const Size count = std::min(block, end - first);
      csr.read_values(first, count, own);
      other.read_values(first, count, added);
      sums[begin / grain] +=
          (ConstVector<double>(own, count) * ConstVector<double>(added, count)).sum();
      out.visit([&](auto* to) {
        for (Size e = 0; to && e < count; ++e) to[first + e] = own[e] + factor * added[e];
      });
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

template <class T>
void place_entries(const Csr& csr, View<T> cells) {
  sum_over_runs(csr, [&](Size i, Size begin, Size end) {
    csr.values.visit([&, row = cells.row(i)](auto* from) {
      for (Size e = begin; e < end; ++e) row[csr.columns[e]] = T(from[e]);
    });
    return 0;
  });
}

template void place_entries(const Csr&, View<float>);
template void place_entries(const Csr&, View<double>);

void draw_entries(const Csr& csr, const DrawSide& rows, const DrawSide& cols, float* out) {
  std::vector<std::atomic<float>> largest(csr.cols);
  sum_over_runs(csr, [&](Size i, Size begin, Size end) {
    float most = 0;
    for (Size first = begin; first < end; first += kDraws) {
      const Size count = std::min(kDraws, end - first);
      const std::int32_t* const columns = csr.columns + first;
      // Apart from the gathers, the hashes are made a packet at a time.
      std::uint64_t keys[kDraws];
      float limits[kDraws];
      for (Size e = 0; e < count; ++e)
        keys[e] = cols.keys[columns[e]], limits[e] = cols.limits[columns[e]];
      for (Size e = 0; csr.weights && e < count; ++e) {
        if (csr.weights.visit([=](auto* w) { return w[first + e] == 0; })) limits[e] = 0;
      }
      const std::uint64_t key = rows.keys[i];
      const float limit = rows.limits[i];
      float* const draws = out + first;
      for (Size e = 0; e < count; ++e) {
        const float draw = float(std::int32_t(mix(key + keys[e]) >> 40)) * 0x1p-24f;
        draws[e] = (draw < limit) & (draw < limits[e]) ? draw : 1;
      }
      std::atomic<float>* const by_column = largest.data();
      for (Size e = 0; e < count; ++e) {
        const float draw = draws[e];
        most = std::max(most, draw);
        for (float seen = by_column[columns[e]].load(std::memory_order_relaxed); seen < draw;) {
          if (by_column[columns[e]].compare_exchange_weak(seen, draw)) break;
        }
      }
    }
    rows.largest[i] = most;
    return 0;
  });
  std::copy(largest.begin(), largest.end(), cols.largest);
}

void count_kept(const Csr& csr, const bool* keep, std::int64_t* offsets) {
  const auto* flags = reinterpret_cast<const std::uint8_t*>(keep);
  sum_over_runs(csr, [&](Size i, Size begin, Size end) {
    offsets[i + 1] = end - begin - std::count(flags + begin, flags + end, 0);
    return 0;
  });
  offsets[0] = 0;
  std::partial_sum(offsets, offsets + csr.rows + 1, offsets);
}

void copy_kept(const Csr& csr, const bool* keep, const Csr& out) {
  const auto* flags = reinterpret_cast<const std::uint8_t*>(keep);
  sum_over_runs(csr, [&](Size i, Size begin, Size end) {
    const auto copy_run = [&](const auto* from, auto* to) {
      // Every entry is written and only a kept one stays, so there is no branch to mispredict.
      for (Size e = begin, at = out.offsets[i], stop = out.offsets[i + 1]; at < stop && e < end;
           ++e) {
        to[at] = from[e];
        at += flags[e] != 0;
      }
    };
    copy_run(csr.columns, out.columns);
    for (const auto& field : {std::pair(csr.values, out.values), {csr.weights, out.weights}}) {
      if (!field.first) continue;
      field.first.visit(
          [&](auto* from) { field.second.visit([&](auto* to) { copy_run(from, to); }); });
    }
    return 0;
  });
}

std::uint64_t fingerprint(const Csr& csr, bool transposed) {
  if (csr.offsets[0] != 0 || !std::is_sorted(csr.offsets, csr.offsets + csr.rows + 1)) {
    throw std::invalid_argument("the positions are out of order");
  }
  return sum_over_runs(csr, [&](Size i, Size begin, Size end) {
    std::uint64_t sum = 0;
    for (Size e = begin, last = -1; e < end; last = csr.columns[e++]) {
      const Size j = csr.columns[e];
      if (j <= last || j >= csr.cols) throw std::invalid_argument("the positions are out of order");
      std::uint64_t hash = mix(transposed ? j << 32 | i : i << 32 | j);
      for (const Reals& field : {csr.values, csr.weights}) {
        if (!field) continue;
        const double value = field.visit([=](auto* all) { return double(all[e]); });
        hash = mix(hash ^ Eigen::numext::bit_cast<std::uint64_t>(value));
      }
      sum += hash;
    }
    return sum;
  });
}

}  // namespace rankfill
