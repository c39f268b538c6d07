#include "query/group_by.hpp"

#include <gtest/gtest.h>

#include <string>

#include "query/sums/ranges.hpp"
#include "query/sums/shapes.hpp"

namespace kerntap::tool {
namespace {

struct Number {
  int value = 0;

  [[nodiscard]] size_t hash() const { return hash_of(value); }
  bool operator==(const Number&) const = default;
};

struct Count {
  int count = 0;

  void add(const Count& other) { count += other.count; }
  [[nodiscard]] double weight() const { return count; }
};

using Counts = GroupBy<Number, Count>;

int total_of(const Counts& counts) {
  int total = counts.others().value_or(Count()).count;
  for (const Counts::Row& row : counts.rows()) {
    total += row.sums.count;
  }
  return total;
}

TEST(GroupBy, IsExactAndInOrderOfArrivalUntilItIsFull) {
  Counts counts(100);
  for (int index = 0; index < 300; ++index) {
    ++counts[Number{99 - (index % 100)}].count;
  }
  EXPECT_FALSE(counts.others());
  ASSERT_EQ(counts.rows().size(), 100);
  for (int expected = 99; const Counts::Row& row : counts.rows()) {
    EXPECT_EQ(row.key.value, expected--);
    EXPECT_EQ(row.sums.count, 3);
  }
}

TEST(GroupBy, KeepsAHeavyRowThatStartsLateAndGrowsSlowly) {
  for (const int part_length : {100'000, 1000, 7}) {
    Counts all(64);
    Counts part(64);
    for (int index = 0; index < 20'000; ++index) {
      // Between two folds, the heavy row gains less than each of the early rows has.
      part[Number{index}].count += index < 64 ? 100 : 1;
      if (index >= 10'000) {
        ++part[Number{-1}].count;
      }
      if (index % part_length == 0) {
        all.merge(std::exchange(part, Counts(64)));
      }
    }
    all.merge(std::move(part));
    const int total = 30'000 + (64 * 99);
    EXPECT_EQ(total_of(all), total);
    EXPECT_LE(all.rows().size(), 64);
    ASSERT_NE(all.find({-1}), nullptr);
    EXPECT_GE(all.find({-1})->sums.count, 10'000 - (2 * total / 64));
  }
}

std::shared_ptr<const read::RangePath> inside(std::shared_ptr<const read::RangePath> outer,
                                              std::string name) {
  const size_t depth = outer ? outer->depth + 1 : 1;
  return std::make_shared<const read::RangePath>(
      read::RangePath{std::move(outer), std::move(name), depth});
}

TEST(RangeTally, OuterRangesStayExactWhenInnerOnesAreLeftOut) {
  RangeTally tally(16);
  const auto train = inside(nullptr, "train");
  read::Launch launch;
  launch.duration_ns = 10;
  for (int step = 0; step < 1000; ++step) {
    launch.range = inside(inside(train, "step " + std::to_string(step)), "forward");
    tally.add(launch);
    launch.range = inside(nullptr, "log " + std::to_string(step));
    tally.add(launch);
  }
  const std::vector<RangeSummary> rows = tally.finish();
  EXPECT_LE(rows.size(), 16);
  uint64_t launches = tally.others().value_or(RangeSummary()).launches;
  for (const RangeSummary& row : rows) {
    launches += row.path->depth == 1 ? row.launches : 0;
  }
  EXPECT_EQ(launches, 2000);
  EXPECT_EQ(rows.front().path->name, "train");
  EXPECT_EQ(rows.front().self_ns, 10'000);
}

TEST(Costs, SmallFlopsStillCountInAHugeTotal) {
  const auto claim = [](uint64_t flops) {
    return read::OwnedAmounts{read::Amounts({.flags = format::Amounts::kFlops, .flops = flops}),
                              true};
  };
  Costs all;
  for (int part = 0; part < 4; ++part) {
    Costs costs;
    costs.add_owned(claim(uint64_t{1} << 58), std::nullopt);
    for (int launch = 0; launch < 1024; ++launch) {
      costs.add_owned(claim(1), std::nullopt);
    }
    all.add(costs);
  }
  EXPECT_EQ(all.flops, 0x1p60 + 4096);
}

TEST(ShapeTally, CountsRecursionOnceWhereverThePartsAreCut) {
  const read::Kernel kernel{.backend = KERNTAP_BACKEND_CPU, .symbol = "solve"};
  const auto description = std::make_shared<const read::Description>();
  // The start, the duration and the time of the launches inside.
  const std::vector<std::array<int64_t, 3>> times = {
      {0, 100, 70}, {10, 50, 20}, {20, 20, 0}, {70, 20, 0}, {200, 30, 0}};
  for (const int64_t cut_ns : {5, 15, 30, 150}) {
    ShapeTally all;
    for (const read::Window window : {read::Window{.to_ns = cut_ns}, {.from_ns = cut_ns}}) {
      ShapeTally part = ShapeTally::fork({.window = window});
      for (const auto& [start_ns, duration_ns, inner_ns] : times) {
        if (start_ns >= window.from_ns && start_ns < window.to_ns) {
          part.add({.definition = &kernel,
                    .description = description,
                    .inner_ns = inner_ns,
                    .recursive = start_ns > 0 && start_ns < 100,
                    .start_ns = start_ns,
                    .duration_ns = duration_ns});
        }
      }
      all.merge(std::move(part));
    }
    ASSERT_EQ(all.shapes.rows().size(), 1);
    EXPECT_EQ(all.shapes.rows()[0].sums.durations.total_ns(), 130) << cut_ns;
  }
}

}  // namespace
}  // namespace kerntap::tool
