#include "taps/opencl/code/binary_cache.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "taps/common/whole_file.hpp"

namespace kerntap::opencl {
namespace {

/// Empty if the user has no home.
std::string cache_folder() {
  const char* cache = secure_getenv("XDG_CACHE_HOME");
  const char* home = secure_getenv("HOME");
  if (cache != nullptr && *cache == '/') {
    return std::string(cache) + "/kerntap/opencl/";
  }
  return home != nullptr && *home == '/' ? std::string(home) + "/.cache/kerntap/opencl/" : "";
}

std::string digest(std::string_view bytes) {
  return std::to_string(std::hash<std::string_view>()(bytes)) + '-' + std::to_string(bytes.size());
}

std::string file_name(std::string_view binary, CacheEntry kind) {
  constexpr std::array kSuffixes = {"", ".code", ".parameters"};
  return digest(binary) + kSuffixes.at(static_cast<size_t>(kind));
}

}  // namespace

void save_for_binary(std::string_view binary, CacheEntry kind, std::string_view contents) {
  const std::string folder = cache_folder();
  // Drivers crash on a damaged binary, so an entry begins with its own digest.
  const std::string entry = (digest(contents) + '\n').append(contents);
  rlimit limit{};
  if (folder.empty() || (getrlimit(RLIMIT_FSIZE, &limit) == 0 && entry.size() > limit.rlim_cur)) {
    return;
  }
  for (size_t slash = 1; (slash = folder.find('/', slash)) != std::string::npos; ++slash) {
    mkdir(folder.substr(0, slash).c_str(), S_IRWXU);
  }
  std::string temporary = folder + "XXXXXX";
  if (const int file = mkostemp(temporary.data(), O_CLOEXEC); file >= 0) {
    const bool whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
    if (close(file) != 0 || !whole ||
        std::rename(temporary.c_str(), (folder + file_name(binary, kind)).c_str()) != 0) {
      unlink(temporary.c_str());
    }
  }
}

std::string load_for_binary(std::string_view binary, CacheEntry kind) {
  const std::string folder = cache_folder();
  if (struct stat status{}; stat(folder.c_str(), &status) != 0 || status.st_uid != geteuid()) {
    return "";
  }
  const std::string entry = taps::read_whole_file(folder + file_name(binary, kind));
  const std::string contents = entry.substr(entry.find('\n') + 1);
  return entry.starts_with(digest(contents) + '\n') ? contents : "";
}

}  // namespace kerntap::opencl
