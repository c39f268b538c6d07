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
  /// Nothing unless the symbol is mangled.
  std::optional<std::vector<std::string>> parameter_types;
};

Symbol demangle(const std::string& symbol);

}  // namespace kerntap::read
