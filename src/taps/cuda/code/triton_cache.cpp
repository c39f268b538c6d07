#include "taps/cuda/code/triton_cache.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "record/recorder.h"
#include "taps/common/matching_paths.hpp"
#include "taps/common/survive.hpp"
#include "taps/common/whole_file.hpp"
#include "taps/hook/python_files.hpp"

namespace kerntap::cuda {
namespace {

constexpr std::string_view kCubinSuffix = ".cubin";

/// How long a process may search one cache: this much at first, and a little more for each cubin.
constexpr int64_t kFirstSearchNs = 500'000'000;
constexpr int64_t kSearchNsPerCubin = 5'000'000;

/// Paths by the sizes of their files, so that few files have to be read to find a cubin.
class CubinFiles {
 public:
  void add(const std::string& path) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      by_size_[static_cast<size_t>(status.st_size)].insert(path);
    }
  }

  void remove(const std::string& path, size_t size) { by_size_[size].erase(path); }

  /// The files that hold `cubin`, or none if `deadline_ns` comes before all are known.
  [[nodiscard]] std::vector<std::string> holding(std::string_view cubin,
                                                 int64_t deadline_ns = INT64_MAX) {
    std::vector<std::string> paths;
    for (const std::string& path : by_size_[cubin.size()]) {
      if (kerntap_recorder_now_ns() > deadline_ns) {
        return {};
      }
      if (taps::read_whole_file(path) == cubin) {
        paths.push_back(path);
      }
    }
    return paths;
  }

 private:
  std::map<size_t, std::set<std::string>> by_size_;
};

/// One of Triton's caches. It has a folder for each kernel, named by a hash that the cubin does not
/// give away. Each folder is looked into once.
class CacheFolder {
 public:
  std::vector<std::string> search(const std::string& root, std::string_view cubin) {
    const int64_t deadline_ns = kerntap_recorder_now_ns() + time_left_ns_ + kSearchNsPerCubin;
    std::vector<std::string> paths = add_new_folders(root, deadline_ns)
                                         ? files_.holding(cubin, deadline_ns)
                                         : std::vector<std::string>();
    time_left_ns_ = deadline_ns - kerntap_recorder_now_ns();
    return paths;
  }

 private:
  /// Returns whether it got through all of them.
  bool add_new_folders(const std::string& root, int64_t deadline_ns) {
    const auto has_time = [deadline_ns] { return kerntap_recorder_now_ns() <= deadline_ns; };
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(has_time() ? opendir(root.c_str()) : nullptr,
                                                      closedir);
    while (listing && has_time()) {
      const dirent* entry = readdir(listing.get());
      if (entry == nullptr) {
        return true;
      }
      if (entry->d_name[0] != '.' && !finished_.contains(entry->d_name) &&
          add_folder(root + '/' + entry->d_name)) {
        finished_.insert(entry->d_name);
      }
    }
    return false;
  }

  /// Returns false if Triton may still be writing to it. Its launchers are the shared libraries.
  bool add_folder(const std::string& folder) {
    bool is_finished = false;
    for (const std::string& path : taps::matching_paths(folder, "*", GLOB_NOSORT)) {
      if (path.ends_with(kCubinSuffix)) {
        files_.add(path);
      }
      is_finished = is_finished || path.ends_with(kCubinSuffix) || path.ends_with(".so");
    }
    return is_finished;
  }

  CubinFiles files_;
  std::unordered_set<std::string> finished_;
  int64_t time_left_ns_ = kFirstSearchNs;
};

/// PyTorch puts its own cache's path into the environment as it compiles.
std::vector<std::string> cache_roots() {
  if (const char* chosen = secure_getenv("TRITON_CACHE_DIR")) {
    return {chosen};
  }
  const char* inductors = secure_getenv("TORCHINDUCTOR_CACHE_DIR");
  return inductors != nullptr ? taps::matching_paths(inductors, "triton/*")
                              : std::vector<std::string>();
}

/// Triton compiles with line numbers, and does not mangle names. Few other cubins are like that.
bool may_be_tritons(std::string_view cubin) {
  return cubin.find(".debug_line") != std::string_view::npos &&
         cubin.find(".text._Z") == std::string_view::npos;
}

class TritonCaches {
 public:
  std::vector<std::string> files_holding(std::string_view cubin) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& path : hook::take_python_files()) {
      opened_.add(path);
    }
    std::vector<std::string> paths = opened_.holding(cubin);
    if (paths.size() == 1) {
      // Triton opens a file for each load, so this one has no bearing on an equal cubin later.
      opened_.remove(paths.front(), cubin.size());
    }
    for (const std::string& root : paths.empty() ? cache_roots() : std::vector<std::string>()) {
      if (may_be_tritons(cubin)) {
        std::ranges::move(folders_[root].search(root, cubin), std::back_inserter(paths));
      }
    }
    return paths;
  }

 private:
  std::mutex mutex_;
  CubinFiles opened_;
  std::map<std::string, CacheFolder> folders_;
};

std::optional<TritonSignature> common_signature(const std::vector<std::string>& paths) {
  std::optional<TritonSignature> common;
  for (const std::string& path : paths) {
    const std::optional<TritonSignature> one = read_triton_signature(path);
    if (!one || (common && !common->keep_common(*one))) {
      return std::nullopt;
    }
    common = common ? common : one;
  }
  return common;
}

}  // namespace

void watch_triton_cache() {
  hook::watch_python_files(kCubinSuffix);
}

std::shared_ptr<const TritonSignature> find_triton_signature(std::string_view cubin,
                                                             const char* path) {
  if (cubin.empty()) {
    return nullptr;
  }
  std::optional<TritonSignature> signature =
      path != nullptr ? read_triton_signature(path) : std::nullopt;
  if (!signature) {
    signature = common_signature(taps::immortal<TritonCaches>().files_holding(cubin));
  }
  return signature ? std::make_shared<const TritonSignature>(std::move(*signature)) : nullptr;
}

}  // namespace kerntap::cuda
