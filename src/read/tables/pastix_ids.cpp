// PaStiX's sample files give kernels by ids, whose numbering depends on its version.
#include <algorithm>
#include <charconv>
#include <utility>

#include "read/tables/sample_table.hpp"

namespace kerntap::read {
namespace {

std::optional<uint64_t> pastix_id(std::string_view kernel) {
  uint64_t id = 0;
  const auto [end, error] = std::from_chars(kernel.begin(), kernel.end(), id);
  return error == std::errc() && end == kernel.end() ? std::optional(id) : std::nullopt;
}

/// Where the two versions use one id for different kernels, only one of those kernels has a size k.
/// The samples therefore show which version wrote them.
pastix::Version guess_pastix_version(const SampleTable& table) {
  for (const auto& [key, rows] : table.rows) {
    const uint64_t id = pastix_id(key.kernel).value_or(0);
    const bool has_k = std::ranges::any_of(rows, [](const auto& row) { return row.sizes[2] > 0; });
    if (has_k ? id == 12 || id == 13 : id == 7 || id == 8) {
      return pastix::Version::kSixOne;
    }
  }
  return pastix::Version::kSixFour;
}

}  // namespace

void SampleTable::name_pastix_kernels(pastix::Version version) {
  // Version 6.1 lacks the two solves, so its ids from there on are lower.
  constexpr uint64_t kFirstSolveId = 7;
  constexpr uint64_t kSolveCount = 2;
  version = version != pastix::Version::kGuess ? version : guess_pastix_version(*this);
  for (const auto& [key, samples] : std::exchange(rows, {})) {
    Key named = key;
    if (const auto given = pastix_id(key.kernel); given && *given < pastix::kKernelNames.size()) {
      const bool is_lower = version == pastix::Version::kSixOne && *given >= kFirstSolveId;
      const uint64_t id = *given + (is_lower ? kSolveCount : 0);
      named.kernel = id < pastix::kKernelNames.size() ? pastix::kKernelNames.at(id) : key.kernel;
      pastix_version = version;
    }
    std::vector<Row>& all = rows[named];
    all.insert(all.end(), samples.begin(), samples.end());
  }
}

}  // namespace kerntap::read
