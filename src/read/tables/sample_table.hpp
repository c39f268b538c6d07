// Timings that someone else took: a table with a header, which docs/models.md describes.
#pragma once

#include <array>
#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "read/tables/pastix.hpp"
#include "read/tables/sample_header.hpp"

namespace kerntap::read {

/// The message names the line and the cause, and leaves the file's name to the caller.
class TableError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The user's choices for a table that can be read in more than one way.
struct TableOptions {
  char decimal_mark = 0;  ///< 0 if the table must show it.
  pastix::Version pastix_version = pastix::Version::kGuess;
  SampleHeader::Hints hints;
  std::string kernel;  ///< The name for the rows of a table that has no column of kernels.
};

struct SampleTable {
  struct Key {
    std::string kernel;
    std::string precision;  ///< Empty where unknown, as is the device.
    std::string device;
    uint64_t batch = 1;
    std::string_view input = "sizes";  ///< Or "bytes", "threads" or "flops", in the place of m.

    auto operator<=>(const Key&) const = default;
  };
  struct Row {
    std::array<double, 3> sizes;  ///< m, n and k; 0 where there is none.
    double seconds;               ///< 0 if it was not timed.
  };

  /// Throws TableError.
  static SampleTable read(std::istream& text, const TableOptions& options);

  /// Replaces PaStiX's kernel ids by their names. If there are any, it also sets `pastix_version`.
  void name_pastix_kernels(pastix::Version version);

  std::map<Key, std::vector<Row>> rows;
  bool has_unnamed_rows = false;  ///< Whether some rows got TableOptions::kernel for their name.
  /// The columns that no model reads, although the time depends on them.
  std::vector<std::string> influential_columns;
  /// The numbering that PaStiX's kernel ids were taken to have, if there were any.
  std::optional<pastix::Version> pastix_version;
};

}  // namespace kerntap::read
