// Whose a CUDA dump is, and what is kept of a buffer that its kernel did not finish.
#include <map>

#include "features/dumps/dump_set.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

constexpr uint32_t kEpoch = 9;
constexpr uint32_t kUnits = 7;

/// Plays a kernel that dumps one number.
struct Buffer {
  void add(int64_t number, uint64_t grid_id, std::array<uint32_t, 4> tickets,
           uint32_t epoch = kEpoch) {
    const kerntap_dump_header header{.position = units(),
                                     .epoch = epoch,
                                     .units = kUnits,
                                     .kind = KERNTAP_DUMP_FRAGMENT,
                                     .type = KERNTAP_TYPE_INT64,
                                     .label_bytes = 1,
                                     .count = 1,
                                     .stride = 1,
                                     .grid_x = 1,
                                     .grid_y = 1,
                                     .lanes = 1,
                                     .launch = grid_id,
                                     .tickets = {tickets[0], tickets[1], tickets[2], tickets[3]}};
    bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(16, 'n');
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number).append(8, '\0');
  }

  [[nodiscard]] uint32_t units() const {
    return static_cast<uint32_t>(bytes.size() / KERNTAP_DUMP_UNIT);
  }

  [[nodiscard]] uint32_t collect(uint32_t from, bool past_gaps) const {
    return kerntap_recorder_dumps(bytes.data(), units(), kEpoch, from, past_gaps ? 1 : 0);
  }

  std::string bytes;
};

uint64_t launch_with(uint32_t ticket, std::optional<uint64_t> grid_id) {
  const uint64_t id = launch(define_kernel("k"), 0);
  kerntap_recorder_dump_ticket(ticket, id);
  if (grid_id) {
    kerntap_recorder_dump_grid(id, *grid_id);
  }
  return id;
}

/// The launch of each dumped number, or 0 if that is unknown.
using Owners = std::multimap<int, uint64_t>;

Owners owners(Recorded& recorded) {
  tool::DumpRows rows(recorded.open());
  const tool::DumpSet set(rows, {});
  Owners found;
  for (const tool::HeldRow& row : set.rows()) {
    found.emplace(static_cast<int>(set.value(row, 0).bits), row.origin->launch);
  }
  return found;
}

TEST(Dumps, GoToTheLaunchThatTheirTicketsAndGridIdProve) {
  Recorded recorded([] {
    launch_with(4, 100);  // Two replays of a graph, whose nodes keep their grid ids.
    launch_with(4, 101);
    launch_with(8, 100);
    launch_with(8, 101);
    launch_with(12, 102);
    launch_with(16, std::nullopt);  // These two never ended.
    launch_with(20, std::nullopt);
    kerntap_recorder_dump_ticket(24, 0);
    Buffer buffer;
    buffer.add(1, 101, {4});
    buffer.add(2, 100, {12, 8});
    buffer.add(3, 103, {12, 16});
    buffer.add(4, 103, {16, 20});
    buffer.add(5, 102, {KERNTAP_DUMP_CROWDED, 16});
    buffer.add(6, 100, {KERNTAP_DUMP_CROWDED});
    buffer.add(7, 104, {12, 24});
    buffer.add(8, 104, {16, 24});
    buffer.add(9, 105, {12});
    _exit(buffer.collect(0, false) == buffer.units() ? 0 : 1);
  });
  EXPECT_EQ(owners(recorded),
            (Owners{{1, 2}, {2, 3}, {3, 6}, {4, 0}, {5, 5}, {6, 0}, {8, 0}, {9, 0}}));
}

TEST(Dumps, BehindAnUnfinishedOneWaitUntilItIsGivenUp) {
  Recorded recorded([] {
    launch_with(4, 100);
    Buffer buffer;
    buffer.add(1, 100, {4});
    buffer.add(2, 100, {4}, kEpoch - 1);
    buffer.add(3, 100, {4});
    const uint32_t next = buffer.collect(0, false);
    _exit(next == kUnits && buffer.collect(next, true) == 3 * kUnits ? 0 : 1);
  });
  EXPECT_EQ(owners(recorded), (Owners{{1, 1}, {3, 1}}));
}

TEST(Dumps, InABufferThatWasHalfCollectedCountOnce) {
  Recorded recorded([] {
    const uint64_t id = launch(define_kernel("k"), 0);
    Buffer buffer;
    buffer.add(1, id, {});
    const uint32_t next = buffer.collect(0, false);
    buffer.add(2, id, {});
    auto* shared = static_cast<char*>(kerntap_recorder_dump_buffer(1 << 16));
    new (shared) kerntap_dump_control{.epoch = kEpoch, .cursor = buffer.units()};
    buffer.bytes.copy(shared + KERNTAP_DUMP_RECORDS_OFFSET, buffer.bytes.size());
    std::exit(next == kUnits ? 0 : 1);
  });
  EXPECT_EQ(owners(recorded), (Owners{{1, 1}, {2, 1}}));
}

}  // namespace
}  // namespace kerntap::test
