#include "svd/svd.hpp"

#include <numeric>
#include <utility>

#include "svd/lanczos.hpp"

namespace rankfill {
namespace {

// The given columns of [first, second].
template <class T>
Table<T> select_columns(const Table<T>& first, const Table<T>& second,
                        const std::vector<Size>& order) {
  Table<T> result(second.rows, order.size());
  parallel_ranges(result.rows, row_grain(result.cols), [&](Size begin, Size end) {
    for (Size i = begin; i < end; ++i) {
      T* to = result.row(i);
      for (const Size j : order) *to++ = j < first.cols ? first(i, j) : second(i, j - first.cols);
      std::fill(to, result.row(i + 1), T(0));
    }
  });
  return result;
}

// The triplets of both, in descending order.
template <class T>
Svd<T> merge(Svd<T> all, Svd<T> found) {
  if (all.values.empty() && std::is_sorted(found.values.rbegin(), found.values.rend())) {
    return found;
  }
  all.values.insert(all.values.end(), found.values.begin(), found.values.end());
  all.errors.insert(all.errors.end(), found.errors.begin(), found.errors.end());
  std::vector<Size> order(all.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Size i, Size j) { return all.values[i] > all.values[j]; });
  Svd<T> merged{select_columns(all.u, found.u, order),
                select_columns(all.v, found.v, order),
                {},
                {},
                all.converged && found.converged};
  for (const Size i : order) {
    merged.values.push_back(all.values[i]);
    merged.errors.push_back(all.errors[i]);
  }
  return merged;
}

template <class T>
void truncate(Svd<T>& svd, Size count) {
  svd.u.cols = svd.v.cols = count;
  svd.values.resize(count);
  svd.errors.resize(count);
}

template <class T>
Size count_above(const Svd<T>& svd, double floor) {
  return std::count_if(svd.values.begin(), svd.values.end(), [&](double s) { return s > floor; });
}

}  // namespace

template <class T>
Svd<T> truncated_svd(const Operator<T>& a, const SvdRequest<T>& request) {
  if (a.rows < a.cols) {
    // The basis belongs on the short side.
    SvdRequest<T> flipped = request;
    const Table<T> start(a.rows, request.start.cols);
    if (start.cols > 0) a.apply(Table<T>::of(request.start), start);
    flipped.start = start;
    Svd<T> svd = truncated_svd(a.transposed(), flipped);
    std::swap(svd.u, svd.v);
    return svd;
  }
  Svd<T> svd{Table<T>(a.rows, 0), Table<T>(a.cols, 0), {}, {}};
  RandomBlocks random(request.seed);
  while (svd.v.cols < request.k && count_above(svd, request.floor) == svd.v.cols) {
    Svd<T> found = Lanczos<T>(a, request, svd, random).run();
    svd = merge(std::move(svd), std::move(found));
  }
  truncate(svd, std::min(svd.v.cols, count_above(svd, request.floor) + 1));
  return svd;
}

template <class T>
Svd<T> threshold(const Operator<T>& a, const SvdRequest<T>& request) {
  Svd<T> svd = truncated_svd(a, request);
  truncate(svd, count_above(svd, request.floor));
  for (double& value : svd.values) value -= request.floor;
  return svd;
}

#define INSTANTIATE(T)                                                     \
  template Svd<T> truncated_svd(const Operator<T>&, const SvdRequest<T>&); \
  template Svd<T> threshold(const Operator<T>&, const SvdRequest<T>&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
