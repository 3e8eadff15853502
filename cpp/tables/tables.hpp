// The kernels that refine a table. python/rankfill/kernels/tables defines each by its NumPy twin.
#pragma once

#include "core/matrix.hpp"

namespace rankfill {

// ---- condition.cpp

// `noise` may be a view of nothing, and `direction` null.
void condition_rows(View<double> cells, View<double> precision, View<double> noise,
                    const double* direction, double* variances);

// ---- forest.cpp

constexpr Size kMostTreeRows = INT16_MAX, kLargestTreeValue = 1023;

// A row for each tree, and a column for each node. A leaf has the child 0.
struct Trees {
  View<std::uint16_t> features, thresholds, children;
};

struct TreeTargets {
  const std::int32_t *classes, *values;
};

void grow_trees(View<std::uint8_t> bins, const TreeTargets& targets, View<bool> grown_on,
                Size least_leaf, std::uint64_t seed, const Trees& trees);
void find_leaves(const Trees& trees, View<std::uint8_t> bins, View<std::uint16_t> leaves);

// `left_out` may be a view of nothing. `out` comes zeroed.
void sum_leaf_means(View<std::uint16_t> members, View<float> values, View<std::uint16_t> leaves,
                    View<bool> left_out, View<float> out);

}  // namespace rankfill
