#include "cli/support/suggestions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <unordered_set>

#include "cli/support/output.hpp"
#include "features/common/kernel_names.hpp"
#include "output/text.hpp"
#include "query/scan.hpp"
#include "query/similar_names.hpp"
#include "read/symbols/call_sites.hpp"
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

/// A collector that finds which patterns match no range, and some of the ranges' names.
class RangeSearch {
 public:
  explicit RangeSearch(std::span<const std::string> patterns) : patterns_(patterns) {
    for (const std::string& pattern : patterns) {
      unmatched_.emplace(pattern, Criteria{.ranges = {pattern}});
    }
  }

  [[nodiscard]] RangeSearch fork(const read::Part& /*part*/) const {
    return RangeSearch(patterns_);
  }
  void add(const read::Launch& /*launch*/) {}

  void add(const read::RangeSpan& span) {
    for (auto entry = unmatched_.begin(); entry != unmatched_.end();) {
      entry = entry->second.admits(span.path) ? unmatched_.erase(entry) : std::next(entry);
    }
    remember(span.path->name);
  }

  void merge(RangeSearch&& later) {
    std::erase_if(unmatched_,
                  [&](const auto& entry) { return !later.unmatched_.contains(entry.first); });
    for (const std::string& name : later.names_) {
      remember(name);
    }
  }

  void tell_unmatched(const read::Trace& trace) const {
    for (const auto& [pattern, filter] : unmatched_) {
      tell(fmt::format(
          "{}: no range matches {}; {}", trace.folder().string(), pattern,
          suggestion(pattern, names_,
                     names_.empty()
                         ? "the trace has none"
                         : "`kerntap report --by range` lists them, and * is a wildcard")));
    }
  }

 private:
  void remember(const std::string& name) {
    constexpr size_t kMostNames = 1000;
    if (names_.size() < kMostNames) {
      names_.insert(name);
    }
  }

  std::span<const std::string> patterns_;
  std::map<std::string, Filter> unmatched_;
  std::set<std::string> names_;
};

/// A collector of some of the operators and lines that launches have, to suggest those.
class OriginSearch {
 public:
  explicit OriginSearch(const Criteria& criteria) : criteria_(&criteria) {}

  [[nodiscard]] OriginSearch fork(const read::Part& /*part*/) const {
    return OriginSearch(*criteria_);
  }

  void add(const read::Launch& launch) {
    for (const auto key : {KERNTAP_FACT_OPERATOR, KERNTAP_FACT_INNER_OPERATOR}) {
      if (const std::string* op = launch.text(key); op != nullptr && seen_.insert(op).second) {
        ops_.note(*op, bare_name(*op), criteria_->ops, is_operator);
      }
    }
    const read::LaunchSites sites = read::sites_of(launch);
    for (const read::Site* site : {sites.site, sites.inner}) {
      if (site != nullptr && seen_.insert(site).second) {
        lines_.note(*site, site->place, criteria_->lines, is_at_line);
      }
    }
  }

  void merge(OriginSearch&& later) {
    ops_.merge(later.ops_);
    lines_.merge(later.lines_);
  }

  void tell_unmatched(const read::Trace& trace) const {
    ops_.tell_unmatched(trace, criteria_->ops, "operator", "op");
    lines_.tell_unmatched(trace, criteria_->lines, "line", "line");
  }

 private:
  struct Found {
    static constexpr size_t kMostNames = 1000;

    std::set<std::string> matched;
    std::set<std::string> names;

    void note(const auto& item, const std::string& name, const std::vector<std::string>& patterns,
              auto is_match) {
      for (const std::string& pattern : patterns) {
        if (is_match(item, pattern)) {
          matched.insert(pattern);
        }
      }
      if (names.size() < kMostNames) {
        names.insert(name);
      }
    }

    void merge(Found& later) {
      matched.merge(later.matched);
      if (names.size() < kMostNames) {
        names.merge(later.names);
      }
    }

    void tell_unmatched(const read::Trace& trace, const std::vector<std::string>& patterns,
                        const char* what, const char* view) const {
      const std::string otherwise = names.empty()
                                        ? "the trace has none"
                                        : fmt::format("`kerntap report --by {}` lists them", view);
      for (const std::string& pattern : patterns) {
        if (!matched.contains(pattern)) {
          tell(fmt::format("{}: no launch's {} matches {}; {}", trace.folder().string(), what,
                           pattern, suggestion(pattern, names, otherwise)));
        }
      }
    }
  };

  const Criteria* criteria_;
  std::unordered_set<const void*> seen_;
  Found ops_;
  Found lines_;
};

}  // namespace

std::string name_printed_as(const std::set<std::string>& names, const std::string& typed) {
  const auto found =
      std::ranges::find(names, typed, [](const std::string& name) { return printable(name); });
  return names.contains(typed) || found == names.end() ? typed : *found;
}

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

void tell_unmatched(read::Trace& trace, const Criteria& criteria, bool has_found) {
  for (const std::string& pattern : criteria.names) {
    if (!matches_any(trace, as_pattern(trace, pattern))) {
      tell(no_match_text(trace, pattern));
    }
  }
  if (criteria.ranges.size() > (has_found ? 1 : 0)) {
    RangeSearch search(criteria.ranges);
    scan(Selection(trace), "looking for the range", search);
    search.tell_unmatched(trace);
  }
  if (std::max(criteria.ops.size(), criteria.lines.size()) > (has_found ? 1U : 0U)) {
    OriginSearch search(criteria);
    scan(Selection(trace), "looking for the line or operator", search);
    search.tell_unmatched(trace);
  }
}

void tell_unmatched(const Selection& selection) {
  tell_unmatched(selection.trace(), selection.criteria(), selection.launches_taken() > 0);
}

bool has_no_launch_records(const read::Trace& trace) {
  return std::ranges::none_of(
      trace.processes(), [](const auto& process) { return read::bytes_of({process.get()}) > 0; });
}

}  // namespace kerntap::tool
