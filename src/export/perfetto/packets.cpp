#include "export/perfetto/packets.hpp"

#include <algorithm>

#include "output/text.hpp"

namespace kerntap::tool::perfetto {
namespace {

using protozero::pbf_writer;

enum PacketField : uint8_t {
  kTimestamp = 8,
  kSequence = 10,
  kTrackEvent = 11,
  kInternedData = 12,
  kSequenceFlags = 13,
  kTrackDescriptor = 60
};
enum SequenceFlag : uint8_t { kStartsAnew = 1, kNeedsInterned = 2 };
enum DescriptorField : uint8_t {
  kUuid = 1,
  kTrackName = 2,
  kProcess = 3,
  kParentUuid = 5,
  kCounter = 8
};
enum ProcessField : uint8_t { kPid = 1, kCommandLine = 2, kProcessName = 6 };
enum EventField : uint8_t {
  kCategory = 3,
  kAnnotation = 4,
  kType = 9,
  kName = 10,
  kTrackUuid = 11,
  kCounterValue = 30,
  kFlows = 47,
  kEndingFlows = 48
};
enum EventType : uint8_t { kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCount = 4 };
enum AnnotationField : uint8_t {
  kKey = 1,
  kUnsignedValue = 3,
  kDoubleValue = 5,
  kInternedValue = 17
};

constexpr protozero::pbf_tag_type kTracePacket = 1;
constexpr protozero::pbf_tag_type kCounterUnit = 3;
constexpr int32_t kUnitBytes = 3;
constexpr size_t kBufferedBytes = size_t{256} << 10;
constexpr size_t kMostInternedBytes = size_t{16} << 20;

/// A clock that is off may put a time before the trace's start.
uint64_t timestamp(int64_t time_ns) {
  return static_cast<uint64_t>(std::max<int64_t>(time_ns, 0));
}

}  // namespace

void EventFields::name(const std::string& name, const std::string& category) {
  const uint64_t category_number = packets_.intern(Table::kCategories, category);
  event_.add_uint64(kName, packets_.intern(Table::kNames, name));
  event_.add_uint64(kCategory, category_number);
}

void EventFields::start_flow(uint64_t flow) {
  event_.add_fixed64(kFlows, flow);
}

void EventFields::end_flow(uint64_t flow) {
  event_.add_fixed64(kEndingFlows, flow);
}

pbf_writer EventFields::annotation(uint64_t key) {
  pbf_writer annotation(event_, kAnnotation);
  annotation.add_uint64(kKey, key);
  return annotation;
}

void EventFields::add_count(uint64_t key, std::optional<uint64_t> count) {
  if (count) {
    annotation(key).add_uint64(kUnsignedValue, *count);
  }
}

void EventFields::add_real(uint64_t key, double number) {
  annotation(key).add_double(kDoubleValue, number);
}

void EventFields::add_text(uint64_t key, const std::string& text) {
  annotation(key).add_uint64(kInternedValue, packets_.intern(Table::kValues, text));
}

template <typename Fill>
void Packets::add_packet(uint32_t flags, Fill fill) {
  packet_.clear();
  pbf_writer packet(packet_);
  packet.add_uint32(kSequence, 1);
  if (flags != 0) {
    packet.add_uint32(kSequenceFlags, flags);
  }
  fill(packet);
  pbf_writer(pending_).add_message(kTracePacket, packet_);
  if (pending_.size() >= kBufferedBytes) {
    flush();
  }
}

template <typename Fill>
Track Packets::add_descriptor(Fill fill) {
  add_packet(0, [&](pbf_writer& packet) {
    pbf_writer descriptor(packet, kTrackDescriptor);
    descriptor.add_uint64(kUuid, ++tracks_);
    fill(descriptor);
  });
  return Track{tracks_};
}

Packets::Packets(Sink sink) : sink_(std::move(sink)) {
  add_packet(kStartsAnew, [](pbf_writer&) {});
}

uint64_t Packets::intern(Table table, const std::string& text) {
  if (interned_bytes_ > kMostInternedBytes) {
    interned_.clear();
    interned_bytes_ = 0;
  }
  const auto [entry, is_new] = interned_[table].try_emplace(text, texts_ + 1);
  if (is_new) {
    interned_bytes_ += text.size() + (2 * sizeof *entry);
    add_packet(kNeedsInterned, [&](pbf_writer& packet) {
      pbf_writer data(packet, kInternedData);
      pbf_writer row(data, static_cast<protozero::pbf_tag_type>(table));
      row.add_uint64(1, ++texts_);
      row.add_string(2, printable(text));
    });
  }
  return entry->second;
}

Track Packets::add_process(int32_t pid, std::string_view name,
                           std::span<const std::string> command) {
  return add_descriptor([&](pbf_writer& descriptor) {
    pbf_writer process(descriptor, kProcess);
    process.add_int32(kPid, pid);
    process.add_string(kProcessName, printable(name));
    for (const std::string& word : command) {
      process.add_string(kCommandLine, printable(word));
    }
  });
}

Track Packets::add_track(Track parent, std::string_view name, bool counts_bytes) {
  return add_descriptor([&](pbf_writer& descriptor) {
    descriptor.add_uint64(kParentUuid, static_cast<uint64_t>(parent));
    descriptor.add_string(kTrackName, printable(name));
    if (counts_bytes) {
      pbf_writer(descriptor, kCounter).add_enum(kCounterUnit, kUnitBytes);
    }
  });
}

void Packets::add_event(uint32_t type, Track track, uint64_t time_ns, std::string_view fields) {
  event_ = fields;
  pbf_writer event(event_);
  event.add_uint32(kType, type);
  event.add_uint64(kTrackUuid, static_cast<uint64_t>(track));
  add_packet(type == kSliceEnd ? 0 : kNeedsInterned, [&](pbf_writer& packet) {
    packet.add_uint64(kTimestamp, time_ns);
    packet.add_message(kTrackEvent, event_);
  });
}

void Packets::slice(Track track, int64_t begin_ns, int64_t duration_ns, std::string_view fields) {
  add_event(kSliceBegin, track, timestamp(begin_ns), fields);
  add_event(kSliceEnd, track, timestamp(begin_ns) + timestamp(duration_ns), {});
}

void Packets::instant(Track track, int64_t time_ns, std::string_view fields) {
  add_event(kInstant, track, timestamp(time_ns), fields);
}

void Packets::count(Track track, int64_t time_ns, int64_t value) {
  std::string fields;
  pbf_writer(fields).add_int64(kCounterValue, value);
  add_event(kCount, track, timestamp(time_ns), fields);
}

void Packets::flush() {
  sink_(pending_);
  pending_.clear();
}

}  // namespace kerntap::tool::perfetto
