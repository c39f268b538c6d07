#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "export/perfetto/tracks.hpp"
#include "features/log/log.hpp"

namespace kerntap::tool::perfetto {

/// Writes launches and ranges as slices. An arrow is a field of the slice that it starts from, so
/// the latest launches are held back, in case a later one depends on them.
class Slices {
 public:
  static constexpr size_t kHeldLaunches = size_t{1} << 16;

  Slices(Packets& packets, const read::Trace& trace);

  void add(const read::Launch& launch, Tracks& tracks);
  void add(const read::RangeSpan& span, Tracks& tracks);
  void add(const read::Build& build, Tracks& tracks);

  /// Writes the launches that are being held back.
  void flush();

  /// How many dependencies got no arrow, because the earlier launch was no longer held.
  [[nodiscard]] uint64_t missing_arrows() const { return missing_arrows_; }

 private:
  enum Key : uint8_t {
    kId,
    kArguments,
    kGeometry,
    kExpression,
    kCut,
    kM,
    kN,
    kK,
    kFlops,
    kBytes,
    kStatus,
    kError,
    kWork,
    kGroup,
    kOptions,
    kStatedFlops,
    kKeys
  };

  /// The fields that launches with the same description and arguments have in common.
  struct SharedFields {
    std::shared_ptr<const read::Description> description;
    std::shared_ptr<const read::StoredArguments> arguments;
    const read::Kernel* kernel = nullptr;
    std::string fields;
    std::string call_fields;
  };
  /// A slice that is not written yet.
  struct HeldSlice {
    uint64_t id = 0;  ///< 0 if there is none.
    Track track{};
    int64_t begin_ns = 0;
    int64_t duration_ns = 0;
    std::string fields;
  };

  const SharedFields& describe(const read::Launch& launch);
  void add_name(EventFields& fields, const std::string& name, const std::string& category);
  void add_text(EventFields& fields, Key key, const std::string* text);
  void add_amounts(EventFields& fields, const read::Amounts& amounts,
                   const read::OwnedAmounts* claim);
  void add_attributes(EventFields& fields, const read::Launch& launch);
  void write(HeldSlice& held);

  Packets& packets_;
  std::vector<Column<read::Launch>> attributes_;
  std::array<uint64_t, kKeys> keys_{};
  std::vector<SharedFields> described_;
  std::vector<HeldSlice> held_;  ///< Indexed by the low bits of the launch's id.
  std::string call_;
  uint64_t flows_ = 0;
  uint64_t missing_arrows_ = 0;
};

}  // namespace kerntap::tool::perfetto
