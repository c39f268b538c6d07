// The words for the numbers in format/vocabulary.h. They appear in JSON and on the command line.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "format/vocabulary.h"

namespace kerntap::read {

/// A launch is kUntimed if the driver took it and kerntap did not watch for its end, as in light
/// mode. One that is kUnknown was watched, and no end came.
enum class Status : uint8_t { kDone, kFailed, kUnknown, kUntimed };

inline constexpr std::array<std::string_view, 3> kBackendNames = {"cpu", "cuda", "opencl"};
inline constexpr std::array<std::string_view, 3> kKindNames = {"kernel", "copy", "fill"};
inline constexpr std::array<std::string_view, 4> kStatusNames = {"done", "failed", "unknown",
                                                                 "untimed"};
inline constexpr std::array<std::string_view, 12> kNoteNames = {
    "attached",   "no_library", "call_failed",     "gave_way",        "no_times",  "not_tapped",
    "no_markers", "no_dumps",   "device_launches", "no_python_lines", "no_shapes", "untimed"};

inline std::string_view name_of(kerntap_backend backend) {
  return kBackendNames.at(backend);
}

/// Whether it is the kind of a launch, and not that of a mark around launches.
inline bool is_launch(kerntap_kind kind) {
  return kind < kKindNames.size();
}

inline std::string_view name_of(kerntap_kind kind) {
  return kKindNames.at(kind);
}

/// The kinds of host call, from KERNTAP_KIND_COMPILE on.
inline constexpr std::array<std::string_view, 9> kHostCallNames = {
    "compile", "wait", "allocation", "collective", "copy", "load", "launch", "driver", "overhead"};

/// Whether it is the kind of a span in which the host waits or works for a device.
inline bool is_host_call(kerntap_kind kind) {
  return kind >= KERNTAP_KIND_COMPILE;
}

inline std::string_view host_call_name(kerntap_kind kind) {
  return kHostCallNames.at(kind - KERNTAP_KIND_COMPILE);
}

inline std::string_view name_of(Status status) {
  return kStatusNames.at(static_cast<size_t>(status));
}

/// Takes the value of KERNTAP_FACT_DIRECTION.
inline std::optional<std::string_view> direction_name(std::optional<uint64_t> direction) {
  constexpr std::array<std::string_view, 8> kNames = {
      "host_to_device", "device_to_host", "device_to_device", "host_to_host", "peer_to_peer", "map",
      "unmap",          "migrate"};
  const uint64_t index = direction.value_or(KERNTAP_DIRECTION_UNKNOWN) - 1;
  return index < kNames.size() ? std::optional(kNames.at(index)) : std::nullopt;
}

/// Takes the value of KERNTAP_FACT_CUT.
inline std::optional<std::string_view> cut_name(std::optional<uint64_t> cut) {
  constexpr std::array<std::string_view, 4> kNames = {"eval", "length", "parameters", "memory"};
  return cut && *cut < kNames.size() ? std::optional(kNames.at(*cut)) : std::nullopt;
}

}  // namespace kerntap::read
