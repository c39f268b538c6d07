// What `run` says about its captures when the program has ended.
#pragma once

#include <filesystem>
#include <vector>

#include "cli/options/captures.hpp"

namespace kerntap::tool {

/// Tells which launches were captured, which were refused and why, and which requests met none.
/// With `only_problems`, it leaves the first of those out.
void tell_of_captures(const std::filesystem::path& folder,
                      const std::vector<CaptureRequest>& requests, bool only_problems);

}  // namespace kerntap::tool
