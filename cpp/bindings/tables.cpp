// Kernels that refine a table.
#include "tables/tables.hpp"

#include "bindings/arrays.hpp"

namespace rankfill {
namespace {

template <class T>
py::array_t<T> zeros(Size rows, Size cols) {
  py::array_t<T> array({rows, cols});
  std::fill_n(array.mutable_data(), array.size(), T(0));
  return array;
}

template <class T>
View<T> optional_matrix(py::handle object, Size rows, Size cols) {
  return object.is_none() ? View<T>{} : matrix_of<T>(object, rows, cols);
}

Trees trees_of(py::handle features, py::handle thresholds, py::handle children) {
  const auto first = matrix_of<std::uint16_t>(features);
  return {first, matrix_of<std::uint16_t>(thresholds, first.rows, first.cols),
          matrix_of<std::uint16_t>(children, first.rows, first.cols)};
}

py::object py_condition_rows(py::object cells, py::object precision, py::object noise,
                             py::object direction) {
  const auto view = matrix_of<double>(writable(cells));
  const auto matrix = matrix_of<double>(precision, view.cols, view.cols);
  const auto normals = optional_matrix<double>(noise, view.rows, view.cols);
  const double* along = vector_of<double>(direction, view.cols);
  py::array_t<double> variances(view.rows);
  without_gil(
      [&, to = variances.mutable_data()] { condition_rows(view, matrix, normals, along, to); });
  return variances;
}

py::object py_grow_trees(py::object bins, py::object classes, py::object values,
                         py::object grown_on, Size least_leaf, std::uint64_t seed) {
  const auto view = matrix_of<std::uint8_t>(bins);
  const auto chosen = matrix_of<bool>(grown_on, -1, view.rows);
  const TreeTargets targets{vector_of<std::int32_t>(classes, view.rows),
                            vector_of<std::int32_t>(values, view.rows)};
  require(view.rows <= kMostTreeRows && view.cols <= UINT16_MAX && least_leaf >= 1,
          "a tree has too many rows or features");
  const auto small = [](std::int32_t value) { return std::abs(Size(value)) <= kLargestTreeValue; };
  require(targets.classes && targets.values &&
              std::all_of(targets.values, targets.values + view.rows, small),
          "a tree's targets are out of range");
  const Size nodes = std::max<Size>(2 * (view.rows / least_leaf) - 1, 1);
  const auto table = [&] { return zeros<std::uint16_t>(chosen.rows, nodes); };
  const auto features = table(), thresholds = table(), children = table();
  const Trees trees = trees_of(features, thresholds, children);
  without_gil([&] { grow_trees(view, targets, chosen, least_leaf, seed, trees); });
  return py::make_tuple(features, thresholds, children);
}

py::object py_find_leaves(py::object features, py::object thresholds, py::object children,
                          py::object bins) {
  const Trees trees = trees_of(features, thresholds, children);
  const auto view = matrix_of<std::uint8_t>(bins);
  const Size nodes = trees.children.cols;
  bool sound = nodes > 0 && nodes <= UINT16_MAX;
  for (Size tree = 0; tree < trees.children.rows; ++tree) {
    for (Size node = 0; node < nodes; ++node) {
      const Size child = trees.children(tree, node);
      sound &= (child == 0) |
               ((child > node) & (child + 1 < nodes) & (trees.features(tree, node) < view.cols));
    }
  }
  require(sound, "a tree leads outside itself");
  py::array_t<std::uint16_t> leaves({trees.children.rows, view.rows});
  const auto to = matrix_of<std::uint16_t>(leaves);
  without_gil([&] { find_leaves(trees, view, to); });
  return leaves;
}

py::object py_sum_leaf_means(py::object members, py::object values, py::object leaves,
                             py::object left_out) {
  const auto own = matrix_of<std::uint16_t>(members);
  const auto given = matrix_of<float>(values, own.cols);
  const auto asked = matrix_of<std::uint16_t>(leaves, own.rows, left_out.is_none() ? -1 : own.cols);
  const auto chosen = optional_matrix<bool>(left_out, own.rows, own.cols);
  const auto out = zeros<float>(asked.cols, given.cols);
  const auto to = matrix_of<float>(out);
  if (own.cols && asked.cols) without_gil([&] { sum_leaf_means(own, given, asked, chosen, to); });
  return out;
}

}  // namespace

void bind_tables(py::module_& m) {
  m.def("condition_rows", py_condition_rows, "cells"_a, "precision"_a, "noise"_a = py::none(),
        "direction"_a = py::none());
  m.def("grow_trees", py_grow_trees, "bins"_a, "classes"_a, "values"_a, "grown_on"_a,
        "least_leaf"_a, "seed"_a);
  m.def("find_leaves", py_find_leaves, "features"_a, "thresholds"_a, "children"_a, "bins"_a);
  m.def("sum_leaf_means", py_sum_leaf_means, "members"_a, "values"_a, "leaves"_a,
        "left_out"_a = py::none());
}

}  // namespace rankfill
