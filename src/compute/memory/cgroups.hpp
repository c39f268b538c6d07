// The memory limits that control groups put on this process, in version 1 and version 2.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

namespace kerntap::compute {

/// A control group with a memory limit, which holds for all of its processes together.
class MemoryCgroup {
 public:
  /// The process's own groups and their parents, as far as those have limits and are mounted.
  static std::vector<MemoryCgroup> of_this_process();

  /// The group's limit, or SIZE_MAX if it no longer has one.
  [[nodiscard]] size_t limit_bytes() const;

  /// What its processes hold now. Cached files do not count, since the kernel drops those first.
  [[nodiscard]] size_t used_bytes() const;

  /// How one version of the interface names things.
  struct Version;

 private:
  MemoryCgroup(std::filesystem::path folder, const Version& version)
      : folder_(std::move(folder)), version_(&version) {}

  std::filesystem::path folder_;
  const Version* version_;
};

}  // namespace kerntap::compute
