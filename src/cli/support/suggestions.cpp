#include "cli/support/suggestions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/support/output.hpp"
#include "features/common/kernel_names.hpp"
#include "output/text.hpp"
#include "query/similar_names.hpp"
#include "read/symbols/name_match.hpp"

namespace kerntap::tool {
namespace {

bool matches_any(const read::Trace& trace, const std::string& pattern) {
  return std::ranges::any_of(trace.processes(), [&pattern](const auto& process) {
    return std::ranges::any_of(process->catalog().kernels(), [&pattern](const auto& entry) {
      return read::is_named(entry.second, pattern);
    });
  });
}

std::string as_pattern(const read::Trace& trace, const std::string& typed) {
  const read::Kernel* kernel = matches_any(trace, typed) ? nullptr : shortened_to(trace, typed);
  return kernel != nullptr ? kernel->symbol + kernel->suffix() : typed;
}

}  // namespace

const read::Kernel* shortened_to(const read::Trace& trace, const std::string& typed) {
  return KernelNames(trace, Names::kDefault).find(typed);
}

Criteria with_patterns(const read::Trace& trace, Criteria criteria) {
  for (std::string& name : criteria.names) {
    name = as_pattern(trace, name);
  }
  return criteria;
}

std::string suggestion(std::string_view typed, const std::set<std::string>& names,
                       std::string_view otherwise) {
  typed.remove_prefix(std::min(typed.find_first_not_of('*'), typed.size()));
  typed = typed.substr(0, typed.find_last_not_of('*') + 1);
  std::vector<std::string> similar = similar_names(bare_name(typed), names);
  std::ranges::transform(similar, similar.begin(), shell_quote);
  return similar.empty() ? std::string(otherwise)
                         : fmt::format("did you mean {}?", fmt::join(similar, " or "));
}

std::string no_match_text(const read::Trace& trace, const std::string& pattern) {
  std::set<std::string> names;
  for (const auto& process : trace.processes()) {
    for (const auto& [id, kernel] : process->catalog().kernels()) {
      if (kernel.kind == KERNTAP_KIND_KERNEL || kernel.kind == KERNTAP_KIND_WORK) {
        // Only in a mangled symbol does a part of the name match.
        const std::string bare = bare_name(kernel.name);
        names.insert(read::is_named(kernel, bare) ? bare : kernel.name);
      }
    }
  }
  names.erase(pattern);
  return fmt::format(
      "{}: no kernel matches {}; {}", trace.folder().string(), pattern,
      suggestion(pattern, names, "`kerntap report` lists them, and * is a wildcard"));
}

void tell_unmatched(const read::Trace& trace, const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    if (!matches_any(trace, as_pattern(trace, pattern))) {
      tell(no_match_text(trace, pattern));
    }
  }
}

}  // namespace kerntap::tool
