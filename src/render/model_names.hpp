#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>

namespace kerntap::render {

inline constexpr size_t kMaxModelNameColumns = 80;

/// The short name of each of these kernels, of at most `width` columns. A model file has no symbols
/// and none of the trace's other kernels, so a name that is cut may differ from the trace's.
std::map<std::string, std::string> short_model_names(const std::set<std::string>& kernels,
                                                     size_t width = kMaxModelNameColumns);

}  // namespace kerntap::render
