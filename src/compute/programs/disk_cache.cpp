#include "compute/programs/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "compute/programs/cache_sweep.hpp"
#include "compute/whole_file.hpp"

namespace kerntap::compute {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultMegabytes = 512;

void append_number(std::string& bytes, uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

bool take_number(std::string_view& bytes, uint64_t& number) {
  if (bytes.size() < sizeof number) {
    return false;
  }
  std::memcpy(&number, bytes.data(), sizeof number);
  bytes.remove_prefix(sizeof number);
  return true;
}

void warn_once(const std::string& trouble) {
  static std::atomic<bool> has_warned = false;
  if (!has_warned.exchange(true)) {
    std::fputs(fmt::format("kerntap: {}\n", trouble).c_str(), stderr);
  }
}

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

uint64_t chosen_limit_bytes() {
  const std::string_view text = setting("KERNTAP_CACHE_MB");
  uint32_t megabytes = kDefaultMegabytes;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), megabytes);
  if (!text.empty() && (error != std::errc() || end != text.end())) {
    warn_once(fmt::format("KERNTAP_CACHE_MB is no whole number of megabytes, so {} stands",
                          kDefaultMegabytes));
    megabytes = kDefaultMegabytes;
  }
  return megabytes * uint64_t{1'000'000};
}

fs::path chosen_folder() {
  if (!setting("KERNTAP_CACHE_DIR").empty()) {
    return setting("KERNTAP_CACHE_DIR");
  }
  if (setting("XDG_CACHE_HOME").starts_with('/')) {
    return fs::path(setting("XDG_CACHE_HOME")) / "kerntap/kernels";
  }
  return setting("HOME").empty() ? "" : fs::path(setting("HOME")) / ".cache/kerntap/kernels";
}

/// Why the folder cannot hold code that this user will run; empty if it can.
std::string trouble_with(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories((folder / "").parent_path().parent_path(), ignored);
  struct stat status{};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      stat(folder.c_str(), &status) != 0) {
    return std::strerror(errno);
  }
  if (!S_ISDIR(status.st_mode)) {
    return "it is no folder";
  }
  return status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0
             ? "other users can write to it"
             : "";
}

}  // namespace

std::string pack_entry(std::string_view key, const Image& image) {
  std::string body;
  append_number(body, key.size());
  body += key;
  for (const std::string& part : image) {
    append_number(body, part.size());
    body += part;
  }
  std::string bytes;
  append_number(bytes, std::hash<std::string_view>()(body));
  return bytes += body;
}

std::optional<Image> unpack_entry(std::string_view bytes, std::string_view key) {
  uint64_t checksum = 0;
  if (!take_number(bytes, checksum) || checksum != std::hash<std::string_view>()(bytes)) {
    return std::nullopt;
  }
  Image parts;
  for (uint64_t size = 0; !bytes.empty(); bytes.remove_prefix(size)) {
    if (!take_number(bytes, size) || size > bytes.size()) {
      return std::nullopt;
    }
    parts.emplace_back(bytes.substr(0, size));
  }
  if (parts.empty() || parts.front() != key) {
    return std::nullopt;
  }
  parts.erase(parts.begin());
  return parts;
}

std::optional<DiskCache> DiskCache::open() {
  const uint64_t limit_bytes = chosen_limit_bytes();
  const fs::path folder = chosen_folder();
  if (limit_bytes == 0 || folder.empty()) {
    return std::nullopt;
  }
  if (const std::string trouble = trouble_with(folder); !trouble.empty()) {
    warn_once(fmt::format(
        "kernels are not cached in {}: {}; set KERNTAP_CACHE_DIR, or KERNTAP_CACHE_MB=0",
        folder.string(), trouble));
    return std::nullopt;
  }
  return DiskCache(folder, limit_bytes);
}

fs::path DiskCache::path_of(const std::string& key) const {
  return folder_ / cache_entry_name(std::hash<std::string>()(key));
}

std::optional<Image> DiskCache::find(const std::string& key) const {
  const fs::path path = path_of(key);
  std::error_code error;
  if (fs::file_size(path, error) > limit_bytes_) {
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return unpack_entry(whole_file(path), key);
}

void DiskCache::store(const std::string& key, const Image& image) const {
  const std::string bytes = pack_entry(key, image);
  const fs::path path = path_of(key);
  std::string draft = path.string() + ".XXXXXX";
  const int file = bytes.size() <= limit_bytes_ ? mkostemp(draft.data(), O_CLOEXEC) : -1;
  if (file < 0) {
    return;
  }
  // No fsync: the checksum catches what a power cut leaves.
  const bool is_whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) != 0 || !is_whole || rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
  sweep_cache(folder_, limit_bytes_, bytes.size());
}

}  // namespace kerntap::compute
