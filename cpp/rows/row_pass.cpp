#include "rows/row_pass.hpp"

namespace rankfill {

template <class T>
template <bool Residual, int Sums>
double RowPass<T>::over(const RowTargets<T>& row, Size begin, Size end, const T* x, T* sum,
                        bool fetch) const {
  using namespace Eigen::internal;
  const Size rank = other.cols;
  T* const squares = Sums == 2 ? sum + padded<T>(rank + biased) : nullptr;
  const Group<T> bias = pset1<Group<T>>(biased ? x[rank] : 0);
  double loss = 0;
  for (Size first = begin; first < end; first += kChunk) {
    const T* t = row.targets() + first;
    const auto value = [&](Size e, const Group<T>& products) RANKFILL_INLINE {
      return Residual ? psub(psub(ploadu<Group<T>>(t + e), bias), products) : padd(products, bias);
    };
    const Ids run = row.run(first, std::min(first + kChunk, end), fetch);
    const Totals<T> totals = row.with_weights(first, [&](auto w) RANKFILL_INLINE {
      return scan_rows<Sums, T>(other, run, x, w, value, sum, squares);
    });
    loss += predux(totals.squares);
    if (Sums >= 1 && biased) sum[rank] += predux(totals.values);
    if (Sums == 2 && biased)
      squares[rank] += row.weighted() ? predux(totals.weights) : T(run.count);
  }
  return loss;
}

#define PASS(T, Residual, Sums)                                                                    \
  template double RowPass<T>::over<Residual, Sums>(const RowTargets<T>&, Size, Size, const T*, T*, \
                                                   bool) const;
#define INSTANTIATE(T) \
  PASS(T, true, 0) PASS(T, true, 1) PASS(T, true, 2) PASS(T, false, 0) PASS(T, false, 1)
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
