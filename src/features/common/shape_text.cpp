#include "features/common/shape_text.hpp"

#include <fmt/format.h>

#include "hardware/backends.hpp"
#include "output/text.hpp"

namespace kerntap::tool {

std::string transposes_text(std::optional<uint64_t> transposes) {
  std::string letters;
  for (uint64_t rest = transposes.value_or(0); rest != 0; rest >>= 8) {
    letters += static_cast<char>(rest);
  }
  return letters;
}

std::string extents_text(std::vector<uint64_t> extents, bool drop_ones) {
  while (drop_ones && extents.size() > 1 && extents.back() == 1) {
    extents.pop_back();
  }
  return extents.empty() ? "auto" : fmt::format("{}", fmt::join(extents, "x"));
}

std::string sizes_text(const Shape& shape) {
  std::vector<std::string> parts;
  for (const auto& [name, size] :
       {std::pair("m", shape.m), {"n", shape.n}, {"k", shape.k}, {"batch", shape.batch}}) {
    if (size) {
      parts.push_back(fmt::format("{}={}", name, *size));
    }
  }
  for (const std::string& word : {transposes_text(shape.transposes), std::string(shape.types)}) {
    if (!word.empty()) {
      parts.push_back(printable(word));
    }
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string geometry_text(const std::vector<uint64_t>& grid, const std::vector<uint64_t>& block,
                          kerntap_backend backend) {
  const bool drop_ones = traits_of(backend).pads_extents;
  return grid.empty() ? ""
                      : extents_text(grid, drop_ones) + " by " + extents_text(block, drop_ones);
}

std::string shape_text(const Shape& shape, kerntap_backend backend) {
  return shape.grid.empty() ? sizes_text(shape) : geometry_text(shape.grid, shape.block, backend);
}

}  // namespace kerntap::tool
