// The truncated singular value decomposition of an operator, and singular value thresholding.
#pragma once

#include "dense/eigenvalues.hpp"
#include "svd/operator.hpp"

namespace rankfill {

template <class T>
struct SvdRequest {
  Size k;
  double tol;    // relative error of each singular value
  double floor;  // stop after the first value at or below this
  Size max_steps;
  std::uint64_t seed;
  View<T> start;  // guesses of right singular vectors; may have no columns
  std::function<Eigenpairs(const SmallMatrix&)> large_eigenpairs;
};

template <class T>
struct Svd {
  Table<T> u, v;
  std::vector<double> values, errors;  // errors estimate how far each value is too small
  bool converged = true;
};

template <class T>
Svd<T> truncated_svd(const Operator<T>& a, const SvdRequest<T>& request);

// The triplets above request.floor, with their values lowered by it.
template <class T>
Svd<T> threshold(const Operator<T>& a, const SvdRequest<T>& request);

}  // namespace rankfill
