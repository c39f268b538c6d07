// Compiled kernels on disk, a file each, shared by a user's processes without locks.
//
// A file is the checksum of the rest, then its key and the image's parts, each after its size.
// The numbers take 8 bytes. Its time is that of its last use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "compute/driver.hpp"

namespace kerntap::compute {

std::string pack_entry(std::string_view key, const Image& image);

/// Returns nothing if the bytes are damaged, or belong to another key.
std::optional<Image> unpack_entry(std::string_view bytes, std::string_view key);

/// A failure of the cache never stops a compile.
class DiskCache {
 public:
  /// The cache that the environment chooses. There is none if it is turned off, or if its folder is
  /// unfit.
  static std::optional<DiskCache> open();

  [[nodiscard]] std::optional<Image> find(const std::string& key) const;
  void store(const std::string& key, const Image& image) const;

 private:
  DiskCache(std::filesystem::path folder, uint64_t limit_bytes)
      : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
  uint64_t limit_bytes_;
};

}  // namespace kerntap::compute
