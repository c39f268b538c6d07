#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "query/sums/busy_time.hpp"
#include "query/sums/durations.hpp"

namespace kerntap::tool {
namespace {

// NOLINTBEGIN(bugprone-random-generator-seed): the tests must repeat.
TEST(Durations, QuantilesAreExactUpToTheLimit) {
  std::mt19937 random(1);
  for (const size_t count : {1U, 2U, 20U, 101U, 16'384U}) {
    Durations durations;
    std::vector<int64_t> sorted(count);
    for (int64_t& duration_ns : sorted) {
      duration_ns = static_cast<int64_t>(random() % 50'000);
      durations.add(duration_ns);
    }
    std::ranges::sort(sorted);
    const DurationStats stats = durations.stats().value_or(DurationStats());
    EXPECT_EQ(stats.total_ns, std::reduce(sorted.begin(), sorted.end()));
    EXPECT_EQ(stats.median_ns, (sorted[(count - 1) / 2] + sorted[count / 2]) / 2);
    EXPECT_EQ(stats.p95_ns, sorted[count - (count / 20) - 1]);
    EXPECT_EQ(stats.max_ns, sorted.back());
  }
}

TEST(Durations, QuantilesOfManyAreCloseAndTheSameWhenMerged) {
  std::mt19937 random(1);
  Durations whole;
  Durations merged;
  std::vector<int64_t> sorted;
  for (const int count : {10'000, 10'000, 50'000, 3}) {
    Durations part;
    for (int index = 0; index < count; ++index) {
      sorted.push_back(static_cast<int64_t>(random() >> (random() % 24)));
      whole.add(sorted.back());
      part.add(sorted.back());
    }
    merged.take_in(part);
  }
  std::ranges::sort(sorted);
  for (const double share : {0.01, 0.25, 0.5, 0.95}) {
    const int64_t exact_ns =
        sorted[static_cast<size_t>(share * static_cast<double>(sorted.size() - 1))];
    EXPECT_LE(std::abs(whole.quantile(share) - exact_ns), exact_ns / 2000);
    EXPECT_EQ(merged.quantile(share), whole.quantile(share));
  }
  EXPECT_EQ(merged.total_ns(), std::reduce(sorted.begin(), sorted.end()));
  EXPECT_EQ(merged.stats().value_or(DurationStats()).max_ns, sorted.back());
}

TEST(BusyTime, CountsOverlapsOnceInAnyOrder) {
  std::mt19937 random(1);
  std::vector<bool> covered(1'000'000);
  BusyTime busy;
  const auto add = [&](int64_t start_ns, int64_t end_ns) {
    busy.add({.start_ns = start_ns, .end_ns = end_ns});
    std::fill(covered.begin() + start_ns, covered.begin() + end_ns, true);
  };
  for (int index = 0; index < 50'000; ++index) {
    const auto start_ns = static_cast<int64_t>(random() % 999'000);
    add(start_ns, start_ns + static_cast<int64_t>(random() % 40));
  }
  add(0, 1);
  add(999'999, 1'000'000);
  const BusyTime::Totals totals = busy.totals().value_or(BusyTime::Totals());
  EXPECT_EQ(totals.busy_ns, std::count(covered.begin(), covered.end(), true));
  EXPECT_EQ(totals.idle_ns, 1'000'000 - totals.busy_ns);
}

TEST(BusyTime, SharesEachMomentAmongTheTaggedIntervalsThatAreOpen) {
  std::mt19937 random(1);
  std::vector<std::vector<uint32_t>> open_at(100'000);
  BusyTime busy;
  BusyTime other;
  for (int index = 0; index < 40'000; ++index) {
    const size_t start = random() % 99'000;
    const size_t end = start + (random() % 9);
    const auto tag = static_cast<uint32_t>(random() % 4);
    const bool is_own = index % 2 == 0;
    (is_own ? busy : other).add({static_cast<int64_t>(start), static_cast<int64_t>(end)}, tag);
    for (size_t moment = start; tag != 0 && moment < end; ++moment) {
      open_at[moment].push_back(tag);
    }
  }
  std::vector<double> expected(4);
  for (const std::vector<uint32_t>& tags : open_at) {
    for (const uint32_t tag : tags) {
      expected[tag] += 1 - (1 / static_cast<double>(tags.size()));
    }
  }
  busy.take_in(std::move(other));
  EXPECT_EQ(busy.totals().value_or(BusyTime::Totals()).tagged_ns,
            std::ranges::count_if(open_at, [](const auto& tags) { return !tags.empty(); }));
  ASSERT_EQ(busy.shared_ns().size(), 3);
  for (const auto& [tag, shared_ns] : busy.shared_ns()) {
    EXPECT_NEAR(shared_ns, expected.at(tag), 1e-3);
  }
}

TEST(BusyTime, StaysExactPastItsLimitWhileIntervalsComeRoughlyInOrder) {
  std::mt19937 random(1);
  BusyTime unlimited;
  BusyTime limited(256);
  for (int64_t index = 0; index < 20'000; ++index) {
    const int64_t start_ns = (10 * index) + static_cast<int64_t>(random() % 200);
    const read::Interval interval{start_ns, start_ns + static_cast<int64_t>(random() % 20)};
    unlimited.add(interval, 7);
    limited.add(interval, 7);
    ASSERT_LE(limited.waiting(), 256);
  }
  const BusyTime::Totals totals = limited.totals().value_or(BusyTime::Totals());
  EXPECT_TRUE(totals.is_exact);
  EXPECT_EQ(totals.busy_ns, unlimited.totals().value_or(BusyTime::Totals()).busy_ns);
  EXPECT_EQ(limited.shared_ns(), unlimited.shared_ns());
}

TEST(BusyTime, GivesAnUpperBoundAndSaysSoIfTimeStartsOverPastItsLimit) {
  BusyTime busy(256);
  for (int process = 0; process < 2; ++process) {
    for (int64_t start_ns = 0; start_ns < 100'000; start_ns += 10) {
      busy.add({start_ns, start_ns + 7});
    }
  }
  const BusyTime::Totals totals = busy.totals().value_or(BusyTime::Totals());
  EXPECT_FALSE(totals.is_exact);
  EXPECT_GE(totals.busy_ns, 70'000);
  EXPECT_EQ(totals.busy_ns + totals.idle_ns, 99'997);
}
// NOLINTEND(bugprone-random-generator-seed)

TEST(Statistics, NothingGivesUnknownAndNotZero) {
  EXPECT_FALSE(Durations().stats());
  EXPECT_FALSE(BusyTime().totals());
}

}  // namespace
}  // namespace kerntap::tool
