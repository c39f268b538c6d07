#include "compute/memory/host_memory.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "compute/memory/cgroups.hpp"
#include "compute/operation.hpp"

namespace kerntap::compute {
namespace {

/// A measurement takes far less time than the first write to this much new memory.
constexpr size_t kMostUnmeasuredBytes = size_t{16} << 20;

/// Room in a control group for page tables, a compile, and the program's small allocations.
constexpr size_t kMostCgroupReserve = size_t{64} << 20;

/// Address space in which to load the compiler and start threads, which a cut for memory may need.
constexpr size_t kMostAddressReserve = size_t{512} << 20;

struct ResourceLimit {
  [[nodiscard]] size_t limit_bytes() const {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
  }

  [[nodiscard]] size_t used_bytes() const {
    std::ifstream file("/proc/self/statm");
    size_t pages = 0;
    for (size_t field = 0; field <= statm_field; ++field) {
      file >> pages;
    }
    return pages * static_cast<size_t>(sysconf(_SC_PAGESIZE));
  }

  decltype(RLIMIT_AS) resource;
  size_t statm_field;
};

constexpr auto kResourceLimits = std::to_array<ResourceLimit>({{RLIMIT_AS, 0}, {RLIMIT_DATA, 5}});

/// It is never destroyed, since exit handlers may still allocate.
const std::vector<MemoryCgroup>& own_cgroups() {
  static const auto& groups = *new std::vector(MemoryCgroup::of_this_process());
  return groups;
}

/// What the tightest of those limits leaves to a device that holds `own_bytes`. Each keeps a
/// reserve of one part in `reserve_parts`, but no more than `most_reserve`.
template <typename Limits>
size_t left_by(const Limits& limits, size_t own_bytes, size_t reserve_parts, size_t most_reserve) {
  size_t least = SIZE_MAX;
  for (const auto& one : limits) {
    if (const size_t limit = one.limit_bytes(); limit != SIZE_MAX) {
      const size_t others = less_or_zero(one.used_bytes(), own_bytes);
      const size_t reserve = std::min(limit / reserve_parts, most_reserve);
      least = std::min(least, less_or_zero(limit, others + reserve));
    }
  }
  return least;
}

size_t left_by_cgroups(size_t own_bytes) {
  return left_by(own_cgroups(), own_bytes, 16, kMostCgroupReserve);
}

}  // namespace

size_t host_memory_bytes() {
  auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const ResourceLimit& limit : kResourceLimits) {
    bytes = std::min(bytes, limit.limit_bytes());
  }
  for (const MemoryCgroup& group : own_cgroups()) {
    bytes = std::min(bytes, group.limit_bytes());
  }
  return bytes;
}

bool HostBudget::admits(size_t bytes, size_t own_bytes) {
  const auto charged = static_cast<int64_t>(std::min(bytes, kMostUnmeasuredBytes + 1));
  if (unmeasured_bytes_.fetch_sub(charged) >= charged) {
    return true;
  }
  size_t in_cgroups = left_by_cgroups(own_bytes);
  if (bytes > less_or_zero(in_cgroups, own_bytes)) {
    malloc_trim(0);  // Blocks that were freed count as used for as long as the C library has them.
    in_cgroups = left_by_cgroups(own_bytes);
  }
  usable_bytes_ = std::min(in_cgroups, left_by(kResourceLimits, own_bytes, 2, kMostAddressReserve));
  const size_t room = less_or_zero(in_cgroups, own_bytes);
  unmeasured_bytes_ =
      static_cast<int64_t>(std::min(less_or_zero(room, bytes) / 8, kMostUnmeasuredBytes));
  return bytes <= room;
}

}  // namespace kerntap::compute
