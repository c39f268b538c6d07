// What a file holds before and after it reaches its limit.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <array>
#include <thread>

#include "query/loss.hpp"
#include "read/symbols/call_sites.hpp"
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

TEST(KeepLast, NamesAndGroupsStayWithinTheLimit) {
  constexpr int64_t kCount = 60'000;
  constexpr uint64_t kLimit = 500'000;
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", std::to_string(kLimit).c_str(), 1);
    for (int64_t number = 0; number < kCount; ++number) {
      if (number == kCount / 2) {
        const kerntap_facts late_group{.group = "begun when the catalog was full"};
        kerntap_cpu_launch_begin("outer", &late_group);
      }
      const kerntap_facts facts{.m = number + 1, .group_number = number + 1};
      kerntap_cpu_launch_begin(("kernel_" + std::to_string(number)).c_str(), &facts);
      kerntap_cpu_launch_end(nullptr);
    }
  });
  EXPECT_LE(std::filesystem::file_size(recorded.file()), kLimit);
  const std::vector<read::Launch> kept = recorded.launches();
  const tool::Loss loss = tool::measure_loss(recorded.trace());
  ASSERT_GT(kept.size(), 2000U);
  EXPECT_EQ(kept.size() + loss.overwritten, kCount + 1);
  EXPECT_EQ(loss.launches + loss.catalog_records + loss.damaged_bytes, 0U);
  EXPECT_EQ(*kept.front().group, "begun when the catalog was full");
  for (const read::Launch& launch : std::span(kept).subspan(1)) {
    const uint64_t number = launch.stated().m().value_or(0);
    ASSERT_EQ(launch.kernel().name, "kernel_" + std::to_string(number - 1));
    ASSERT_EQ(*launch.group, std::to_string(number));
  }
}

TEST(KeepLast, TextsStacksAndCompilesStayWithinTheLimit) {
  constexpr uint64_t kCount = 20'000;
  constexpr uint64_t kLimit = 500'000;
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", std::to_string(kLimit).c_str(), 1);
    for (uint64_t number = 0; number < kCount; ++number) {
      const std::string name = std::to_string(number);
      const std::string source = name + std::string(500, ' ');
      const kerntap_build build{
          .function = "build", .options = name.c_str(), .source = source.c_str()};
      kerntap_recorder_build(&build);
      kerntap_recorder_clock_pair(1, static_cast<int64_t>(number), 0, 0);
      const kerntap_source_line line{.function = name.c_str(), .file = "model.py", .line = 7};
      const kerntap_fact stack{KERNTAP_FACT_STACK, kerntap_recorder_stack(&line, 1)};
      const kerntap_fact types{KERNTAP_FACT_TYPES, kerntap_recorder_text(name.c_str())};
      const kerntap_launch record{.kernel = define_kernel(name.c_str()),
                                  .facts = &types,
                                  .fact_count = 1,
                                  .context = kerntap_recorder_context(&stack, 1)};
      kerntap_recorder_launch(&record);
    }
  });
  EXPECT_LE(std::filesystem::file_size(recorded.file()), kLimit);
  const std::vector<read::Launch> kept = recorded.launches();
  ASSERT_GT(kept.size(), 1000U);
  for (const read::Launch& launch : kept) {
    ASSERT_EQ(*launch.text(KERNTAP_FACT_TYPES), launch.kernel().name);
    ASSERT_EQ(read::sites_of(launch).site->function, launch.kernel().name);
  }
  const std::vector<read::Build>& builds = recorded.trace().processes()[0]->catalog().builds();
  EXPECT_EQ(builds.front().source, "0" + std::string(500, ' '));
  EXPECT_EQ(builds.back().options, std::to_string(kCount - 1));
  EXPECT_NE(builds.back().source.find("is not in the trace"), std::string::npos);
}

TEST(KeepLast, RangesAndMarksThatOutliveTheirChunkKeepTheirOrderAndTimes) {
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "1000000", 1);
    kerntap_range_begin("mark", nullptr);
    kerntap_recorder_range_begin("range");
    kerntap_range_begin("inner mark", nullptr);
    record_repeating(200'000);
  });
  std::vector<int64_t> begins_ns;
  read::TraceReader reader(
      recorded.open(), read::InFlight::kReport,
      {.on_range = [&](const read::RangeSpan& span) { begins_ns.push_back(span.begin_ns); }});
  ASSERT_EQ(reader.next()->range->text(), "mark/range/inner mark");
  while (reader.next() != nullptr) {
  }
  ASSERT_EQ(begins_ns.size(), 3U);
  // In the order of their ends: the inner mark, the outer mark, and the range between them.
  EXPECT_LT(begins_ns[2], begins_ns[0]);
  EXPECT_GT(begins_ns[2], begins_ns[1]);
}

TEST(KeepLast, LaunchesThatReferToEarlierChunksAreKeptOrDroppedWithThem) {
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "1000000", 1);
    record_repeating(200'000);
  });
  EXPECT_LE(std::filesystem::file_size(recorded.file()), 1'000'000U);
  expect_newest(recorded, 200'000);
}

TEST(KeepLast, FileThatCanGrowNoMoreKeepsItsNewestLaunches) {
  Recorded recorded([] {
    const rlimit limit{.rlim_cur = 900'000, .rlim_max = 900'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    record_repeating(200'000);
  });
  expect_newest(recorded, 200'000);
  EXPECT_EQ(tool::measure_loss(recorded.trace()).overwriting_causes, std::set{EFBIG});
}

TEST(KeepLast, ThreadThatSleptWhileTheFileWrappedKeepsItsDescriptions) {
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "400000", 1);
    const uint32_t kernel = define_kernel("sleeper");
    for (uint64_t tag = 0; tag < 300; ++tag) {
      finish(launch(kernel, tag), 1);
    }
    std::thread(record_repeating, 100'000).join();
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
    record_repeating(200'000);
  });
  expect_newest(recorded, 200'000);
  for (const read::Launch& launch : recorded.launches()) {
    ASSERT_EQ(launch.range->text(), "outer/inner");
  }
}

}  // namespace
}  // namespace kerntap::test
