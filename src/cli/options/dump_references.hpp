// What dumps are compared with, for `dump` and for the report's page.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "features/dumps/dumps.hpp"

namespace kerntap::tool {

inline constexpr const char* kNoDumps =
    "holds no dumps. A kernel makes them with dump.cuh or dump.cl, and the host with "
    "kerntap::dump. An OpenCL binary that was cached in an untraced run prints its dumps instead: "
    "clear that cache";

struct ReferenceOptions {
  std::optional<std::string> path;
  std::optional<std::string> label;
  Numbers launches;
  Tolerance tolerance;

  [[nodiscard]] bool is_given() const { return path || label; }

  /// Throws Failure if it has a tolerance or launches, and nothing to compare with.
  void check() const;
};

// The next four functions throw Failure if the trace lacks what they look for.
void require_dumps(const DumpRows& rows);
void require_values(bool found);

/// The trace's label that the user means, who may have typed it as kerntap prints it.
std::string known_label(const DumpRows& rows, const std::string& typed);

/// `named`, or else the trace's only label, which `flag` needs.
std::string one_label(const DumpRows& rows, const std::optional<std::string>& named,
                      std::string_view flag);

using ReferenceVisitor = std::function<void(const std::string& label, const Reference&)>;

/// What could not be compared. The user has been told of each case.
struct Uncompared {
  bool lacks_label = false;  ///< The reference has one that the trace lacks.
  bool has_misfit = false;   ///< The visitor threw DumpError for one.
};

/// Visits the `named` label, or else each label that the reference has too. If the visitor throws
/// DumpError for some labels, the user is told. If it does for all, the first error is thrown on.
Uncompared for_each_reference(DumpRows& rows, const std::optional<std::string>& named,
                              const ReferenceOptions& options, const ReferenceVisitor& visit);

/// The heat maps for the report's page, compared with the reference if one is given.
std::vector<LabelMaps> draw_dumps(DumpRows& rows, const std::optional<std::string>& named,
                                  const ReferenceOptions& options);

}  // namespace kerntap::tool
