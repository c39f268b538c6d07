// The cache of compiled programs in memory, which stands in front of the one on disk.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "compute/driver.hpp"
#include "compute/programs/includes.hpp"

namespace kerntap::compute {

/// A device's compiled programs: from memory, else from disk, else from the compiler.
class Programs {
 public:
  explicit Programs(DeviceState& device) : device_(device) {}

  /// By default with the driver's compiler.
  Program get(const std::string& source, const std::string& options, Compiler* chosen = nullptr);

 private:
  struct Request {
    const std::string& source;
    std::string options;
    std::string key;
    bool may_use_disk;
  };
  struct Entry {
    std::string key;
    std::mutex mutex;  ///< Threads that want the same program wait for one compile.
    std::shared_ptr<Module> module;
  };
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(const std::string& key);
  Program build(Compiler& compiler, const Request& request, std::shared_ptr<Module>& module);

  DeviceState& device_;
  std::mutex mutex_;
  Entries by_use_;  ///< The latest first.
  std::unordered_map<std::string_view, Entries::iterator> by_key_;
};

}  // namespace kerntap::compute
