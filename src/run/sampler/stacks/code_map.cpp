#include "run/sampler/stacks/code_map.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <sstream>
#include <utility>

#include "read/symbols/owners.hpp"
#include "run/sampler/kept_file.hpp"

namespace kerntap::sampler {
namespace {

/// The processes of a program mostly have the same libraries, and so share their tables.
std::weak_ptr<UnwindTable>& shared_table(const std::string& path) {
  thread_local std::map<std::string, std::weak_ptr<UnwindTable>> tables;
  std::erase_if(tables, [](const auto& entry) { return entry.second.expired(); });
  return tables[path];
}

}  // namespace

void CodeMap::begin_stack() {
  heads_.renew();
  if (const auto now = std::chrono::steady_clock::now(); is_outdated_ && now >= next_reading_) {
    read_regions();
    // The process cannot map memory while its list is read, so that may take only a little time.
    constexpr int kPatience = 20;
    next_reading_ = now + (kPatience * (std::chrono::steady_clock::now() - now));
  }
  is_outdated_ = false;
}

void CodeMap::read_regions() {
  std::map<uintptr_t, Region> earlier = std::exchange(regions_, {});
  std::istringstream lines(
      KeptFile(fmt::format("/proc/{}/maps", heads_.source().tid()), O_RDONLY).read_all());
  for (std::string line; std::getline(lines, line);) {
    // A line begins with "BEGIN-END rwxp OFFSET DEVICE INODE".
    if (line.find('x') != line.find(' ') + 3) {
      continue;
    }
    std::istringstream fields(line);
    uintptr_t begin = 0;
    Region region;
    char dash = 0;
    std::string skipped;
    fields >> std::hex >> begin >> dash >> region.end >> skipped >> region.offset >> skipped >>
        skipped >> std::ws;
    std::getline(fields, region.path);
    const auto known = earlier.find(begin);
    const bool is_same = known != earlier.end() && known->second.end == region.end &&
                         known->second.path == region.path && known->second.table &&
                         is_loaded(known->second);
    regions_[begin] = std::move(is_same ? known->second : region);
  }
}

bool CodeMap::holds_code(uintptr_t address) const {
  const auto later = regions_.upper_bound(address);
  return later != regions_.begin() && address < std::prev(later)->second.end;
}

const CodeMap::Region* CodeMap::region_at(uintptr_t address) {
  if (!holds_code(address)) {
    is_outdated_ = true;
    return nullptr;
  }
  auto& [begin, region] = *std::prev(regions_.upper_bound(address));
  if (!region.is_examined) {
    examine(begin, region);
  } else if (region.table && !is_loaded(region)) {
    is_outdated_ = true;  // Another library has taken its place.
    return nullptr;
  }
  return region.table ? &region : nullptr;
}

void CodeMap::examine(uintptr_t begin, Region& region) {
  region.is_examined = true;
  const auto adopt = [&](std::shared_ptr<UnwindTable> table) {
    const auto address = table ? table->address_of_code(region.offset) : std::nullopt;
    region.bias = begin - address.value_or(0);
    region.table = std::move(table);
    if (!address || !is_loaded(region)) {
      region.table.reset();
    }
    return region.table != nullptr;
  };
  if (region.path == "[vdso]") {
    std::string image(region.end - begin, '\0');
    heads_.source().read(begin, image.data(), image.size());
    adopt(UnwindTable::of_image(std::move(image)));
    region.is_library = true;
  } else if (region.path.starts_with('/')) {
    std::weak_ptr<UnwindTable>& shared = shared_table(region.path);
    if (!adopt(shared.lock()) && adopt(UnwindTable::of_file(region.path))) {
      shared = region.table;
    }
    region.is_library =
        read::is_runtime_module(region.path) ||
        read::native_ownership({}, region.path, "").owner == read::Owner::kFramework;
  }
}

bool CodeMap::is_loaded(const Region& region) {
  const std::string& head = region.table->head();
  std::string loaded(head.size(), '\0');
  heads_.read(region.bias + region.table->head_address(), loaded.data(), loaded.size());
  return loaded == head;
}

}  // namespace kerntap::sampler
