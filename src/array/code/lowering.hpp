// Turns a formula into the Code that every back end prints.
#pragma once

#include "array/code/code.hpp"
#include "array/jobs/job.hpp"

namespace kerntap::fusion {

/// The code for one element. For a reduction, it takes the total so far as one more input, and
/// gives the new total.
Code element_code(const Formula& formula);

/// The code with which a reduction merges two totals into one.
Code merge_code(const Formula& formula);

/// The code with which a reduction gets its result from a total, and from the divisor as a scalar.
Code finish_code(const Formula& formula);

/// The type of that scalar.
inline DType divisor_type(const Formula& formula) {
  return is_of(formula.total, kInexact) ? facts_of(formula.total).part : DType::kInt64;
}

}  // namespace kerntap::fusion
