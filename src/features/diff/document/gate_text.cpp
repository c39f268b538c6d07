// The sentence with which `diff --fail-over` says why it fails.
#include <fmt/format.h>

#include <algorithm>

#include "features/diff/diff.hpp"
#include "features/diff/document/diff_columns.hpp"
#include "features/diff/document/row_names.hpp"
#include "features/diff/document/step_overview.hpp"

namespace kerntap::tool {

std::string gate_text(const Diff& diff, const GateResult& result, double percent, Names names) {
  const Diff& source = *result.source;
  if (!result.fails()) {
    const std::vector<std::string> kernels = named_changes(diff, result.uncompared, names);
    return fmt::format(
        "the gate cannot pass, because the {} that were left out could hide a regression{}{}; "
        "compare fewer launches at a time, with --name, --range or --last",
        source.overflow.kernels ? "kernels" : "shapes", kernels.empty() ? "" : " in ",
        fmt::join(kernels, ", "));
  }
  std::vector<std::string> parts;
  for (const auto& [name, change] : result.totals) {
    parts.push_back(fmt::format("{} ({})", name, gain_text(*change)));
  }
  std::ranges::move(named_changes(diff, result.kernels, names), std::back_inserter(parts));
  std::string where;
  if (source.is_by_step()) {
    where = &source == &diff ? " in a step" : " in a step of " + phase_name(source);
  } else if (diff.is_by_step()) {
    where = " in a whole run, though not in a steady step";
  }
  return fmt::format("slower by more than {}%{}: {}", percent, where, fmt::join(parts, ", "));
}

}  // namespace kerntap::tool
