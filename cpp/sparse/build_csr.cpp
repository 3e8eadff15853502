// Sorting entries into compressed rows. One pass deals them into buckets of neighbouring rows, and
// each bucket is then sorted inside the cache. Beyond the result this takes two bytes an entry.
#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernels.hpp"

namespace rankfill {
namespace {

int bit_width(Size value) {
  int bits = 0;
  while (value >> bits > 0) ++bits;
  return bits;
}

// An entry of one bucket, with its position there.
struct Item {
  std::uint32_t key, from;
};

struct SortScratch {
  Buffer<Item> items, spare;
  Buffer<double> moved;
  std::vector<std::uint32_t> starts;
};

// One stable counting pass: place(i, position) for each i, ordered by digit(i). Afterwards
// starts[d] is the end of digit d.
template <class Digit, class Place>
void counting_pass(Size size, Size digits, std::vector<std::uint32_t>& starts, Digit digit,
                   Place place) {
  starts.assign(digits + 1, 0);
  std::uint32_t* next = starts.data();
  for (Size i = 0; i < size; ++i) ++next[digit(i) + 1];
  std::partial_sum(next, next + digits, next);
  for (Size i = 0; i < size; ++i) place(i, next[digit(i)]++);
}

// The columns, each with its position, sorted by a radix sort unless they are `sorted` already.
const Item* by_column(const std::int32_t* columns, Size size, Size cols, bool sorted,
                      SortScratch& scratch) {
  Item *items = scratch.items.reserve(size), *spare = scratch.spare.reserve(sorted ? 0 : size);
  for (Size i = 0; i < size; ++i) items[i] = {std::uint32_t(columns[i]), std::uint32_t(i)};
  const int bits = bit_width(cols - 1);
  if (sorted || bits <= 0 || size < 2) return items;
  const int width = ceil_div(bits, ceil_div(bits, std::clamp(bit_width(size), 6, 12)));
  for (int low = 0; low < bits; low += width) {
    const std::uint32_t mask = (1u << width) - 1;
    counting_pass(
        size, mask + 1, scratch.starts, [=](Size i) { return items[i].key >> low & mask; },
        [=](Size i, Size to) { spare[to] = items[i]; });
    std::swap(items, spare);
  }
  return items;
}

// Sorts the entries [first, first + size), which belong to `rows` rows from `first_row` on.
Size sort_bucket(const Csr& out, Size first_row, Size rows, Size first, Size size,
                 const std::uint16_t* local_row, bool sorted, SortScratch& scratch) {
  if (size > Size(UINT32_MAX)) throw std::length_error("neighbouring rows hold over 2^32 entries");
  std::int32_t* columns = out.columns + first;
  const Item* items = by_column(columns, size, out.cols, sorted, scratch);
  for (const Reals& field : {out.values, out.weights}) {
    if (!field) continue;
    field.visit([&](auto* all) {
      auto* data = all + first;
      auto* moved = reinterpret_cast<decltype(all)>(scratch.moved.reserve(size));
      std::copy_n(data, size, moved);
      counting_pass(
          size, rows, scratch.starts, [=](Size i) { return local_row[items[i].from]; },
          [=](Size i, Size to) {
            columns[to] = items[i].key;
            data[to] = moved[items[i].from];
          });
    });
  }
  Size repeats = 0;
  for (Size row = 0, begin = 0; row < rows; ++row) {
    const Size end = size ? scratch.starts[row] : 0;
    for (Size e = begin + 1; e < end; ++e) repeats += columns[e] == columns[e - 1];
    out.offsets[first_row + row + 1] = first + end;
    begin = end;
  }
  return repeats;
}

// Entry e lies in row rows[e]. each_column(begin, end, emit) calls emit(e, column) in order of e.
// Of `data`, only the values and weights are read.
template <class EachColumn>
Size sort_entries(Size size, const std::int32_t* rows, EachColumn each_column, const Csr& data,
                  bool sorted, const Csr& out) {
  const Size wanted = std::clamp<Size>(size >> 15, 1, 1024);
  const int shift = std::min(16, bit_width(std::max<Size>(out.rows - 1, 0) / wanted));
  const Size buckets = ceil_div(out.rows, Size(1) << shift);
  const Size chunks = std::clamp<Size>(size >> 16, 1, 256), grain = ceil_div(size, chunks);
  const auto chunk_start = [&](Size chunk) { return std::min(size, chunk * grain); };

  std::vector<Size> cursors(chunks * buckets), bucket_start(buckets + 1);
  parallel_for(chunks, [&](Size chunk) {
    std::vector<Size> counts(buckets);
    for (Size e = chunk_start(chunk), end = chunk_start(chunk + 1); e < end; ++e) {
      if (rows[e] < 0 || rows[e] >= out.rows) throw std::out_of_range("position out of range");
      ++counts[rows[e] >> shift];
    }
    std::copy(counts.begin(), counts.end(), cursors.begin() + chunk * buckets);
  });
  for (Size bucket = 0, at = 0; bucket < buckets; ++bucket) {
    for (Size chunk = 0; chunk < chunks; ++chunk) {
      at += std::exchange(cursors[chunk * buckets + bucket], at);
    }
    bucket_start[bucket + 1] = at;
  }

  const Buffer<std::uint16_t> local_rows(size);
  const auto deal = [&](Size chunk, Reals from, Reals to, double by, double factor) {
    std::vector<Size> own(cursors.begin() + chunk * buckets,
                          cursors.begin() + (chunk + 1) * buckets);
    from.visit([&](auto* source) {
      to.visit([&](auto* target) {
        const auto emit = [=, next = own.data(), local = local_rows.data(), columns = out.columns,
                           cols = out.cols](Size e, std::int32_t column) {
          if (column < 0 || column >= cols) throw std::out_of_range("position out of range");
          const std::int32_t row = rows[e];
          const Size at = next[row >> shift]++;
          local[at] = std::uint16_t(row & ((1 << shift) - 1));
          columns[at] = column;
          target[at] = std::remove_pointer_t<decltype(target)>((source[e] - by) * factor);
        };
        each_column(chunk_start(chunk), chunk_start(chunk + 1), emit);
      });
    });
  };
  // The first chunk writes to every bucket, and would alone pay for all the fresh pages.
  parallel_ranges(size, 1 << 18, [&](Size begin, Size end) {
    const auto touch = [=](auto* array) {
      for (Size e = begin; array && e < end; e += 4096 / sizeof *array) array[e] = 0;
    };
    touch(local_rows.data());
    touch(out.columns);
    out.values.visit(touch);
    out.weights.visit(touch);
  });
  parallel_for(chunks, [&](Size chunk) {
    deal(chunk, data.values, out.values, data.shift, 1 / data.scale);
    if (data.weights) deal(chunk, data.weights, out.weights, 0, 1);
  });

  std::atomic<Size> repeats{0};
  out.offsets[0] = 0;
  parallel_for(
      buckets, [] { return SortScratch(); },
      [&](Size bucket, SortScratch& scratch) {
        const Size first_row = bucket << shift, first = bucket_start[bucket];
        repeats += sort_bucket(out, first_row, std::min(Size(1) << shift, out.rows - first_row),
                               first, bucket_start[bucket + 1] - first, local_rows.data() + first,
                               sorted, scratch);
      });
  return repeats;
}

}  // namespace

Size build_csr(const Triplets& triplets, const Csr& out) {
  const auto each_column = [columns = triplets.columns](Size begin, Size end, auto emit) {
    for (Size e = begin; e < end; ++e) emit(e, columns[e]);
  };
  const Csr data{0, 0, nullptr, nullptr, triplets.values, triplets.weights};
  return sort_entries(triplets.size, triplets.rows, each_column, data, false, out);
}

Size transpose_csr(const Csr& csr, const Csr& out) {
  const auto each_row = [&](Size begin, Size end, auto emit) {
    const std::int64_t* offsets = csr.offsets;
    Size row = std::upper_bound(offsets, offsets + csr.rows, begin) - offsets - 1;
    for (Size e = begin; e < end; ++row) {
      for (const Size stop = std::min<Size>(end, offsets[row + 1]); e < stop; ++e) {
        emit(e, std::int32_t(row));
      }
    }
  };
  return sort_entries(csr.size(), csr.columns, each_row, csr, true, out);
}

void count_cells(View<bool> known, std::int64_t* offsets) {
  parallel_ranges(known.rows, 4 * row_grain(known.cols), [&](Size begin, Size end) {
    for (Size i = begin; i < end; ++i) {
      const auto* flags = reinterpret_cast<const std::uint8_t*>(known.row(i));
      offsets[i + 1] = known.cols - std::count(flags, flags + known.cols, 0);
    }
  });
  offsets[0] = 0;
  std::partial_sum(offsets, offsets + known.rows + 1, offsets);
}

template <class T>
void copy_cells(View<T> cells, View<bool> known, T* out, std::int32_t* columns,
                const std::int64_t* offsets) {
  parallel_ranges(cells.rows, row_grain(cells.cols), [&](Size begin, Size end) {
    for (Size i = begin; i < end; ++i) {
      // Every cell is written and only a known one is kept, so there is no branch to mispredict.
      const auto* flags = reinterpret_cast<const std::uint8_t*>(known.row(i));
      for (Size j = 0, at = offsets[i], stop = offsets[i + 1]; at < stop && j < cells.cols; ++j) {
        out[at] = cells(i, j);
        columns[at] = std::int32_t(j);
        at += flags[j] != 0;
      }
    }
  });
}

template void copy_cells(View<float>, View<bool>, float*, std::int32_t*, const std::int64_t*);
template void copy_cells(View<double>, View<bool>, double*, std::int32_t*, const std::int64_t*);

}  // namespace rankfill
