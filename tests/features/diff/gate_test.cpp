// The gate on recorded launches, also when the traces have more rows than are kept.
#include <gmock/gmock.h>

#include "features/diff/diff.hpp"
#include "features/diff/runs/run_collector.hpp"
#include "features/in_parts.hpp"
#include "kerntap/trace.h"

namespace kerntap::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using tool::Judgement;

/// So many calls of a kernel, each with a grid of its own from `first_grid` on, or all with that
/// one.
struct Calls {
  std::string kernel;
  uint64_t count;
  int64_t duration_ns;
  uint64_t first_grid = 1;
  bool grids_differ = false;
  bool has_own_range = false;  ///< Whether a range with the kernel's name lies around the calls.
};

void record_calls(const std::vector<Calls>& all) {
  for (const Calls& calls : all) {
    const uint32_t kernel = define_kernel(calls.kernel.c_str());
    if (calls.has_own_range) {
      kerntap_range_begin(calls.kernel.c_str(), nullptr);
    }
    for (uint64_t index = 0; index < calls.count; ++index) {
      launch_grid(kernel, calls.first_grid + (calls.grids_differ ? index : 0), calls.duration_ns);
    }
    if (calls.has_own_range) {
      kerntap_range_end(nullptr);
    }
  }
}

/// Two traces, compared with room for 64 rows, and a gate at 10%.
struct Compared {
  Compared(const std::vector<Calls>& calls_before, const std::vector<Calls>& calls_after)
      : before([&] { record_calls(calls_before); }),
        after([&] { record_calls(calls_after); }),
        diff(tool::compare_traces(before.open(), after.open(),
                                  {{{.most_rows = 64}, {.most_rows = 64}}})),
        gate(apply_gate(diff, 10)) {}

  Recorded before;
  Recorded after;
  tool::Diff diff;
  tool::GateResult gate;
};

const Calls& steady() {
  static const Calls calls = {"steady", 100, 1'000'000};
  return calls;
}

TEST(Gate, FailsForASlowerKernelOnlyIfItCostsAHundredthOfTheWhole) {
  const Compared large({steady(), {"k", 10, 200'000}}, {steady(), {"k", 10, 400'000}});
  ASSERT_EQ(large.gate.kernels.size(), 1);
  EXPECT_EQ(large.gate.kernels[0]->call.kernel->name, "k");
  EXPECT_TRUE(large.gate.totals.empty());

  const Compared small({steady(), {"k", 10, 20'000}}, {steady(), {"k", 10, 40'000}});
  EXPECT_EQ(small.diff.kernels[0].summary().verdict, Judgement::kSlower);
  EXPECT_FALSE(small.gate.fails());
}

TEST(Gate, FailsForExtraCallsUnlessTheyReplaceOthers) {
  EXPECT_TRUE(
      Compared({steady(), {"k", 10, 500'000}}, {steady(), {"k", 20, 500'000}}).gate.fails());
  EXPECT_FALSE(
      Compared({steady(), {"k", 10, 500'000}}, {{"steady", 95, 1'000'000}, {"k", 20, 500'000}})
          .gate.fails());
}

TEST(Gate, JudgesAKernelWithTooManyShapesByItsMeanCall) {
  const Calls many = {"many", 1000, 3000, 1, true};
  const Compared same({many, steady()}, {many, steady()});
  EXPECT_TRUE(same.diff.overflow.shapes);
  EXPECT_EQ(same.diff.whole.kernel_time.time_ns[1], 103'000'000);
  EXPECT_FALSE(same.gate.fails() || same.gate.is_undecided);

  const Compared slower({many, steady()}, {{"many", 1000, 6000, 1, true}, steady()});
  ASSERT_EQ(slower.gate.kernels.size(), 1);
  EXPECT_NEAR(slower.gate.kernels[0]->ratio.value_or(tool::Ratio()).value, 2, 1e-9);
  EXPECT_EQ(slower.gate.kernels[0]->sides[1].calls, 1000);
}

TEST(Gate, CannotPassIfTooManyShapesAlsoChanged) {
  const Compared other({{"many", 1000, 3000, 1, true}, steady()},
                       {{"many", 1000, 3000, 500, true}, steady()});
  EXPECT_FALSE(other.gate.fails());
  EXPECT_TRUE(other.gate.is_undecided);
}

TEST(Gate, DoesNotMissAShapeThatWasTooSmallToKeepBeforeItSlowed) {
  const Calls many = {"k", 1000, 100'000, 2, true};
  const Compared compared({{"k", 1, 10}, many}, {{"k", 1, 5'000'000}, many});
  EXPECT_TRUE(compared.gate.is_undecided);
  EXPECT_EQ(compared.diff.kernels.at(0).shapes.at(0).verdict, Judgement::kUnclear);
  EXPECT_EQ(compared.diff.kernels.at(0).shapes.at(0).total.left_out_side, 0);
}

TEST(Gate, FindsALateRegressionAmongTooManyKernels) {
  std::vector<Calls> before;
  before.reserve(302);
  for (int index = 0; index < 300; ++index) {
    before.push_back({"k" + std::to_string(index), 1, 100});
  }
  before.insert(before.end(), {steady(), {"late", 10, 200'000}});
  std::vector<Calls> after = before;
  after.back().duration_ns *= 2;
  const Compared compared(before, after);
  EXPECT_TRUE(compared.diff.overflow.kernels);
  EXPECT_EQ(compared.diff.whole.kernel_time.time_ns[0], 102'030'000);
  EXPECT_EQ(compared.diff.kernels.size(), 2);
  ASSERT_EQ(compared.gate.kernels.size(), 1);
  EXPECT_EQ(compared.gate.kernels[0]->call.kernel->name, "late");
}

/// Ranges with numbers in their names would be steps, whose warm-up depends on the real clock.
std::string letters_for(int index) {
  return {static_cast<char>('a' + (index / 26)), static_cast<char>('a' + (index % 26))};
}

/// What people read about twenty large kernels in ranges of their own, which follow `others`.
std::string text_after(std::vector<Calls> others) {
  for (int index = 0; index < 20; ++index) {
    others.push_back({"large_" + letters_for(index), 1, 100'000'000'000, 1, false, true});
  }
  const Compared compared(others, others);
  const tool::Style style{.width = 1000};
  return document_text(diff_document(compared.diff, style), style);
}

std::vector<Calls> too_many_small_kernels(bool have_own_ranges) {
  std::vector<Calls> all;
  for (int index = 0; index < 300; ++index) {
    all.push_back({"small_" + letters_for(index), 1, 100, 1, false, have_own_ranges});
  }
  return all;
}

TEST(DiffDocument, PromisesAllRowsInOtherFormatsIfAllWereKept) {
  EXPECT_THAT(text_after({}),
              HasSubstr("12 smaller ranges are left out; `--format json` lists them all. "
                        "5 more kernels are left out; `--format csv` lists them all."));
  // A kernel with too many shapes still has its row.
  EXPECT_THAT(text_after({{"many", 1000, 100, 1, true}}),
              HasSubstr("6 more kernels are left out; `--format csv` lists them all."));
}

TEST(DiffDocument, DoesNotPromiseRowsThatWereFoldedAway) {
  EXPECT_THAT(text_after(too_many_small_kernels(false)),
              HasSubstr("12 smaller ranges are left out; `--format json` lists them all. "
                        "At least 5 more kernels are left out; `--format csv` lists only those "
                        "with more than 0.1% of the time."));
  const std::string text = text_after(too_many_small_kernels(true));
  EXPECT_THAT(text, HasSubstr("At least 12 smaller ranges are left out; `--format json` lists only "
                              "those with more than 0.1% of the time."));
  EXPECT_THAT(text, Not(HasSubstr("lists them all")));
}

TEST(RunCollector, GivesTheSameTimesHoweverAProcessIsCutIntoParts) {
  Recorded recorded([] { record_calls({{"a", 20, 5}, {"b", 20, 7, 1, true}}); });
  std::vector<read::Launch> launches = recorded.launches();
  // Each launch waits 100 ns, and the first of each kernel and one more wait for a compiler too.
  int64_t now_ns = 0;
  for (size_t index = 0; read::Launch& launch : launches) {
    launch.start_ns = now_ns + 100 + (index % 20 == 0 || index == 33 ? 10'000 : 0);
    now_ns = launch.end_ns().value_or(0);
    ++index;
  }
  const tool::DiffScope scope;
  for (const size_t part_size : {1U, 7U, 40U}) {
    tool::RunCollector collector(recorded.trace(), scope);
    feed_in_parts(collector, recorded.trace(), launches, part_size);
    const tool::TraceRuns runs = std::move(collector).finish();
    EXPECT_NEAR(sum_of(runs.warm_wall), (20 * 5) + (20 * 7) + (38 * 100), 1);
    ASSERT_EQ(runs.kernels.size(), 2);
    EXPECT_EQ(runs.kernels[0].shapes.at(0).second.durations.at(0).size(), 20);
    EXPECT_EQ(runs.kernels[1].shapes.size(), 20);
  }
}

}  // namespace
}  // namespace kerntap::test
