#include "cli/options/dump_references.hpp"

#include <fmt/core.h>

#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "features/common/notices.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {
namespace {

Uncompared visit_in_trace(DumpRows& rows, DumpRows& other, const std::optional<std::string>& named,
                          const ReferenceOptions& options, const ReferenceVisitor& visit) {
  std::set<std::string> labels = rows.labels();
  std::optional<std::string> their_only_label;
  if (named || options.label) {
    labels = {one_label(rows, named, "--against-label")};
    their_only_label = known_label(other, options.label.value_or(*labels.begin()));
  }
  const std::string folder = other.trace().folder();
  const std::set<std::string>& theirs = other.labels();
  if (theirs.empty()) {
    require_dumps(rows);
  }
  Uncompared left;
  for (const std::string& label : theirs) {
    if (!their_only_label && !labels.contains(label)) {
      tell(fmt::format("{} has a dump labelled '{}', and this trace has none", folder, label));
      left.lacks_label = true;
    }
  }
  std::vector<std::string> misfits;
  bool any_fits = false;
  LabelReader reader(other, {.launches = options.launches});
  for (const std::string& label : labels) {
    const std::string their_label = their_only_label.value_or(label);
    if (!theirs.contains(their_label)) {
      tell(fmt::format("{} has no dump labelled '{}', so that is not compared", folder, label));
      continue;
    }
    const DumpSet expected = reader.read(their_label);
    require_values(!expected.rows().empty());
    try {
      visit(label, {&other == &rows ? their_label : fmt::format("{} in {}", their_label, folder),
                    &expected});
      any_fits = true;
    } catch (const DumpError& error) {
      misfits.emplace_back(error.what());
    }
  }
  if (!any_fits && !misfits.empty()) {
    throw DumpError(misfits.front());
  }
  tell(misfits);
  left.has_misfit = !misfits.empty();
  return left;
}

}  // namespace

void ReferenceOptions::check() const {
  if (!is_given() && (tolerance.relative || tolerance.absolute > 0 || !launches.runs.empty())) {
    throw Failure("--rtol, --atol and --against-launch need --against or --against-label");
  }
}

void require_dumps(const DumpRows& rows) {
  if (rows.labels().empty()) {
    throw Failure(fmt::format("{} {}", rows.trace().folder().string(), kNoDumps));
  }
}

std::string known_label(const DumpRows& rows, const std::string& typed) {
  require_dumps(rows);
  std::string label = name_printed_as(rows.labels(), typed);
  if (!rows.labels().contains(label)) {
    throw Failure(fmt::format("{} has no dump labelled '{}'; it has {}",
                              rows.trace().folder().string(), label, labels_text(rows.labels())));
  }
  return label;
}

void require_values(bool found) {
  if (!found) {
    throw Failure(
        "no dump meets the filters; `kerntap dump` lists what there is, and `kerntap log` the "
        "launches");
  }
}

std::string one_label(const DumpRows& rows, const std::optional<std::string>& named,
                      std::string_view flag) {
  const std::set<std::string>& labels = rows.labels();
  if (!named && labels.size() > 1) {
    throw Failure(fmt::format("{} needs --label; the trace has {}", flag, labels_text(labels)));
  }
  return known_label(rows, named.value_or(labels.empty() ? "" : *labels.begin()));
}

Uncompared for_each_reference(DumpRows& rows, const std::optional<std::string>& named,
                              const ReferenceOptions& options, const ReferenceVisitor& visit) {
  if (!options.path) {
    return visit_in_trace(rows, rows, named, options, visit);
  }
  const std::string& path = *options.path;
  if (std::filesystem::is_directory(path)) {
    read::Trace trace(path);
    tell_loss(trace);
    DumpRows other(trace);
    return visit_in_trace(rows, other, named, options, visit);
  }
  if (options.label || !options.launches.runs.empty()) {
    throw Failure(path + " is no trace, so it has no labels or launches to choose from");
  }
  const read::NpyFile file = read::read_npy(path);
  visit(one_label(rows, named, "--against with a .npy file"), {path, &file});
  return {};
}

std::vector<LabelMaps> draw_dumps(DumpRows& rows, const std::optional<std::string>& named,
                                  const ReferenceOptions& options) {
  HeatMapper mapper(rows, options.tolerance);
  if (options.is_given()) {
    for_each_reference(rows, named, options,
                       [&mapper](const std::string& label, const Reference& reference) {
                         mapper.add(label, &reference);
                       });
  }
  return mapper.finish();
}

}  // namespace kerntap::tool
