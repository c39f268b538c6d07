// Shortens the names of a model file's kernels, and finds a kernel by such a name.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace kerntap::tool {

inline constexpr size_t kMaxModelNameColumns = 80;

/// Splits a model's kernel, such as `scale@3fa2c1d9`, into its name and its variant, if it has one.
std::pair<std::string_view, std::string_view> split_variant(std::string_view label);

/// What tables call the kernels of models. A model file has no symbols and none of the trace's
/// other kernels, so a name that is cut may differ from the one in the trace's tables.
class ModelNames {
 public:
  explicit ModelNames(std::set<std::string> kernels);

  /// Its own name or, if that is too long, a short one that sets it apart from the others.
  [[nodiscard]] const std::string& of(const std::string& kernel) const;

  /// The kernel that is called `shown` here, or in any table that has room for all but its
  /// namespaces. Null if there is none.
  [[nodiscard]] const std::string* find(std::string_view shown) const;

 private:
  std::set<std::string> kernels_;
  std::map<std::string, std::string> cut_;
};

}  // namespace kerntap::tool
