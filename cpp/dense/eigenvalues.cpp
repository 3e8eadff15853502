#include "dense/eigenvalues.hpp"

#include <Eigen/Eigenvalues>

namespace rankfill {

Eigenpairs eigenpairs(const SmallMatrix& symmetric) {
  const Eigen::MatrixXd lower = symmetric.transpose();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(lower);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

}  // namespace rankfill
