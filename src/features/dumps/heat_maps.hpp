// Dumps as pictures of a bounded size, in which no NaN or mismatch gets lost.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "features/dumps/dump_comparison.hpp"

namespace kerntap::tool {

/// What one call in the source gave in one launch and pass. A line is a thread's fragment, or a row
/// of a tile or an array; the blocks follow each other.
struct HeatMap {
  /// A cell shows one of the values that it covers: a mismatch if there is one, or else a value
  /// that is not finite, or else the largest in magnitude.
  struct Cell {
    read::DumpValue value;
    std::optional<read::DumpValue> expected;  ///< Only for a mismatch.
    bool has_non_finite = false;
  };
  /// From this line on, the values are those of a block, or of consecutive threads in it.
  struct Stretch {
    uint64_t line = 0;
    uint64_t block = 0;
    uint32_t thread = 0;
  };

  DumpRow first;
  uint64_t lines = 0;
  uint64_t columns = 0;
  bool is_wrapped = false;  ///< Whether the columns are the map's choice, and not the program's.
  uint64_t values = 0;
  uint64_t non_finite = 0;
  uint64_t mismatches = 0;
  std::vector<Stretch> stretches;  ///< None if there are more than cells.

  // How many lines and columns a cell covers.
  uint64_t line_step = 1;
  uint64_t column_step = 1;
  std::vector<std::optional<Cell>> cells;  ///< With the columns fastest.

  [[nodiscard]] bool has_trouble() const { return mismatches + non_finite > 0; }
  [[nodiscard]] uint64_t cells_across() const { return (columns + column_step - 1) / column_step; }
  [[nodiscard]] uint64_t cells_down() const { return (lines + line_step - 1) / line_step; }
};

struct LabelMaps {
  std::string label;
  std::vector<HeatMap> maps;  ///< In the order of the launches.
  size_t left_out = 0;
  std::optional<Comparison> comparison;

  [[nodiscard]] bool has_trouble() const {
    return std::ranges::any_of(maps, &HeatMap::has_trouble);
  }
};

/// Draws as many of a trace's labels as suit one page. Past that, a label with a mismatch or a NaN
/// takes the place of one without. Likewise, if not all of a label's maps fit, the earliest with a
/// mismatch or a NaN come before the rest.
class HeatMapper {
 public:
  HeatMapper(DumpRows& rows, const Tolerance& tolerance);

  /// `reference` may be null. If it does not fit, this throws DumpError, and `finish` then draws
  /// the label without it.
  void add(const std::string& label, const Reference* reference);

  /// Draws the labels that were not added.
  std::vector<LabelMaps> finish();

 private:
  DumpRows& rows_;
  LabelReader reader_;
  Tolerance tolerance_;
  std::set<std::string> not_finite_;  ///< Known only if there are too many labels to draw all.
  std::set<std::string> added_;
  std::vector<LabelMaps> maps_;
};

}  // namespace kerntap::tool
