// The symmetric eigenproblem, kept in one translation unit because it is slow to compile.
#pragma once

#include "core/matrix.hpp"

namespace rankfill {

struct Eigenpairs {
  Eigen::VectorXd values;  // descending
  SmallMatrix vectors;     // in columns
};

// Reads the upper triangle.
Eigenpairs eigenpairs(const SmallMatrix& symmetric);

}  // namespace rankfill
