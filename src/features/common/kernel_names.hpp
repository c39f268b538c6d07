// The names that tables give to kernels.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "output/style.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// Gives each kernel a different printable name of at most `width` columns. A name first loses
/// its namespaces, and then the template arguments that do not set it apart:
/// `vectorized_elementwise_kernel<…CUDAFunctor_add…>`. It never loses its variant.
std::vector<std::string> short_names(std::span<const read::Kernel* const> kernels, size_t width);

/// The demangled name or, on request, the symbol.
const std::string& long_name(const read::Kernel& kernel, Names names);

/// The long name for people. It is printable, and ends with the kernel's variant if it has one.
std::string long_label(const read::Kernel& kernel, Names names);

/// Names a trace's kernels and works. A short name differs from that of every other kernel in the
/// trace, even one that is not shown. So it is the same in each table of that trace, and the user
/// can type it back in.
class KernelNames {
 public:
  KernelNames(const read::Trace& trace, Names names) : traces_{&trace}, names_(names) {}

  /// Names the kernels of two traces as if they were one.
  KernelNames(const read::Trace& one, const read::Trace& other, Names names)
      : traces_{&one, &other}, names_(names) {}

  /// The kernel's printable name. The reference is valid until the next call.
  const std::string& of(const read::Kernel& kernel, size_t width);

  /// The same, but null for a kernel that these traces do not have.
  const std::string* of_own(const read::Kernel& kernel, size_t width);

  /// The kernel that a table calls `shown`, or null.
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
