// Code as a function in the part of C that CUDA and OpenCL share.
#pragma once

#include <string>
#include <string_view>

#include "array/code/code.hpp"

namespace kerntap::fusion {

/// The source calls it THREADS.
inline constexpr int64_t kGroupThreads = 256;

/// Defines the few words in which CUDA and OpenCL differ, and the helpers that `source` uses.
std::string c_prelude(std::string_view source, bool uses_fma);

/// The type of each part of a stored element.
const char* c_type(DType type);

std::string c_constant(DType type, uint64_t bits);

/// `name`, or for a complex number `name_re, name_im`, each after `before`.
std::string c_parts(std::string_view name, DType type, std::string_view before = "");

/// It takes the parts of the inputs and the scalars, and then a pointer for each result.
std::string c_function(std::string_view name, const Code& code);

}  // namespace kerntap::fusion
