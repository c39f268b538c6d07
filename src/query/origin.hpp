// A launch's origin says where it comes from in the user's terms: its line and its operator.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "read/launch.hpp"
#include "read/symbols/site.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

/// The parts of an origin, by each of which launches can be grouped.
enum class Facet : uint8_t { kLine, kInnerLine, kOperator, kKernel };

inline constexpr std::array kFacets = {Facet::kLine, Facet::kInnerLine, Facet::kOperator,
                                       Facet::kKernel};

/// It points into its trace. What is unknown is null.
struct Origin {
  const read::Site* site = nullptr;
  const read::Site* inner = nullptr;  ///< See read::LaunchSites.
  const std::string* op = nullptr;
  const read::Kernel* kernel = nullptr;

  static Origin of(const read::Launch& launch);

  /// A hash of what decides the launch's origin. It is made of addresses, and so is cheap.
  static uint64_t token(const read::Launch& launch) {
    // In format 1, a launch has its stack among its other facts.
    return read::mix(launch.context != nullptr ? reinterpret_cast<uint64_t>(launch.context)
                                               : launch.description->facts.hash(),
                     launch.definition);
  }

  /// The site or the inner site. It is null for the other facets.
  [[nodiscard]] const read::Site* line(Facet facet) const;

  /// Identifies one facet in all processes of a trace. It is 0 if that is unknown.
  [[nodiscard]] uint64_t id(Facet facet) const;
};

/// Whether any launch may have a line or an operator. If not, collectors skip all work on origins.
bool has_origins(const read::Trace& trace);

/// One facet, as a key for query/group_by.hpp. `origin` is that of the row's first launch.
template <Facet kFacet>
struct ByFacet {
  Origin origin;
  uint64_t id = 0;

  static ByFacet of(const read::Launch& launch) {
    const Origin own = Origin::of(launch);
    return {own, own.id(kFacet)};
  }
  static const void* token(const read::Launch& launch) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a token is only compared.
    return reinterpret_cast<const void*>(Origin::token(launch));
  }

  [[nodiscard]] size_t hash() const { return id; }
  bool operator==(const ByFacet& other) const { return id == other.id; }
};

}  // namespace kerntap::tool
