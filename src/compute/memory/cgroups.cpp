#include "compute/memory/cgroups.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "compute/whole_file.hpp"

namespace kerntap::compute {

struct MemoryCgroup::Version {
  std::string_view file_system;
  std::string_view controller;  ///< Version 2 has one hierarchy for all, and names none.
  std::string_view limit_file;
  std::array<std::string_view, 2> used_keys;  ///< In memory.stat. They include the groups below.
};

namespace {

constexpr auto kCgroupVersions = std::to_array<MemoryCgroup::Version>({
    {"cgroup", "memory", "memory.limit_in_bytes", {"total_rss", "total_shmem"}},
    {"cgroup2", "", "memory.max", {"anon", "shmem"}},
});

/// Version 1 shows a group with no limit as one with a limit just below 2^63.
constexpr size_t kLeastUnlimitedBytes = size_t{1} << 62;

/// Whether a list with commas has that item.
bool lists(const std::string& items, std::string_view item) {
  return (',' + items + ',').find(',' + std::string(item) + ',') != std::string::npos;
}

/// The process's group, from a line of the form `ID:CONTROLLERS:PATH`. Empty if it has none.
std::filesystem::path own_group(const MemoryCgroup::Version& version) {
  std::ifstream file("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (lists(controllers, version.controller)) {
      return path;
    }
  }
  return {};
}

/// mountinfo writes a space or a backslash in a path as a backslash and three octal digits.
std::filesystem::path unescaped_path(std::string text) {
  for (size_t at = 0; at + 4 <= text.size(); ++at) {
    if (text[at] == '\\') {
      unsigned code = 0;
      std::from_chars(&text[at + 1], &text[at + 4], code, 8);
      text.replace(at, 4, 1, static_cast<char>(code));
    }
  }
  return text;
}

/// The folders of the process's group and of its parents. A container often mounts only the part
/// of the hierarchy from its own group down, and then that group is the mount point itself.
std::vector<std::filesystem::path> group_folders(const MemoryCgroup::Version& version,
                                                 const std::string& mounts) {
  const std::filesystem::path group = own_group(version);
  std::vector<std::filesystem::path> folders;
  std::istringstream lines(mounts);
  for (std::string line; std::getline(lines, line);) {
    // ID PARENT DEVICE ROOT MOUNT_POINT ... - FILE_SYSTEM SOURCE OPTIONS
    std::string skipped;
    std::string root;
    std::string mount_point;
    std::string file_system;
    std::string options;
    std::istringstream fields(line);
    fields >> skipped >> skipped >> skipped >> root >> mount_point;
    while (fields >> skipped && skipped != "-") {
    }
    fields >> file_system >> skipped >> options;
    if (file_system != version.file_system ||
        !(version.controller.empty() || lists(options, version.controller))) {
      continue;
    }
    const std::filesystem::path below = group.lexically_relative(unescaped_path(root));
    if (below.empty() || *below.begin() == "..") {
      continue;
    }
    folders.push_back(unescaped_path(mount_point));
    for (const std::filesystem::path& name : below) {
      if (name != ".") {
        folders.push_back(folders.back() / name);
      }
    }
  }
  return folders;
}

}  // namespace

std::vector<MemoryCgroup> MemoryCgroup::of_this_process() {
  const std::string mounts = whole_file("/proc/self/mountinfo");
  std::vector<MemoryCgroup> groups;
  for (const Version& version : kCgroupVersions) {
    for (const std::filesystem::path& folder : group_folders(version, mounts)) {
      if (MemoryCgroup group(folder, version); group.limit_bytes() != SIZE_MAX) {
        groups.push_back(std::move(group));
      }
    }
  }
  return groups;
}

size_t MemoryCgroup::limit_bytes() const {
  const std::string text = whole_file(folder_ / version_->limit_file);
  size_t bytes = SIZE_MAX;  // It stays so if the file is missing, or says "max".
  std::from_chars(text.data(), text.data() + text.size(), bytes);
  return bytes < kLeastUnlimitedBytes ? bytes : SIZE_MAX;
}

size_t MemoryCgroup::used_bytes() const {
  std::ifstream file(folder_ / "memory.stat");
  size_t total = 0;
  std::string key;
  for (size_t bytes = 0; file >> key >> bytes;) {
    total += std::ranges::count(version_->used_keys, key) > 0 ? bytes : 0;
  }
  return total;
}

}  // namespace kerntap::compute
