#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <kerntap/trace.hpp>
#include <thread>

#include "features/report/summary.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

/// Checks, in the recording child, what the program itself can read.
void expect_total(double total, double expected) {
  if (total != expected) {
    std::fprintf(stderr, "the total is %.17g and not %.17g\n", total, expected);
    _exit(1);
  }
}

std::vector<std::optional<double>> flops_of(const std::vector<read::Launch>& launches) {
  std::vector<std::optional<double>> flops;
  std::ranges::transform(launches, std::back_inserter(flops), &read::Launch::flops);
  return flops;
}

using Flops = std::vector<std::optional<double>>;
constexpr std::nullopt_t kNone = std::nullopt;

TEST(Marks, OutermostThatStatesFlopsOwnsThemEvenAtItsEnd) {
  Recorded recorded([] {
    for (const bool late : {true, false, true}) {
      CpuLaunch outer("outer");
      for (int repeat = 0; repeat < 2; ++repeat) {
        const CpuLaunch inner("inner", {.flops = 3});
      }
      if (late) {
        outer.set({.m = 9U, .flops = 100});
      }
    }
    expect_total(kernel_flops("outer"), 200);
    expect_total(kernel_flops("inner"), 6);
  });
  const auto launches = recorded.launches();
  EXPECT_EQ(flops_of(launches), (Flops{100, kNone, kNone, kNone, 3, 3, 100, kNone, kNone}));
  EXPECT_EQ(launches[2].parent, launches[0].id);
  const tool::Summary summary = tool::summarize(recorded.open());
  int64_t self_ns = 0;
  for (const auto& row : summary.kernels) {
    self_ns += row.self_ns.value_or(0);
  }
  EXPECT_EQ(self_ns, launches[0].duration_ns.value_or(0) + launches[3].duration_ns.value_or(0) +
                         launches[6].duration_ns.value_or(0));
}

TEST(Marks, TotalsAreExactAcrossThreadsAndCanBeReadMeanwhile) {
  constexpr int kMarks = 20'000;
  Recorded recorded([] {
    {
      std::vector<std::jthread> team;
      for (int group = 0; group < 4; ++group) {
        team.emplace_back([group] {
          {
            const CpuLaunch huge("huge", {.flops = 0x1p60, .group = group});
          }
          for (int mark = 0; mark < kMarks; ++mark) {
            const CpuLaunch small("a name of more than sixteen bytes",
                                  {.flops = 1, .group = group});
          }
        });
      }
      while (flop_totals().by_group.size() < team.size()) {
        std::this_thread::yield();
      }
    }
    expect_total(kernel_flops("a name of more than sixteen bytes"), 4 * kMarks);
    expect_total(group_flops(2), 0x1p60 + kMarks);
    expect_total(group_flops("2"), 0x1p60 + kMarks);
  });
  EXPECT_EQ(recorded.launches().size(), 4 * (kMarks + 1));
}

TEST(Marks, FastAndSlowRecordsReadBackAlike) {
  constexpr std::array<int64_t, 6> kSizes = {0, 1, 65'535, 65'536, INT64_MAX, 7};
  Recorded recorded([&] {
    for (const int64_t size : kSizes) {
      const CpuLaunch launch("k", {.m = size, .k = 2, .flops = 0.5, .bytes = size / 4096});
    }
  });
  const auto launches = recorded.launches();
  ASSERT_EQ(launches.size(), kSizes.size());
  for (size_t index = 0; index < kSizes.size(); ++index) {
    EXPECT_EQ(launches[index].stated().m(), kSizes[index]);
    EXPECT_EQ(launches[index].stated().n(), kNone);
    EXPECT_EQ(launches[index].flops(), 0.5);
    EXPECT_EQ(launches[index].bytes(), kSizes[index] / 4096);
  }
}

TEST(Marks, FlopsOfEveryMagnitudeReadBackExactly) {
  const Flops stated = {1, 0, 0.1, 0x1p-200, 0x1p24, 0x1p24 + 1, 0x1p126, 0x1p127, 0x1p128, 1e300};
  Recorded recorded([&] {
    for (const std::optional<double> flops : stated) {
      const CpuLaunch launch("sixteen letters!", {.flops = flops.value_or(0)});
    }
    expect_total(kernel_flops("sixteen letters!"), 1e300);
  });
  EXPECT_EQ(flops_of(recorded.launches()), stated);
}

TEST(Marks, NamesAreToldApartByEveryByteAtEveryLength) {
  Recorded recorded([] {
    for (size_t size = 1; size < 20; ++size) {
      for (size_t changed = 0; changed < 2 * size; ++changed) {
        const std::string name = std::string(size, 'a').replace(changed % size, 1, "b");
        {
          const CpuLaunch launch(name, {.flops = 1});
        }
        expect_total(kernel_flops(name), changed < size ? 1 : 2);
      }
    }
    {
      const CpuLaunch literal("aaaaaaaaab", {.flops = 1});
    }
    expect_total(kernel_flops("aaaaaaaaab"), 3);
  });
  EXPECT_EQ(tool::summarize(recorded.open()).kernels.size(), 190);
}

TEST(Marks, LaunchThatHoldsManyOthersIsStillJoinedToItsEnd) {
  constexpr size_t kInner = 50'000;
  Recorded recorded([] {
    CpuLaunch outer("outer");
    for (size_t index = 0; index < kInner; ++index) {
      const CpuLaunch inner("inner", {.flops = 1});
    }
    outer.set({.flops = 7});
  });
  const auto launches = recorded.launches();
  ASSERT_EQ(launches.size(), kInner + 1);
  EXPECT_EQ(launches.front().status, read::Status::kDone);
  EXPECT_EQ(tool::summarize(recorded.open()).flops, 7);
}

TEST(Marks, ThoseLeftOpenByAThreadOrAnOuterEndAreUnknown) {
  Recorded recorded([] {
    std::jthread([] { kerntap_cpu_launch_begin("left by its thread", nullptr); }).join();
    std::jthread([] {
      const Range outer("outer");
      kerntap_cpu_launch_begin("left by its range", nullptr);
    }).join();
    std::jthread([] { const CpuLaunch whole("whole"); }).join();
  });
  const auto launches = recorded.launches();
  ASSERT_EQ(launches.size(), 3);
  EXPECT_EQ(launches[0].status, read::Status::kUnknown);
  EXPECT_EQ(launches[1].status, read::Status::kUnknown);
  EXPECT_EQ(launches[2].status, read::Status::kDone);
  EXPECT_EQ(launches[2].parent, kNone);
}

TEST(Marks, OneThatNeverEndsOwnsNoFlops) {
  Recorded recorded([] {
    const kerntap_facts planned{.flops = 1e12};
    kerntap_range_begin("solve", &planned);
    const CpuLaunch finished("finished", {.flops = 5});
  });
  EXPECT_EQ(tool::summarize(recorded.open()).flops, 5);
}

TEST(Marks, RecursionCountsOnceInItsOwnShape) {
  Recorded recorded([] {
    const CpuLaunch outer("k", {.m = 2});
    const CpuLaunch other("k", {.m = 1});
    const CpuLaunch inner("k", {.m = 2});
  });
  const auto launches = recorded.launches();
  for (const auto& row : tool::summarize(recorded.open(), tool::View::kShape).shapes) {
    EXPECT_EQ(row.time.value_or(tool::DurationStats()).total_ns,
              launches.at(row.shape.m == 2 ? 0 : 1).duration_ns);
  }
}

TEST(Marks, NanDoesNotTrapInAProgramThatAsksForTraps) {
  Recorded recorded([] {
    const volatile double nan = NAN;
    const kerntap_facts facts{.flops = nan, .bytes = nan};
    feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
    kerntap_cpu_launch_begin("k", &facts);
    kerntap_cpu_launch_end(&facts);
  });
  EXPECT_EQ(tool::summarize(recorded.open()).loss.mistakes.bad_numbers, 4);
}

TEST(Marks, ThosePastTheGreatestDepthAreCounted) {
  Recorded recorded([] {
    for (size_t depth = 0; depth < format::kMaxMarkDepth + 5; ++depth) {
      kerntap_cpu_launch_begin("deep", nullptr);
    }
    for (size_t depth = 0; depth < format::kMaxMarkDepth + 5; ++depth) {
      kerntap_cpu_launch_end(nullptr);
    }
  });
  const tool::Summary summary = tool::summarize(recorded.open());
  EXPECT_EQ(summary.calls.all, format::kMaxMarkDepth);
  EXPECT_EQ(summary.calls.unknown, 0);
  EXPECT_EQ(summary.loss.mistakes.too_deep, 5);
  EXPECT_EQ(summary.loss.mistakes.unmatched_ends, 0);
}

TEST(DeviceWork, CountsOnceOverAllItsKernels) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    {
      const DeviceWork work("product", {.m = 4, .flops = 1000});
      finish(launch(kernel, 0), 10);
      finish(launch(kernel, 1), 30);
    }
    finish(launch(kernel, 2), 5);
  });
  const auto launches = recorded.launches();
  EXPECT_EQ(flops_of(launches), (Flops{kNone, 1000, kNone}));
  EXPECT_EQ(launches[0].stated().m(), 4);
  EXPECT_EQ(launches[2].work, nullptr);
  const tool::Summary summary = tool::summarize(recorded.open(), tool::View::kShape);
  ASSERT_EQ(summary.shapes.size(), 2);
  EXPECT_EQ(summary.shapes[0].calls.all, 1);
  EXPECT_EQ(summary.shapes[0].costs.flop_rate.per_second(), 1000 / 40e-9);
}

TEST(Pause, StopsEveryBackEndAndKeepsTheRangesThatItCovers) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    pause();
    const Range held("begun in the pause");
    finish(launch(kernel, 0), 1);
    {
      const CpuLaunch unseen("unseen", {.flops = 2});
    }
    std::jthread(resume).join();
    finish(launch(kernel, 1), 1);
    expect_total(total_flops(), 2);
  });
  const auto launches = recorded.launches();
  ASSERT_EQ(launches.size(), 1);
  EXPECT_EQ(tag_of(launches[0]), 1);
  ASSERT_NE(launches[0].range, nullptr);
  EXPECT_EQ(launches[0].range->text(), "begun in the pause");
}

}  // namespace
}  // namespace kerntap::test
