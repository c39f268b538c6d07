#include "query/filter.hpp"

#include <algorithm>

#include "query/range_counters.hpp"
#include "query/steps/steps.hpp"
#include "read/process.hpp"
#include "read/symbols/call_sites.hpp"
#include "read/symbols/name_match.hpp"

namespace kerntap::tool {
namespace {

template <typename List, typename Value>
bool allows(const List& list, const Value& value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

/// A name matches as it is, and also as the report shows it, without a framework's ids.
bool matches_range_name(const std::string& pattern, const std::string& name) {
  return format::glob_matches(pattern, name) ||
         (name.find('=') != std::string::npos && format::glob_matches(pattern, without_ids(name)));
}

bool is_range(const read::RangePath& range, const std::string& pattern) {
  return matches_range_name(pattern, range.name) ||
         (pattern.find('/') != std::string::npos &&
          (matches_range_name(pattern, range.text()) ||
           matches_range_name("*/" + pattern, range.text())));
}

}  // namespace

bool is_operator(const std::string& op, const std::string& pattern) {
  const size_t scope = op.rfind("::");
  return format::glob_matches(pattern, op) ||
         (scope != std::string::npos && format::glob_matches(pattern, op.substr(scope + 2)));
}

bool is_at_line(const read::Site& site, const std::string& pattern) {
  return format::line_matches(pattern, {site.file, site.place.substr(0, site.place.rfind(':'))},
                              site.line);
}

bool Filter::admits(const read::Launch& launch) {
  const read::Kernel& kernel = launch.kernel();
  return allows(criteria_.backends, read::name_of(kernel.backend)) &&
         allows(criteria_.kinds, read::is_launch(kernel.kind)
                                     ? read::name_of(kernel.kind)
                                     : read::host_call_name(kernel.kind)) &&
         admits(launch.range) &&
         (admits_name(kernel) || (launch.work && admits_name(*launch.work->definition))) &&
         (!criteria_.asks_for_origin() || admits_origin(launch)) &&
         admits_event(*launch.process, launch.status, launch.start_ns.value_or(launch.recorded_ns),
                      launch.recorded_ns);
}

bool Filter::admits(const std::shared_ptr<const read::RangePath>& path) {
  if (criteria_.ranges.empty()) {
    return true;
  }
  if (path == last_path_) {
    return admits_last_path_;
  }
  last_path_ = path;
  for (const read::RangePath* range = path.get(); range != nullptr; range = range->outer.get()) {
    const auto matches = [range](const std::string& pattern) { return is_range(*range, pattern); };
    if (std::ranges::any_of(criteria_.ranges, matches)) {
      return admits_last_path_ = true;
    }
  }
  return admits_last_path_ = false;
}

bool Filter::admits(const read::Process& process) const {
  return allows(criteria_.pids, process.pid()) && allows(criteria_.ranks, process.rank()) &&
         allows(criteria_.hosts, process.host());
}

bool Filter::admits(const read::Process& process, const read::Build& build) const {
  return allows(criteria_.backends, read::name_of(build.backend)) &&
         admits_event(process, build.status(), build.start_ns, build.start_ns);
}

bool Filter::admits(const read::Event& event) const {
  return allows(criteria_.backends, event.backend ? read::name_of(*event.backend) : "") &&
         admits_event(*event.process,
                      event.build != nullptr ? event.build->status() : read::Status::kDone,
                      event.time_ns, event.time_ns);
}

bool Filter::admits_name(const read::Kernel& kernel) {
  const auto matches = [&kernel](const std::string& pattern) {
    return read::is_named(kernel, pattern);
  };
  const auto [verdict, is_new] = verdicts_.try_emplace(&kernel);
  if (is_new) {
    verdict->second = criteria_.names.empty() || std::ranges::any_of(criteria_.names, matches);
  }
  return verdict->second;
}

bool Filter::admits_origin(const read::Launch& launch) {
  const auto meets = [this](const auto* item, const auto& patterns, auto is_match) {
    const auto [verdict, is_new] = verdicts_.try_emplace(item);
    if (is_new && item != nullptr) {
      verdict->second = std::ranges::any_of(
          patterns, [&](const std::string& pattern) { return is_match(*item, pattern); });
    }
    return verdict->second;
  };
  const auto has_op = [&](kerntap_fact_key key) {
    return meets(launch.text(key), criteria_.ops, is_operator);
  };
  if (!criteria_.ops.empty() && !has_op(KERNTAP_FACT_OPERATOR) &&
      !has_op(KERNTAP_FACT_INNER_OPERATOR)) {
    return false;
  }
  if (criteria_.lines.empty()) {
    return true;
  }
  const read::LaunchSites sites = read::sites_of(launch);
  return meets(sites.site, criteria_.lines, is_at_line) ||
         meets(sites.inner, criteria_.lines, is_at_line);
}

bool Filter::admits_event(const read::Process& process, read::Status status, int64_t time_ns,
                          int64_t issue_ns) const {
  return admits(process) &&
         (!criteria_.excerpt ||
          (criteria_.excerpt->start_ns <= issue_ns && issue_ns < criteria_.excerpt->end_ns)) &&
         (!criteria_.steps || criteria_.steps->is_steady(process, {issue_ns, issue_ns})) &&
         allows(criteria_.statuses, read::name_of(status)) &&
         (!criteria_.from_ns || time_ns >= *criteria_.from_ns) &&
         (!criteria_.to_ns || time_ns < *criteria_.to_ns);
}

}  // namespace kerntap::tool
