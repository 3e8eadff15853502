// One pass over a row's entries at a given x. It is compiled once, since it has many forms.
#pragma once

#include "rows/row_targets.hpp"

namespace rankfill {

template <class T>
struct RowPass {
  View<T> other;
  bool biased;  // x has one more coordinate, against which every v_e holds a 1

  // With c_e = t_e - x . v_e for Residual and c_e = x . v_e otherwise, returns sum w_e c_e^2. Adds
  // sum w_e c_e v_e to `sum` and sum w_e v_e^2 to the vector after it, as far as Sums asks.
  template <bool Residual, int Sums>
  double over(const RowTargets<T>& row, Size begin, Size end, const T* x, T* sum, bool fetch) const;
};

}  // namespace rankfill
