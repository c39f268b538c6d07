// What a file holds before and after it reaches its limit.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <array>
#include <thread>

#include "query/loss.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

constexpr uint64_t kKindsOfLaunch = 50;

/// Launches that repeat, each with 400 bytes of arguments and its number as its duration.
void record_repeating(uint64_t count) {
  const uint32_t kernel = define_kernel("k");
  for (uint64_t number = 0; number < count; ++number) {
    const std::array<uint64_t, 50> words = {number % kKindsOfLaunch};
    const kerntap_fact fact{.key = KERNTAP_FACT_STREAM, .value = words[0]};
    const kerntap_arg argument{.form = KERNTAP_ARG_VALUE, .size = sizeof words, .bytes = &words};
    const kerntap_launch record{.kernel = kernel,
                                .host_ns = kerntap_recorder_now_ns(),
                                .facts = &fact,
                                .fact_count = 1,
                                .args = &argument,
                                .arg_count = 1};
    finish(kerntap_recorder_launch(&record), static_cast<int64_t>(number));
  }
}

/// Checks that the launches are the last of `count`, and that all the others are counted.
void expect_newest(Recorded& recorded, uint64_t count) {
  const std::vector<read::Launch> kept = recorded.launches();
  const tool::Loss loss = tool::measure_loss(recorded.trace());
  ASSERT_GT(kept.size(), 1000U);
  ASSERT_LT(kept.size(), count);
  EXPECT_EQ(loss.launches + loss.damaged_bytes + loss.cut_bytes, 0U);
  EXPECT_EQ(kept.size() + loss.overwritten, count);
  uint64_t number = count - kept.size();
  for (const read::Launch& launch : kept) {
    ASSERT_EQ(launch.duration_ns, number);
    ASSERT_EQ(tag_of(launch), number++ % kKindsOfLaunch);
  }
}

TEST(KeepLast, DefaultTraceDescribesARepeatedLaunchOnce) {
  Recorded recorded([] { record_repeating(100'000); });
  size_t descriptions = 0;
  const read::Process& process = *recorded.open().processes().front();
  read::Damage damage;
  const read::Lane& lane = process.lanes().at({format::LaneKind::kIssues, 1});
  for (read::LaneCursor cursor(process.path(), lane, damage); cursor.next();) {
    descriptions += cursor.kind() == format::RecordKind::kDescription ? 1 : 0;
  }
  EXPECT_EQ(process.header().reuses_chunks, 1U);
  EXPECT_GT(lane.size(), 5U);
  EXPECT_EQ(descriptions, kKindsOfLaunch);
}

TEST(KeepLast, LaunchesThatReferToEarlierChunksAreKeptOrDroppedWithThem) {
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "1000000", 1);
    record_repeating(120'000);
  });
  EXPECT_LE(std::filesystem::file_size(recorded.file()), 1'000'000U);
  expect_newest(recorded, 120'000);
}

TEST(KeepLast, FileThatCanGrowNoMoreKeepsItsNewestLaunches) {
  Recorded recorded([] {
    const rlimit limit{.rlim_cur = 900'000, .rlim_max = 900'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    record_repeating(120'000);
  });
  expect_newest(recorded, 120'000);
  EXPECT_EQ(tool::measure_loss(recorded.trace()).overwriting_causes, std::set{EFBIG});
}

TEST(KeepLast, ThreadThatSleptWhileTheFileWrappedKeepsItsDescriptions) {
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "400000", 1);
    const uint32_t kernel = define_kernel("sleeper");
    for (uint64_t tag = 0; tag < 300; ++tag) {
      finish(launch(kernel, tag), 1);
    }
    std::thread(record_repeating, 50'000).join();
    launch(kernel, 0);
  });
  const read::Launch last = recorded.launches().back();
  EXPECT_EQ(last.kernel().name, "sleeper");
  EXPECT_EQ(tag_of(last), 0U);
  EXPECT_EQ(tool::measure_loss(recorded.trace()).launches, 0U);
}

TEST(KeepLast, OnlyRangesThatAreStillOpenOutliveTheirChunk) {
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "1000000", 1);
    kerntap_recorder_range_begin("outer");
    const uint64_t out_of_turn = kerntap_recorder_range_begin("out of turn");
    for (int count = 0; count < 300; ++count) {
      const uint64_t range = kerntap_recorder_range_begin("ended by another thread");
      std::thread(kerntap_recorder_range_end, range).join();
    }
    kerntap_recorder_range_begin("inner");
    kerntap_recorder_range_end(out_of_turn);
    record_repeating(120'000);
  });
  expect_newest(recorded, 120'000);
  for (const read::Launch& launch : recorded.launches()) {
    ASSERT_EQ(launch.range->text(), "outer/inner");
  }
}

}  // namespace
}  // namespace kerntap::test
