// Products of a sparse matrix with a block of vectors.
#include "kernels.hpp"
#include "sparse/gather.hpp"

namespace rankfill {
namespace {

// The numbers by which entries multiply: their values or, for a pattern, their weights.
template <class T>
struct Coefficients {
  const Csr& csr;
  bool pattern;
  alignas(kCacheLine) T spare[kChunk];

  Coefficients(const Csr& csr, bool pattern) : csr(csr), pattern(pattern) {}

  EIGEN_ALWAYS_INLINE const T* at(Size first, Size count) {
    if (!pattern) return csr.values_at(first, count, spare);
    csr.weights ? csr.read_weights(first, count, spare) : set_all<T>(1, spare, count);
    return spare;
  }
};

// sum = the product of the entries from `begin` to `end`, plus what it held if `keep`.
template <class T>
EIGEN_ALWAYS_INLINE void add_entries(Coefficients<T>& coefficients, const Table<T>& x, Size begin,
                                     Size end, Size readable, T* sum, bool keep) {
  do {
    const Size count = std::min(kChunk, end - begin);
    add_rows<T>(x, {coefficients.csr.columns + begin, count, readable - begin},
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
    const std::int32_t* columns = coefficients.csr.columns + first;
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

  static bool is_at(const Csr& csr, const Table<T>& x, Size begin, Size end) {
    return x.stride * sizeof(T) <= 2 * kCacheLine &&
           csr.offsets[end] - csr.offsets[begin] <= kChunk;
  }

  ThinBand(Coefficients<T>& coefficients, Size begin, Size end) {
    const Csr& csr = coefficients.csr;
    const Size first = csr.offsets[begin];
    count_ = csr.offsets[end] - first, left_ = csr.size() - first;
    columns_ = csr.columns + first, values_ = coefficients.at(first, count_);
    std::fill_n(rows_, count_ + 1, 0);
    for (Size i = begin + 1; i < end; ++i) ++rows_[csr.offsets[i] - first];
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
void sparse_product(const Csr& csr, const Table<T>& x, View<T> out, bool pattern) {
  const Size readable = is_distant(x) ? csr.size() : 0;
  struct Scratch {
    Coefficients<T> coefficients;
    Buffer<T> sum;
  };
  const auto long_product = [&](Size first, Size count, T* sum) {
    set_all<T>(0, sum, x.stride);
    sum_over_pieces(count, sum, x.stride, [&](Size begin, Size end, T* into) {
      Coefficients<T> own(csr, pattern);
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
      if (const Size first = csr.offsets[i], last = csr.offsets[i + 1]; last - first >= kFew) {
        add_entries(scratch.coefficients, x, first, last, 0, sums, false);
      }
      if (out.stride != x.stride) copy_run(sums, out.cols, out.row(i));
    }
  };
  const auto row_product = [&](Size i, Scratch& scratch) RANKFILL_INLINE {
    const Size top = i & -band, end = std::min(top + band, csr.rows);
    if (ThinBand<T>::is_at(csr, x, top, end)) {
      if (i == top) band_product(top, end, scratch);
      return 0;
    }
    T* sum = out.stride == x.stride ? out.row(i) : scratch.sum.data();
    const Size first = csr.offsets[i], count = csr.offsets[i + 1] - first;
    count > kLongRow
        ? long_product(first, count, sum)
        : add_entries(scratch.coefficients, x, first, first + count, readable, sum, false);
    if (out.stride != x.stride) copy_run(sum, out.cols, out.row(i));
    return 0;
  };
  const Size room = std::max<Size>(x.stride, band * 2 * kCacheLine / sizeof(T));
  sum_over_rows(
      csr, x.stride, x.stride, [&] { return Scratch{{csr, pattern}, Buffer<T>(room)}; },
      row_product);
}

Size normal_slabs(const Csr& csr) {
  // It pays where A x would leave the cache, and the copies of the result neither do that nor cost
  // much.
  const Size slabs = std::min<Size>(csr.size() / (8 * csr.cols + 1), 64);
  return csr.rows > (1 << 15) && csr.cols <= (1 << 13) && slabs >= 16 ? slabs : 0;
}

template <class T>
void sparse_normal(const Csr& csr, const Table<T>& x, const Table<T>* image, const Table<T>& out) {
  const Size slabs = normal_slabs(csr), width = x.stride, size = csr.cols * width;
  const auto first_row = [&](Size slab) -> Size {
    const auto* end = csr.offsets + csr.rows;
    return slab == slabs ? csr.rows
                         : std::lower_bound<const std::int64_t*>(csr.offsets, end,
                                                                 csr.size() / slabs * slab) -
                               csr.offsets;
  };
  const Buffer<T> sums(slabs * size);
  parallel_for(slabs, [&](Size slab) {
    T* const sum = sums.data() + slab * size;
    set_all<T>(0, sum, size);
    Coefficients<T> coefficients(csr, false);
    const Buffer<T> spare(ThinBand<T>::kRows * width);
    for (Size top = first_row(slab), last = first_row(slab + 1), end; top < last; top = end) {
      end = std::min(top + ThinBand<T>::kRows, last);
      if (ThinBand<T>::is_at(csr, x, top, end)) {
        const ThinBand<T> band(coefficients, top, end);
        T* const y = image ? image->row(top) : spare.data();
        if (!image) set_all<T>(0, y, (end - top) * width);
        band.add_product(x, y);
        band.add_transposed(y, width, sum);
        continue;
      }
      for (Size i = top; i < end; ++i) {
        T* const y = image ? image->row(i) : spare.data();
        add_entries(coefficients, x, csr.offsets[i], csr.offsets[i + 1], 0, y, image);
        spread_entries(coefficients, y, csr.offsets[i], csr.offsets[i + 1], width, sum);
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

#define INSTANTIATE(T)                                                      \
  template void sparse_product(const Csr&, const Table<T>&, View<T>, bool); \
  template void sparse_normal(const Csr&, const Table<T>&, const Table<T>*, const Table<T>&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
