// The table of the scalar types that a kernel's parameter may have, with their spellings.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "kerntap/compute/argument.hpp"

namespace kerntap::compute {

struct ScalarRow {
  const char* name;  ///< In C++.
  const char* opencl_name;
  const char* pointer;
  size_t bytes;
  bool is_float;
};

/// In the order of Scalar.
inline constexpr auto kScalarRows = std::to_array<ScalarRow>({
    {"", "", "void*", 0, false},
    {"signed char", "char", "signed char*", 1, false},
    {"short", "short", "short*", 2, false},
    {"int", "int", "int*", 4, false},
    {"long", "long", "long*", 8, false},
    {"unsigned char", "uchar", "unsigned char*", 1, false},
    {"unsigned short", "ushort", "unsigned short*", 2, false},
    {"unsigned int", "uint", "unsigned int*", 4, false},
    {"unsigned long", "ulong", "unsigned long*", 8, false},
    {"float", "float", "float*", 4, true},
    {"double", "double", "double*", 8, true},
    {"bool", "bool", "bool*", 1, false},
});

inline const ScalarRow& row_of(Scalar scalar) {
  return kScalarRows[static_cast<size_t>(scalar)];
}

/// From a demangler's or an OpenCL driver's spelling.
inline Scalar scalar_named(std::string_view type) {
  type.remove_suffix(type.ends_with("long long") ? 5 : 0);
  const auto* row = std::ranges::find_if(kScalarRows, [type](const ScalarRow& one) {
    return type == one.name || type == one.opencl_name;
  });
  return row != kScalarRows.end() ? static_cast<Scalar>(row - kScalarRows.begin()) : Scalar::kOther;
}

}  // namespace kerntap::compute
