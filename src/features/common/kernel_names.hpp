#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "output/style.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// What tables call a trace's kernels and works. A short name sets one apart from all the trace's
/// others, shown or not, so that it is the same in each table of that trace and can be typed back
/// in.
class KernelNames {
 public:
  KernelNames(const read::Trace& trace, Names names) : traces_{&trace}, names_(names) {}

  /// As if the two were one trace.
  KernelNames(const read::Trace& one, const read::Trace& other, Names names)
      : traces_{&one, &other}, names_(names) {}

  /// Printable. It holds until the next call.
  const std::string& of(const read::Kernel& kernel, size_t width);

  /// Null for a kernel that only another trace has.
  const std::string* of_own(const read::Kernel& kernel, size_t width);

  /// The one that a table calls `shown`, or null.
  const read::Kernel* find(std::string_view shown);

  [[nodiscard]] Names style() const { return names_; }

 private:
  void name_all(size_t width);
  [[nodiscard]] std::vector<const read::Kernel*> all() const;

  struct KeyHash {
    size_t operator()(const read::Kernel::Key& key) const {
      const std::hash<std::string_view> hash;
      return hash(key.first) ^ hash(key.second);
    }
  };

  std::vector<const read::Trace*> traces_;
  Names names_;
  std::map<size_t, std::unordered_map<read::Kernel::Key, std::string, KeyHash>> by_width_;
};

}  // namespace kerntap::tool
