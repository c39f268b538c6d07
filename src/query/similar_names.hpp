// Finds the names that a user may have meant by a mistyped one.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::tool {

/// The few `words` that someone may have meant by `typed`, the likeliest first: those that differ
/// from it by case or a slip of the fingers, and those that contain it.
std::vector<std::string> similar_names(std::string_view typed, const std::set<std::string>& words);

/// A C++ kernel's name without its namespaces and template arguments. Any other name stays.
std::string bare_name(std::string_view name);

}  // namespace kerntap::tool
