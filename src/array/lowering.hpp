#pragma once

#include "array/code.hpp"
#include "array/job.hpp"

namespace kerntap::fusion {

/// The code for one element. A reduction's takes the total so far as one more input, and gives the
/// new one.
Code element_code(const Formula& formula);

/// A reduction's: from two totals to one.
Code merge_code(const Formula& formula);

/// A reduction's: from a total, and the divisor as a scalar, to the result.
Code finish_code(const Formula& formula);

/// The type of that scalar.
inline DType divisor_type(const Formula& formula) {
  return is_of(formula.total, kInexact) ? facts_of(formula.total).part : DType::kInt64;
}

}  // namespace kerntap::fusion
