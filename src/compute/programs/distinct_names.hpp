// Keeps different kernels from sharing a name in a trace.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace kerntap::compute {

/// Tells apart different kernels that ask for the same name, since a trace groups launches by name.
class DistinctNames {
 public:
  /// The first kernel keeps the name. Later ones get `separator` and 2, 3 and so on. `code` is any
  /// number that identifies what the kernel computes, and the same code always gets the same name.
  std::string name_for(const std::string& name, uint64_t code, char separator) {
    const std::scoped_lock lock(mutex_);
    std::vector<uint64_t>& codes = codes_by_name_[name];
    const auto place = std::ranges::find(codes, code) - codes.begin();
    if (place == std::ssize(codes)) {
      codes.push_back(code);
    }
    return place == 0 ? name : name + separator + std::to_string(place + 1);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::vector<uint64_t>> codes_by_name_;
};

}  // namespace kerntap::compute
