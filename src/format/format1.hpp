// The records that only format 1 has. Nothing writes them, and the reader turns each into the
// record that took its place, so that stored traces still open.
#pragma once

#include <cstdint>
#include <string_view>

#include "format/records.hpp"

namespace kerntap::format::version1 {

/// A description held its launch's arguments too, as a list of these.
struct ArgumentItem {
  uint64_t form = 0;
  uint64_t size = 0;
  std::string_view bytes;
  void fields(auto&& io) { io(form, size, bytes); }
};

struct DescriptionRecord : format::DescriptionRecord {
  std::string_view arguments;
  void fields(auto&& io) { io(slot, kernel, facts, arguments); }
};

struct LaunchRecord {
  int64_t time_delta = 0;
  int64_t id_delta = 0;
  uint64_t slot = 0;
  std::string_view dependencies;
  void fields(auto&& io) { io(time_delta, id_delta, slot, dependencies); }
};

/// The beginning or the end of a detached span. An end has only the first two fields.
struct RangeRecord {
  int64_t time_delta = 0;
  uint64_t handle = 0;
  std::string_view name;
  uint64_t tid = 0;
  void fields(auto&& io) { io(time_delta, handle, name, tid); }
};

/// A span of the kind KERNTAP_KIND_COMPILE, with its facts and its end.
struct BuildRecord {
  static constexpr RecordKind kKind = RecordKind::kVersion1Build;
  uint64_t backend = 0;
  int64_t begin_ns = 0;
  int64_t duration_ns = 0;
  std::string_view function;
  std::string_view options;
  std::string_view source;
  std::string_view error;
  std::string_view log;
  uint64_t cache = 0;   ///< A kerntap_cache_use.
  uint64_t device = 0;  ///< One more than its index, or 0 if that is unknown.
  std::string_view kernels;
  void fields(auto&& io) {
    io(backend, begin_ns, duration_ns, function, options, source, error, log, cache, device,
       kernels);
  }
};

}  // namespace kerntap::format::version1
