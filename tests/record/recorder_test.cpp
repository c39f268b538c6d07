#include <sys/resource.h>

#include <cerrno>
#include <thread>

#include "query/loss.hpp"
#include "read/arguments.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

TEST(Recorder, MoreDistinctLaunchesThanSlotsAllKeepTheirArguments) {
  constexpr uint64_t kCount = uint64_t{3} * format::kDescriptionSlots;
  Recorded recorded([] { record_numbered(kCount); });
  const auto launches = recorded.launches();
  ASSERT_EQ(launches.size(), kCount);
  for (uint64_t index = 0; index < kCount; ++index) {
    ASSERT_EQ(launches[index].id, index + 1);
    ASSERT_EQ(tag_of(launches[index]), index);
    ASSERT_EQ(launches[index].duration_ns, index);
  }
}

TEST(Recorder, AThousandLaunchesThatRepeatCostAFewBytesEach) {
  constexpr uint64_t kCount = 200'000;
  const Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    for (uint64_t index = 0; index < kCount; ++index) {
      finish(launch(kernel, index % 1000), 2000);
    }
  });
  EXPECT_LT(std::filesystem::file_size(recorded.file()), 20 * kCount);
}

TEST(Recorder, PastAFileSizeLimitRecordedPlusLostIsLaunched) {
  Recorded recorded([] {
    const rlimit limit{.rlim_cur = 100'000, .rlim_max = 100'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    setenv("KERNTAP_MAX_SIZE", "1000000000", 1);  // By default it would keep the newest.
    errno = 0;
    record_numbered(50'000);
    _exit(errno);
  });
  const size_t kept = recorded.launches().size();
  const tool::Loss loss = tool::measure_loss(recorded.trace());
  EXPECT_GT(kept, 0U);
  EXPECT_LT(kept, 50'000U);
  EXPECT_EQ(kept + loss.launches, 50'000U);
  EXPECT_EQ(loss.causes, std::set{EFBIG});
}

TEST(Recorder, GoesOnAfterTheProgramRanOutOfDescriptors) {
  Recorded recorded([] {
    record_numbered(1);
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit none{.rlim_cur = 0, .rlim_max = limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    record_numbered(1000);
    setrlimit(RLIMIT_NOFILE, &limit);
    record_numbered(5000);
  });
  const auto launches = recorded.launches();
  EXPECT_EQ(tag_of(launches.back()), 4999U);
  EXPECT_LT(launches.size(), 6001U);
  EXPECT_EQ(launches.size() + tool::measure_loss(recorded.trace()).launches, 6001U);
}

TEST(Recorder, ForkedChildWritesItsOwnFileWithItsParentsKernels) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("inherited");
    launch(kernel, 1);
    if (fork() == 0) {
      launch(kernel, 2);
      _exit(0);
    }
    wait(nullptr);
    launch(kernel, 3);
  });
  const auto launches = recorded.launches();
  ASSERT_EQ(launches.size(), 3U);
  EXPECT_EQ(launches[1].kernel().name, "inherited");
  EXPECT_EQ(tag_of(launches[1]), 2U);
  EXPECT_EQ(launches[1].process->parent_pid(), launches[0].process->pid());
  EXPECT_EQ(launches[2].process, launches[0].process);
}

TEST(Recorder, ShortLivedThreadsShareAWriterAndKeepTheirIds) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    for (int index = 0; index < 300; ++index) {
      std::thread([kernel] { launch(kernel, static_cast<uint64_t>(gettid())); }).join();
    }
  });
  const auto launches = recorded.launches();
  ASSERT_EQ(launches.size(), 300U);
  for (const read::Launch& one : launches) {
    ASSERT_EQ(one.tid(), tag_of(one));
  }
  EXPECT_LT(std::filesystem::file_size(recorded.file()), 64U << 10);
}

TEST(Recorder, WhatIsPastALimitIsCutAndMarked) {
  Recorded recorded([] {
    const std::string huge(format::kMaxNameBytes + 1, 'x');
    const std::array<kerntap_arg, 2> args = {
        {{.size = huge.size(), .bytes = huge.data()}, {.size = 300, .bytes = huge.data()}}};
    const kerntap_launch record{
        .kernel = define_kernel(huge.c_str()), .args = args.data(), .arg_count = 2};
    kerntap_recorder_launch(&record);
  });
  const read::Launch only = recorded.launches().at(0);
  EXPECT_EQ(only.kernel().name, std::string(format::kMaxNameBytes, 'x') + "[truncated]");
  const auto arguments = read::arguments_of(only).value_or(std::vector<read::Argument>());
  EXPECT_TRUE(arguments.at(0).truncated);
  EXPECT_EQ(std::get<read::RawBytes>(arguments.at(1).value).bytes, std::string(300, 'x'));
}

}  // namespace
}  // namespace kerntap::test
