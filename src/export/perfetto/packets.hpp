// Encodes Perfetto's TracePackets as one sequence. The field numbers are from perfetto_trace.proto.
#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "output/style.hpp"

namespace kerntap::tool::perfetto {

enum class Track : uint64_t {};

/// The tables of interned text, by their fields in InternedData.
enum class Table : uint8_t { kCategories = 1, kNames = 2, kKeys = 3, kValues = 29 };

class Packets {
 public:
  explicit Packets(Sink sink);

  /// Returns the number that stands for a text, and writes the text if it is new. To bound its
  /// memory it forgets all texts now and then, and a text that comes again gets a new number.
  uint64_t intern(Table table, const std::string& text);

  Track add_process(int32_t pid, std::string_view name, std::span<const std::string> command);

  /// Perfetto shows tracks of one name and parent as one, with a row for each. A track that
  /// `counts_bytes` is a counter, and any other holds slices.
  Track add_track(Track parent, std::string_view name, bool counts_bytes = false);

  /// Slices of one track must nest. `fields` are from EventFields.
  void slice(Track track, int64_t begin_ns, int64_t duration_ns, std::string_view fields);
  void instant(Track track, int64_t time_ns, std::string_view fields);
  void count(Track track, int64_t time_ns, int64_t value);

  void flush();

 private:
  template <typename Fill>
  void add_packet(uint32_t flags, Fill fill);
  template <typename Fill>
  Track add_descriptor(Fill fill);
  void add_event(uint32_t type, Track track, uint64_t time_ns, std::string_view fields);

  Sink sink_;
  std::string pending_;
  std::string packet_;
  std::string event_;
  uint64_t tracks_ = 0;
  uint64_t texts_ = 0;
  std::unordered_map<Table, std::unordered_map<std::string, uint64_t>> interned_;
  size_t interned_bytes_ = 0;
};

/// Appends fields of a TrackEvent to its bytes.
class EventFields {
 public:
  EventFields(Packets& packets, std::string& bytes) : packets_(packets), event_(bytes) {}

  void name(const std::string& name, const std::string& category);

  /// An arrow goes from the event that starts a flow to the one that ends it.
  void start_flow(uint64_t flow);
  void end_flow(uint64_t flow);

  // These add an annotation. `key` is a number that Packets::intern gave for Table::kKeys.
  void add_count(uint64_t key, std::optional<uint64_t> count);  ///< It ignores an unknown count.
  void add_real(uint64_t key, double number);
  void add_text(uint64_t key, const std::string& text);

 private:
  protozero::pbf_writer annotation(uint64_t key);

  Packets& packets_;
  protozero::pbf_writer event_;
};

}  // namespace kerntap::tool::perfetto
