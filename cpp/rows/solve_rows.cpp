// One half-sweep of alternating least squares.
#include "kernels.hpp"
#include "rows/row_system.hpp"

namespace rankfill {

template <class T>
Solved solve_rows(const Csr& csr, const RowSolve<T>& problem) {
  const auto other = Table<T>::of(problem.other);
  const Size rank = other.cols, size = rank + (problem.bias != nullptr);
  const auto solve = [&](Size i, RowSystem<T>& system) {
    T* x = system.x();
    Solved solved;
    problem.factors.fetch_after(i);
    if (system.read(i) == 0) {
      std::fill_n(x, size, T(0));
    } else {
      copy_run(problem.factors.row(i), rank, x);
      if (problem.bias) x[rank] = problem.bias[i];
      set_all(T(problem.ridge[i]), system.penalty(), size);  // the padding of x is zero
      solved = problem.steps > 0 ? system.solve_by_cg(problem.steps, T(problem.relax))
                                 : system.solve_exactly(T(problem.relax));
    }
    copy_run(x, rank, problem.factors.row(i));
    if (problem.bias) problem.bias[i] = x[rank];
    return solved;
  };
  const Size passes = problem.steps > 0 ? 2 * problem.steps + 2 : size / 2 + 4;
  return sum_over_rows(
      csr, passes * other.stride, 16 * passes * other.stride,
      [&] { return RowSystem<T>(csr, other, problem.other_bias, problem.bias != nullptr); }, solve);
}

template Solved solve_rows(const Csr&, const RowSolve<float>&);
template Solved solve_rows(const Csr&, const RowSolve<double>&);

}  // namespace rankfill
