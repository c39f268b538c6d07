// Compares a label's values with those of another label, another trace or a .npy file.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "features/dumps/dump_set.hpp"
#include "features/dumps/dump_summary.hpp"
#include "read/dumps/npy.hpp"

namespace kerntap::tool {

/// Values agree if they differ by at most `absolute` plus `relative` times the expected one.
struct Tolerance {
  std::optional<double> relative;  ///< By default, one rounding if the types differ, and else 0.
  double absolute = 0;
  bool by_bits = false;  ///< Whether the bits must be the same instead.
};

/// What a label is compared with.
struct Reference {
  std::string name;  ///< For messages.
  std::variant<const read::NpyFile*, const DumpSet*> values;
};

struct Comparison {
  std::string label;
  std::string reference;
  double relative = 0;
  double absolute = 0;
  double subnormal_error = 0;  ///< The relative tolerance always allows this much.
  bool by_bits = false;
  uint64_t compared = 0;
  uint64_t mismatches = 0;
  // The largest errors among the finite values, whether those agree or not.
  double worst_absolute = 0;
  double worst_relative = 0;

  std::optional<PlacedValue> first;
  read::DumpValue expected;  ///< What the reference has at the first mismatch.

  // Where the mismatches are. The first three are sorted.
  std::vector<uint64_t> launches;
  std::vector<uint64_t> passes;
  std::vector<uint64_t> blocks;
  std::map<uint32_t, std::set<uint64_t>> lanes_by_warp;
  std::vector<bool> elements;  ///< By element, whether any thread's differs.
};

using OnMismatch =
    std::function<void(const HeldRow& row, uint64_t index, const read::DumpValue& expected)>;

/// Compares the rows that `query` admits, of a set that has all of one label. The reference may
/// stand for the whole set, or for just the launches, passes or threads that are chosen. Throws
/// DumpError if its shape or type does not fit.
Comparison compare_dumps(const DumpSet& set, const DumpQuery& query, const Reference& reference,
                         const Tolerance& tolerance, const OnMismatch& on_mismatch = {});

}  // namespace kerntap::tool
