#include "features/diff/document/row_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "features/common/origin_columns.hpp"
#include "features/common/shape_text.hpp"
#include "features/diff/document/diff_columns.hpp"
#include "output/text.hpp"

namespace kerntap::tool {

std::string shape_cell(const DiffRow& row) {
  return row.shape ? shape_text(*row.shape, row.call.backend) : "all shapes";
}

std::vector<std::string> row_names(const Diff& diff, const DiffRows& rows, Names style,
                                   size_t width) {
  KernelNames before(*diff.sides[0].trace, style);
  KernelNames after(*diff.sides[1].trace, style);
  std::vector<std::string> names;
  std::set<read::Kernel::Key> kernels;
  for (const DiffRow* row : rows) {
    const std::string* name = after.of_own(*row->call.kernel, width);
    names.push_back(name != nullptr ? *name : before.of(*row->call.kernel, width));
    kernels.insert(row->call.kernel->key());
  }
  if (std::set(names.begin(), names.end()).size() < kernels.size()) {
    KernelNames both(*diff.sides[0].trace, *diff.sides[1].trace, style);
    std::ranges::transform(rows, names.begin(),
                           [&](const DiffRow* row) { return both.of(*row->call.kernel, width); });
  }
  return names;
}

std::vector<std::string> named_changes(const Diff& diff, const DiffRows& rows, Names names) {
  constexpr size_t kMostNamed = 3;
  constexpr size_t kNameColumns = 50;
  DiffRows named = rows;
  named.resize(std::min(named.size(), kMostNamed));
  std::vector<std::string> parts;
  for (const std::string& name : row_names(diff, named, names, kNameColumns)) {
    const DiffRow& row = *named[parts.size()];
    const std::string shape = row.shape ? shape_cell(row) : "";
    const std::string origin = origin_phrase(row.origin.main.origin);
    parts.push_back(fmt::format("{}{}{} ({}){}{}", name, shape.empty() ? "" : " at ", shape,
                                gain_text(row.total), origin.empty() ? "" : " from ", origin));
  }
  if (const size_t more = rows.size() - named.size(); more > 0) {
    parts.push_back(counted(more, "more kernel", "more kernels"));
  }
  return parts;
}

}  // namespace kerntap::tool
