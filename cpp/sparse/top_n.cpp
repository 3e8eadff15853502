// The best columns of each row of a product. Scores are made a tile at a time and never stored.
#include <limits>
#include <stdexcept>

#include "dense/tile.hpp"
#include "kernels.hpp"

namespace rankfill {
namespace {

// The n best of the scores seen so far, as a heap with the worst on top. Ties go to the earlier.
template <class T>
class Best {
 public:
  void reset(Size n) {
    n_ = n;
    items_.clear();
    bar = -std::numeric_limits<T>::infinity();
  }

  T bar;  // only a score above this can enter

  void add(T score, std::int32_t column) {
    if (Size(items_.size()) == n_) {
      std::pop_heap(items_.begin(), items_.end());
      items_.pop_back();
    }
    items_.emplace_back(-score, column);
    std::push_heap(items_.begin(), items_.end());
    if (Size(items_.size()) == n_) bar = -items_.front().first;
  }

  void write(std::int32_t* columns, T* scores) {
    std::sort_heap(items_.begin(), items_.end());
    for (Size i = 0; i < n_; ++i) {
      const bool found = i < Size(items_.size());
      columns[i] = found ? items_[i].second : -1;
      scores[i] = found ? -items_[i].first : std::numeric_limits<T>::quiet_NaN();
    }
  }

 private:
  Size n_ = 0;
  std::vector<std::pair<T, std::int32_t>> items_;
};

constexpr Size kRows = 48, kColumns = 192;

template <class T>
struct Scratch {
  Table<T> scores{kRows, kColumns};
  Best<T> best[kRows];
  Size next_seen[kRows];
};

template <class T>
void offer(const T* scores, Size count, Size first, Best<T>& best) {
  constexpr int L = kLanes<T>, span = 4 * L;
  static_assert(kColumns % span == 0);
  for (Size at = 0; at < count; at += span) {
    using Eigen::internal::pmax;
    const T* part = scores + at;
    const Packet<T> top =
        pmax(pmax(load(part), load(part + L)), pmax(load(part + 2 * L), load(part + 3 * L)));
    if (!Eigen::internal::predux_any(Eigen::internal::pcmp_lt(splat(best.bar), top))) continue;
    for (Size j = at; j < std::min<Size>(at + span, count); ++j) {
      if (scores[j] > best.bar) best.add(scores[j], std::int32_t(first + j));
    }
  }
}

}  // namespace

template <class T>
void top_n(View<T> left, View<T> right, const Csr& seen, View<std::int32_t> columns,
           View<T> scores) {
  if (scores.cols == 0) return;
  // Each block of columns is transposed once, into a panel of its own.
  const Size blocks = ceil_div(right.rows, kColumns), rank = right.cols;
  const Table<T> panels(blocks * rank, kColumns);
  parallel_for(blocks, [&](Size block) {
    const Size first = block * kColumns;
    const View<T> from = right.row_range(first, std::min(kColumns, right.rows - first));
    for (Size k = 0; k < rank; ++k) {
      T* to = panels.row(block * rank + k);
      for (Size j = 0; j < kColumns; ++j) to[j] = j < from.rows ? from(j, k) : 0;
    }
  });
  parallel_for(
      ceil_div(left.rows, kRows), [] { return Scratch<T>(); },
      [&](Size task, Scratch<T>& scratch) {
        const Size top = task * kRows, rows = std::min(kRows, left.rows - top);
        for (Size i = 0; i < rows; ++i) {
          scratch.best[i].reset(scores.cols);
          scratch.next_seen[i] = seen.offsets[top + i];
        }
        for (Size block = 0; block < blocks; ++block) {
          const Size first = block * kColumns, count = std::min(kColumns, right.rows - first);
          multiply_block<T>(left.row_range(top, rows), panels.row_range(block * rank, rank),
                            scratch.scores, 1, false);
          for (Size i = 0; i < rows; ++i) {
            T* row = scratch.scores.row(i);
            for (Size& e = scratch.next_seen[i];
                 e < seen.offsets[top + i + 1] && seen.columns[e] < first + count; ++e) {
              if (seen.columns[e] < first)
                throw std::invalid_argument("seen columns are not sorted");
              row[seen.columns[e] - first] = -std::numeric_limits<T>::infinity();
            }
            offer(row, count, first, scratch.best[i]);
          }
        }
        for (Size i = 0; i < rows; ++i)
          scratch.best[i].write(columns.row(top + i), scores.row(top + i));
      });
}

template void top_n(View<float>, View<float>, const Csr&, View<std::int32_t>, View<float>);
template void top_n(View<double>, View<double>, const Csr&, View<std::int32_t>, View<double>);

}  // namespace rankfill
