// Shortens the names of a model file's kernels, and finds a kernel by such a name.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace kerntap::tool {

inline constexpr size_t kMaxModelNameColumns = 80;

/// What tables call the kernels of models. A model file has no symbols and none of the trace's
/// other kernels, so a name that is cut may differ from the one in the trace's tables.
class ModelNames {
 public:
  explicit ModelNames(std::set<std::string> kernels);

  /// Its own name or, if that is too long, a short one that sets it apart from the others.
  [[nodiscard]] const std::string& of(const std::string& kernel) const;

  /// The kernels that a user may mean by `typed`. It is a pattern that may leave out a kernel's
  /// namespaces, its template arguments and its variant, or else it is a name from a table.
  [[nodiscard]] std::vector<std::string> matching(const std::string& typed) const;

 private:
  std::set<std::string> kernels_;
  std::map<std::string, std::string> short_names_;
};

}  // namespace kerntap::tool
