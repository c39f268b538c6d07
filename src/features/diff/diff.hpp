// What `diff` prints.
#pragma once

#include <string>
#include <vector>

#include "features/diff/comparison.hpp"
#include "features/diff/gate.hpp"
#include "output/style.hpp"
#include "output/value.hpp"

namespace kerntap::tool {

/// Something beside its time in which a row's two sides differ.
struct Change {
  std::string_view what;
  Value before;  ///< A number or text, or a list if there were several.
  Value after;
};
std::vector<Change> changes_of(const DiffRow& row);

/// For a terminal or, if `style` asks for it, in Markdown.
std::string diff_table(const Diff& diff, const Style& style);
std::string diff_json(const Diff& diff, Names names);
std::string diff_csv(const Diff& diff, Names names);

/// Says why the gate fails.
std::string regressions_text(const Diff& diff, const Regressions& regressions, double percent,
                             Names names);

}  // namespace kerntap::tool
