#include "features/diff/ratio_test.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "features/diff/busy_host.hpp"

namespace kerntap::tool {
namespace {

Series series_of(const std::vector<double>& before, const std::vector<double>& after) {
  Series series;
  for (size_t side = 0; side < series.size(); ++side) {
    for (size_t run = 0; const double time : side == 0 ? before : after) {
      series.at(side)[run++] = std::log(time);
    }
  }
  return series;
}

Judgement verdict_of(const Series& series, Timing timing = Timing::kDevice, size_t tests = 1) {
  return test_ratio(series, {}, timing, tests).verdict();
}

TEST(RatioTest, BoundsAreThoseOfTheTables) {
  EXPECT_NEAR(normal_bound(0.05), 1.959964, 1e-6);
  EXPECT_NEAR(normal_bound(0.001), 3.290527, 1e-6);
  EXPECT_NEAR(student_bound(0.05, 4), 2.776445, 1e-6);
  EXPECT_NEAR(student_bound(0.01, 11), 3.105807, 1e-6);
  EXPECT_NEAR(student_bound(0.001, 5), 6.868827, 1e-6);
}

TEST(RatioTest, BoundsAreExactFarOutInTheTail) {
  // With one or two degrees of freedom, the quantile has a closed form.
  constexpr double kChance = 1e-6;
  EXPECT_NEAR(student_bound(kChance, 1) * std::tan(std::numbers::pi * kChance / 2), 1, 1e-9);
  EXPECT_NEAR(student_bound(kChance, 2), (1 - kChance) * std::sqrt(2 / (kChance * (2 - kChance))),
              1e-6);
}

TEST(RatioTest, SteadyRunsGiveASureVerdict) {
  EXPECT_EQ(verdict_of(series_of({100, 101, 99}, {110, 111, 109})), Judgement::kSlower);
  EXPECT_EQ(verdict_of(series_of({110, 111, 109}, {100, 101, 99})), Judgement::kFaster);
  EXPECT_EQ(verdict_of(series_of({100, 101, 99}, {101, 100, 100})), Judgement::kSame);
}

TEST(RatioTest, TheSameChangeIsUnclearWithLessEvidence) {
  const Series steady = series_of({100, 101, 99}, {110, 111, 109});
  EXPECT_EQ(verdict_of(series_of({100}, {110})), Judgement::kUnclear);
  EXPECT_EQ(verdict_of(series_of({100, 115, 87}, {110, 126, 96})), Judgement::kUnclear);
  EXPECT_EQ(verdict_of(steady, Timing::kWall), Judgement::kUnclear);
  EXPECT_EQ(verdict_of(steady, Timing::kDevice, 1'000'000), Judgement::kUnclear);
}

TEST(RatioTest, PeersTakeOutTheNoiseThatAllKernelsShare) {
  const Series peer = series_of({100, 110, 91}, {91, 100, 110});
  const Series own = series_of({100, 110, 91}, {91 * 1.1, 100 * 1.1, 110 * 1.1});
  EXPECT_EQ(verdict_of(own), Judgement::kUnclear);
  EXPECT_EQ(test_ratio(own, std::array{&peer, &peer}, Timing::kDevice, 1).verdict(),
            Judgement::kSlower);
}

TEST(RatioTest, NoiseAloneRaisesAtMostOneFalseAlarmInTwenty) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::lognormal_distribution time(0.0, 0.03);
  const auto runs = [&] { return std::vector{time(random), time(random), time(random)}; };
  int alarms = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    alarms += verdict_of(series_of(runs(), runs())) <= Judgement::kFaster ? 1 : 0;
  }
  EXPECT_LE(alarms, 100);
}

TEST(RatioTest, ABusyHostExplainsOnlyAChangeWithinItsDisturbance) {
  const Ratio sure{.value = 1.3, .low = 1.25, .high = 1.35};
  const Ratio doubted = allow_for(sure, explained_part(sure.value, 1.5));
  EXPECT_EQ(doubted.verdict(), Judgement::kUnclear);
  EXPECT_TRUE(doubted.may_be_busy_host);
  EXPECT_EQ(allow_for(sure, explained_part(sure.value, 1.1)).verdict(), Judgement::kSlower);
}

}  // namespace
}  // namespace kerntap::tool
