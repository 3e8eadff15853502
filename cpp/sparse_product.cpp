// Products of a sparse matrix with a block of vectors.
#include "gather.hpp"
#include "kernels.hpp"

namespace rankfill {
namespace {

// The numbers by which entries multiply: their values or, for a pattern, their weights.
template <class T>
struct Coefficients {
  const Index& index;
  bool pattern;
  alignas(kCacheLine) T spare[kChunk];

  Coefficients(const Index& index, bool pattern) : index(index), pattern(pattern) {}

  EIGEN_ALWAYS_INLINE const T* at(Size first, Size count) {
    if (!pattern) return index.values_at(first, count, spare);
    index.weights ? index.read_weights(first, count, spare) : set_all<T>(1, spare, count);
    return spare;
  }
};

// sum = the product of the entries from `begin` to `end`, plus what it held if `keep`.
template <class T>
EIGEN_ALWAYS_INLINE void add_entries(Coefficients<T>& coefficients, const Table<T>& x, Size begin,
                                     Size end, Size readable, T* sum, bool keep) {
  do {
    const Size count = std::min(kChunk, end - begin);
    add_rows<T>(x, {coefficients.index.columns + begin, count, readable - begin},
                coefficients.at(begin, count), sum, std::exchange(keep, true));
  } while ((begin += kChunk) < end);
}

// Adds y, times each entry from `begin` to `end`, to the row of `sum` that the entry names.
template <class T>
EIGEN_ALWAYS_INLINE void spread_entries(Coefficients<T>& coefficients, const T* y, Size begin,
                                        Size end, Size width, T* sum) {
  for (Size first = begin; first < end; first += kChunk) {
    const Size count = std::min(kChunk, end - first);
    const T* values = coefficients.at(first, count);
    const std::int32_t* columns = coefficients.index.columns + first;
    for (Size at = 0; at < width; at += kLanes<T>) {
      const Packet<T> part = load(y + at);
      for (Size e = 0; e < count; ++e) {
        T* to = sum + columns[e] * width + at;
        store(to, pmadd(splat(values[e]), part, load(to)));
      }
    }
  }
}

// The end of a row of a few entries is a branch that cannot be predicted, and costs more than the
// row. So a band of such rows is taken as one run, in which each entry names its row.
template <class T>
class ThinBand {
 public:
  static constexpr Size kRows = 128;

  static bool is_at(const Index& index, const Table<T>& x, Size begin, Size end) {
    return x.stride * sizeof(T) <= 2 * kCacheLine &&
           index.offsets[end] - index.offsets[begin] <= kChunk;
  }

  ThinBand(Coefficients<T>& coefficients, Size begin, Size end) {
    const Index& index = coefficients.index;
    const Size first = index.offsets[begin];
    count_ = index.offsets[end] - first, left_ = index.size() - first;
    columns_ = index.columns + first, values_ = coefficients.at(first, count_);
    std::fill_n(rows_, count_ + 1, 0);
    for (Size i = begin + 1; i < end; ++i) ++rows_[index.offsets[i] - first];
    std::partial_sum(rows_, rows_ + count_, rows_);
  }

  // y += the band times x
  void add_product(const Table<T>& x, T* y) const {
    add(columns_, x.data, rows_, y, x.stride, is_distant(x) ? left_ : 0);
  }

  // sum += the band's transpose times y
  void add_transposed(const T* y, Size width, T* sum) const {
    add(rows_, y, columns_, sum, width, 0);
  }

 private:
  void add(const std::int32_t* sources, const T* from, const std::int32_t* targets, T* to,
           Size width, Size readable) const {
    with_packets<T, 2>(width, [&, count = count_, values = values_](auto known) {
      const Size stride = known ? known * kLanes<T> : width;
      for (Size e = 0; e < count; ++e) {
        fetch_ahead<1>(from, stride, stride, {sources, count, readable}, e);
        add_scaled(values[e], from + sources[e] * stride, to + targets[e] * stride, stride);
      }
    });
  }

  Size count_, left_;
  const std::int32_t* columns_;
  const T* values_;
  std::int32_t rows_[kChunk + 1];
};

}  // namespace

template <class T>
void sparse_product(const Index& index, const Table<T>& x, View<T> out, bool pattern) {
  const Size readable = is_distant(x) ? index.size() : 0;
  struct Scratch {
    Coefficients<T> coefficients;
    Buffer<T> sum;
  };
  const auto long_product = [&](Size first, Size count, T* sum) {
    set_all<T>(0, sum, x.stride);
    sum_over_pieces(count, sum, x.stride, [&](Size begin, Size end, T* into) {
      Coefficients<T> own(index, pattern);
      add_entries(own, x, first + begin, first + end, readable, into, true);
      return 0.0;
    });
  };
  constexpr Size band = ThinBand<T>::kRows;
  const auto band_product = [&](Size begin, Size end, Scratch& scratch) {
    T* sums = out.stride == x.stride ? out.row(begin) : scratch.sum.data();
    set_all<T>(0, sums, (end - begin) * x.stride);
    ThinBand<T>(scratch.coefficients, begin, end).add_product(x, sums);
    for (Size i = begin; i < end; ++i, sums += x.stride) {
      // A row's bits must not depend on its neighbours, which differ between workers.
      if (const Size first = index.offsets[i], last = index.offsets[i + 1]; last - first >= kFew) {
        add_entries(scratch.coefficients, x, first, last, 0, sums, false);
      }
      if (out.stride != x.stride) copy_run(sums, out.cols, out.row(i));
    }
  };
  const auto row_product = [&](Size i, Scratch& scratch) RANKFILL_INLINE {
    const Size top = i & -band, end = std::min(top + band, index.rows);
    if (ThinBand<T>::is_at(index, x, top, end)) {
      if (i == top) band_product(top, end, scratch);
      return 0;
    }
    T* sum = out.stride == x.stride ? out.row(i) : scratch.sum.data();
    const Size first = index.offsets[i], count = index.offsets[i + 1] - first;
    count > kLongRow
        ? long_product(first, count, sum)
        : add_entries(scratch.coefficients, x, first, first + count, readable, sum, false);
    if (out.stride != x.stride) copy_run(sum, out.cols, out.row(i));
    return 0;
  };
  const Size room = std::max<Size>(x.stride, band * 2 * kCacheLine / sizeof(T));
  sum_over_rows(
      index, x.stride, x.stride, [&] { return Scratch{{index, pattern}, Buffer<T>(room)}; },
      row_product);
}

Size normal_slabs(const Index& index) {
  // It pays where A x would leave the cache, and the copies of the result neither do that nor cost
  // much.
  const Size slabs = std::min<Size>(index.size() / (8 * index.cols + 1), 64);
  return index.rows > (1 << 15) && index.cols <= (1 << 13) && slabs >= 16 ? slabs : 0;
}

template <class T>
void sparse_normal(const Index& index, const Table<T>& x, const Table<T>* image,
                   const Table<T>& out) {
  const Size slabs = normal_slabs(index), width = x.stride, size = index.cols * width;
  const auto first_row = [&](Size slab) -> Size {
    const auto* end = index.offsets + index.rows;
    return slab == slabs ? index.rows
                         : std::lower_bound<const std::int64_t*>(index.offsets, end,
                                                                 index.size() / slabs * slab) -
                               index.offsets;
  };
  const Buffer<T> sums(slabs * size);
  parallel_for(slabs, [&](Size slab) {
    T* const sum = sums.data() + slab * size;
    set_all<T>(0, sum, size);
    Coefficients<T> coefficients(index, false);
    const Buffer<T> spare(ThinBand<T>::kRows * width);
    for (Size top = first_row(slab), last = first_row(slab + 1), end; top < last; top = end) {
      end = std::min(top + ThinBand<T>::kRows, last);
      if (ThinBand<T>::is_at(index, x, top, end)) {
        const ThinBand<T> band(coefficients, top, end);
        T* const y = image ? image->row(top) : spare.data();
        if (!image) set_all<T>(0, y, (end - top) * width);
        band.add_product(x, y);
        band.add_transposed(y, width, sum);
        continue;
      }
      for (Size i = top; i < end; ++i) {
        T* const y = image ? image->row(i) : spare.data();
        add_entries(coefficients, x, index.offsets[i], index.offsets[i + 1], 0, y, image);
        spread_entries(coefficients, y, index.offsets[i], index.offsets[i + 1], width, sum);
      }
    }
  });
  parallel_ranges(size, 1 << 11, [&](Size begin, Size end) {
    Eigen::ArrayXd total = Eigen::ArrayXd::Zero(end - begin);
    for (Size slab = 0; slab < slabs; ++slab) {
      total +=
          ConstVector<T>(sums.data() + slab * size + begin, end - begin).template cast<double>();
    }
    Vector<T>(out.data + begin, end - begin) = total.cast<T>();
  });
}

#define INSTANTIATE(T)                                                        \
  template void sparse_product(const Index&, const Table<T>&, View<T>, bool); \
  template void sparse_normal(const Index&, const Table<T>&, const Table<T>*, const Table<T>&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
