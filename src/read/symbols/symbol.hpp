// Demangles a kernel's symbol into its name and the types of its parameters.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kerntap::read {

/// What a kernel's symbol says of it.
struct Symbol {
  /// With its namespaces and template arguments, but no parameters. A C name stays as it is.
  std::string name;
  /// One for each of the kernel's parameters. Nothing unless the symbol is mangled.
  std::optional<std::vector<std::string>> parameter_types;
};

Symbol demangle(const std::string& stored);

}  // namespace kerntap::read
