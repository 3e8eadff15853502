// The Gram matrix of the rows of a table that a run of entries names.
#pragma once

#include "sparse/gather.hpp"

namespace rankfill {

// Adds sum_e w_e v_e v_e' to the upper triangle of `sum`, whose rows are padded. The rest of its
// first table.cols rows may change too. `w` is null if all are 1. The run should fit the nearest
// cache.
template <class T>
void add_gram(const View<T>& table, const Ids& run, const T* w, const View<T>& sum);

}  // namespace rankfill
