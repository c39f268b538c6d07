// kerntap_dump, and the functions of recorder.h through which the taps hand in their kernels'
// dumps.
#include <atomic>
#include <utility>

#include "record/clock.hpp"
#include "record/context/runtime_state.hpp"
#include "record/guarded.hpp"
#include "record/marks/thread_marks.hpp"

namespace kerntap::record {
namespace {

constexpr int64_t kMaxHostValues = int64_t{1} << 40;

kerntap_dump_mistake check(unsigned type, const void* values, int64_t count, int64_t row_length) {
  if (format::dump_type_name(type).empty()) {
    return {KERNTAP_DUMP_BAD_TYPE, type, 0, 0};
  }
  if (count < 1 || count > kMaxHostValues) {
    return {KERNTAP_DUMP_BAD_COUNT, count, 1, kMaxHostValues};
  }
  if (values == nullptr) {
    return {KERNTAP_DUMP_BAD_POINTER, 0, 1, kMaxHostValues};
  }
  if (!std::in_range<uint32_t>(row_length)) {
    return {KERNTAP_DUMP_BAD_ROW_LENGTH, row_length, 1, UINT32_MAX};
  }
  return {};
}

template <typename Record>
void add_to_dumps(const Record& record) {
  guarded(KERNTAP_COUNTER_LOST_CATALOG,
          [&](Session& session) { return session.dumps().add(record); });
}

}  // namespace
}  // namespace kerntap::record

using namespace kerntap::record;

void kerntap_dump(const char* label, kerntap_type type, const void* values, int64_t count,
                  int64_t row_length, const char* file, unsigned line) {
  guarded(KERNTAP_COUNTER_LOST_DUMPS, [&](Session& session) {
    if (kerntap_recorder_takes_launches() == 0) {
      return true;
    }
    ThreadMarks* marks = ThreadMarks::existing();
    const uint64_t marked = marks != nullptr ? marks->innermost_launch() : 0;
    kerntap_dump_header header{.line = line,
                               .kind = KERNTAP_DUMP_HOST,
                               .type = static_cast<uint8_t>(type),
                               .row_length = static_cast<uint32_t>(row_length),
                               .launch = marked != 0 ? marked : runtime_state.task};
    const kerntap_dump_mistake mistake = check(type, values, count, row_length);
    const bool is_sound = mistake.subject == KERNTAP_DUMP_SOUND;
    if (!is_sound) {
      header = {.line = line, .kind = KERNTAP_DUMP_MISTAKE, .type = KERNTAP_TYPE_INT64};
    }
    session.dumps().add_values(
        header, label != nullptr ? label : "(null)", file != nullptr ? file : "",
        static_cast<const char*>(is_sound ? values : &mistake),
        is_sound ? static_cast<uint64_t>(count) : sizeof mistake / sizeof(int64_t));
    return true;
  });
}

uint32_t kerntap_recorder_dump_capacity() {
  return static_cast<uint32_t>(guarded(KERNTAP_COUNTER_LOST_CATALOG, [](Session& session) {
    return session.dump_buffer_bytes() / kerntap::format::kDumpUnitBytes;
  }));
}

uint32_t kerntap_recorder_new_dump_epoch() {
  // From a start of its own, since a device's memory may hold what an earlier process left.
  static std::atomic<uint32_t> epochs = static_cast<uint32_t>(now_ns());
  return 1 + (epochs++ % ((1U << 24) - 1));
}

void* kerntap_recorder_dump_buffer(size_t bytes) {
  return or_lose(KERNTAP_COUNTER_LOST_CATALOG, [bytes]() -> void* {
    Session* session = Session::instance();
    return session != nullptr ? session->dumps().add_buffer(bytes) : nullptr;
  });
}

uint32_t kerntap_recorder_dumps(const void* records, uint32_t units, uint32_t epoch, uint32_t from,
                                int past_gaps) {
  guarded(KERNTAP_COUNTER_LOST_DUMPS, [&](Session& session) {
    const std::string_view bytes(static_cast<const char*>(records),
                                 units * kerntap::format::kDumpUnitBytes);
    from = static_cast<uint32_t>(session.dumps().collect(bytes, epoch, from, past_gaps != 0));
    return true;
  });
  return from;
}

void kerntap_recorder_dump_ticket(uint32_t ticket, uint64_t launch) {
  add_to_dumps(kerntap::format::DumpTicketRecord{.ticket = ticket, .launch = launch});
}

void kerntap_recorder_dump_grid(uint64_t launch, uint64_t grid_id) {
  add_to_dumps(kerntap::format::DumpGridRecord{.launch = launch, .grid_id = grid_id});
}
