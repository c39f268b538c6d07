#include "features/models/sample_collector.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "features/in_parts.hpp"

namespace kerntap::test {
namespace {

using tool::SampleCollector;
using tool::SampleGroup;

SampleCollector collect(Recorded& recorded, tool::SampleLimits limits, size_t part_size) {
  const std::vector<read::Launch> launches = recorded.launches();
  SampleCollector collector(recorded.trace(), limits);
  feed_in_parts(collector, recorded.trace(), launches, part_size);
  return collector;
}

std::vector<double> sizes_in(const SampleGroup& group) {
  std::vector<double> sizes;
  for (const tool::Sample& sample : group.samples) {
    sizes.push_back(sample.sizes[0]);
  }
  std::ranges::sort(sizes);
  return sizes;
}

void record_growing_grids() {
  const uint32_t kernel = define_kernel("k");
  launch_grid(kernel, 99, 0);
  for (uint64_t blocks = 1; blocks <= 8; ++blocks) {
    launch_grid(kernel, blocks, 1000);
  }
}

TEST(SampleCollector, WarmUpIsOfTheProcessHoweverItIsCutIntoParts) {
  Recorded recorded(record_growing_grids);
  for (const size_t part_size : {1U, 2U, 3U, 100U}) {
    const auto groups = collect(recorded, {.warm_up = 3}, part_size).finish();
    ASSERT_EQ(groups.size(), 1);
    const SampleGroup& group = groups.begin()->second;
    EXPECT_EQ(sizes_in(group), (std::vector<double>{4, 5, 6, 7, 8}));
    EXPECT_EQ(group.unused.warm_up, 3);
    EXPECT_EQ(group.unused.untimed, 1);
  }
}

TEST(SampleCollector, EachTraceHasItsOwnWarmUp) {
  Recorded first(record_growing_grids);
  Recorded second(record_growing_grids);
  SampleCollector both = collect(first, {.warm_up = 6}, 2);
  both.merge(collect(second, {.warm_up = 6}, 4));
  const auto groups = std::move(both).finish();
  EXPECT_EQ(sizes_in(groups.begin()->second), (std::vector<double>{7, 7, 8, 8}));
}

TEST(SampleCollector, ThinningKeepsRareSizesAndCountsWhatItSkips) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    for (int index = 0; index < 5000; ++index) {
      launch_grid(kernel, index % 1000 == 500 ? 1'000'000 : 10, 1 + index);
    }
  });
  for (const size_t part_size : {70U, 5000U}) {
    const auto groups = collect(recorded, {.warm_up = 0, .most_samples = 400}, part_size).finish();
    const SampleGroup& group = groups.begin()->second;
    EXPECT_LE(group.samples.size(), 400);
    EXPECT_EQ(group.samples.size() + group.unused.thinned, 5000);
    EXPECT_EQ(std::ranges::count(sizes_in(group), 1e6), 5);
    const auto early = std::ranges::count_if(
        group.samples, [](const tool::Sample& sample) { return sample.seconds < 2500e-9; });
    EXPECT_NEAR(static_cast<double>(early) / static_cast<double>(group.samples.size()), 0.5, 0.12);
  }
}

TEST(SampleCollector, TheKernelWithTheMostTimeSurvivesThoughItComesLast) {
  Recorded recorded([] {
    for (int index = 0; index < 100; ++index) {
      launch_grid(define_kernel(("light" + std::to_string(index)).c_str()), 1, 10);
    }
    launch_grid(define_kernel("heavy"), 1, 1000);
  });
  SampleCollector collector = collect(recorded, {.warm_up = 0, .most_groups = 4}, 30);
  EXPECT_EQ(collector.dropped_launches(), 97);
  const auto groups = std::move(collector).finish();
  EXPECT_EQ(groups.size(), 4);
  EXPECT_EQ(groups.begin()->first.subject.kernel, "heavy");
}

}  // namespace
}  // namespace kerntap::test
