// Evaluates the expression of an #if, whose value may depend on what only the driver knows.
#pragma once

#include <optional>
#include <span>

#include "taps/opencl/source/tokens.hpp"

namespace kerntap::opencl {

/// The macros in `tokens` must be expanded already, and each identifier that is left stands for an
/// unknown number. Returns nothing if the truth depends on one, or if the expression is not
/// understood.
std::optional<bool> truth_of(std::span<const Token> tokens);

}  // namespace kerntap::opencl
