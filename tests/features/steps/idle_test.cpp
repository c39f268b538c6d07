// The causes of idle time, and whether a finding's stake is what fixing the problem saves.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "features/report/report.hpp"
#include "features/steps/idle_tally.hpp"
#include "read/samples/host_samples.hpp"
#include "support/recorded.hpp"
#include "support/simulated_gpu.hpp"

namespace kerntap::tool {
namespace {

using test::kMs;
using test::kUs;
using test::SimulatedGpu;
using DelayKind = Finding::HostDelay::Kind;
using Program = std::function<void(SimulatedGpu&)>;

/// Forty steps of a program, and their report.
class Explained {
 public:
  explicit Explained(const Program& step, bool is_traced = true, View view = View::kKernel)
      : recorded_([&] {
          SimulatedGpu gpu(is_traced);
          for (int number = 0; number < 40; ++number) {
            step(gpu);
          }
          gpu.synchronize();
        }),
        summary(summarize(recorded_.open(), view)) {}

  [[nodiscard]] const PhaseSummary& phase() const {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it throws, which fails the test.
    return summary.steps.value().phases.at(0);
  }

  /// The cause and the line of the idle time's largest row.
  [[nodiscard]] std::pair<IdleCause, uint64_t> first_cause() const {
    const IdleRow& row = summary.idle.rows.at(0);
    return {row.cause, row.origin.site != nullptr ? row.origin.site->line.value_or(0) : 0};
  }

  [[nodiscard]] double stake_ns() const { return summary.findings.at(0).step_stake_ns.value_or(0); }
  [[nodiscard]] const Finding::HostDelay& delay() const {
    return std::get<Finding::HostDelay>(summary.findings.at(0).evidence);
  }

 private:
  test::Recorded recorded_;

 public:
  Summary summary;
};

/// A long kernel lets the host get ahead, and it needs that lead for the short ones.
void layers(SimulatedGpu& gpu, const std::function<void()>& after_each = nullptr) {
  gpu.at(10);
  gpu.launch("embed", 10 * kUs);
  for (uint64_t layer = 0; layer < 8; ++layer) {
    gpu.at(11);
    for (uint64_t part = 0; part < 20; ++part) {
      gpu.launch("small", 2 * kUs, {(20 * layer) + part});
    }
    gpu.launch("large", 400 * kUs, {layer});
    if (after_each) {
      after_each();
    }
  }
  gpu.at(12);
  gpu.launch("loss", 10 * kUs);
}

void healthy(SimulatedGpu& gpu) {
  layers(gpu);
}

void expect_true_stake(const Program& planted, const Program& fixed) {
  const double saved_ns =
      Explained(planted, false).phase().mean_ns - Explained(fixed, false).phase().mean_ns;
  EXPECT_NEAR(Explained(planted).stake_ns(), saved_ns, 0.05 * saved_ns);
}

TEST(IdleTime, ABusyDeviceGetsNoFinding) {
  const Explained run(healthy);
  EXPECT_TRUE(run.summary.findings.empty());
  EXPECT_EQ(run.first_cause().first, IdleCause::kDispatch);
}

TEST(IdleTime, AWaitCostsTheIdleTimeThatFollowsIt) {
  const Program planted = [](SimulatedGpu& gpu) {
    layers(gpu, [&gpu] {
      gpu.at(20);
      gpu.synchronize();
    });
  };
  const Explained run(planted);
  EXPECT_EQ(run.delay().kind, DelayKind::kSynchronization);
  EXPECT_EQ(run.delay().culprit.origin.site->line, 20);
  EXPECT_NEAR(run.delay().count_in_step, 8, 0.1);
  EXPECT_GT(run.delay().step_ns, 2 * run.stake_ns());
  expect_true_stake(planted, healthy);
  EXPECT_EQ(run.summary.findings.size(), 1);
}

TEST(IdleTime, AWaitThatCostsLittleIsNoFinding) {
  const Explained run([](SimulatedGpu& gpu) {
    gpu.launch("large", 5 * kMs);
    gpu.synchronize();
  });
  EXPECT_EQ(run.first_cause().first, IdleCause::kWait);
  EXPECT_TRUE(run.summary.findings.empty());
}

TEST(IdleTime, OnlyTheInputThatTheDeviceCannotHideIsAtStake) {
  const auto with_loader = [](int64_t loader_ns) {
    return [=](SimulatedGpu& gpu) {
      gpu.pass(loader_ns);
      gpu.upload();
      layers(gpu);
    };
  };
  const Explained run(with_loader(6 * kMs));
  EXPECT_EQ(run.delay().kind, DelayKind::kInput);
  EXPECT_NEAR(run.delay().step_ns, 6 * kMs, 0.05 * 6 * kMs);
  expect_true_stake(with_loader(6 * kMs), with_loader(0));
  EXPECT_TRUE(Explained(with_loader(1500 * kUs)).summary.findings.empty());
}

TEST(IdleTime, ALaunchThatIsSlowByChanceDoesNotTieTheHostToTheDevice) {
  const auto program = [](bool waits) {
    return [=](SimulatedGpu& gpu) {
      gpu.call("build", KERNTAP_KIND_DRIVER, 9 * kMs);
      gpu.launch("first", 2 * kMs);
      if (waits) {
        gpu.synchronize();
      }
      gpu.launch("second", kMs);
      gpu.launch("third", kMs);
      gpu.call("cuLaunchKernel", KERNTAP_KIND_SLOW_LAUNCH, 150 * kUs);
    };
  };
  expect_true_stake(program(true), program(false));
}

TEST(IdleTime, AllocatingAndCompilingAreNamedWithTheirLines) {
  for (const auto& [kind, cause, delay] :
       {std::tuple(KERNTAP_KIND_ALLOCATION, IdleCause::kAllocation, DelayKind::kAllocation),
        std::tuple(KERNTAP_KIND_COMPILE, IdleCause::kCompile, DelayKind::kCompile)}) {
    const Program planted = [kind = kind](SimulatedGpu& gpu) {
      gpu.at(30);
      gpu.call("slow", kind, 9 * kMs);
      layers(gpu);
    };
    const Explained run(planted);
    EXPECT_EQ(run.first_cause(), std::pair(cause, uint64_t{30}));
    EXPECT_EQ(run.delay().kind, delay);
    expect_true_stake(planted, healthy);
  }
}

TEST(IdleTime, AHostThatCannotKeepUpSharesTheBlameWithKerntap) {
  const Explained run([](SimulatedGpu& gpu) {
    gpu.at(40);
    for (const char* name : {"a", "b", "c", "d", "e"}) {
      gpu.launch(name, 2 * kUs);
    }
  });
  EXPECT_EQ(run.first_cause(), std::pair(IdleCause::kLaunchRate, uint64_t{40}));
  EXPECT_EQ(run.summary.idle.rows.at(1).cause, IdleCause::kOverhead);
  EXPECT_EQ(run.summary.idle.rows.at(1).total_ns, 199 * 1500);
  EXPECT_TRUE(std::holds_alternative<Finding::IdleDevice>(run.summary.findings.at(0).evidence));
}

TEST(IdleTime, ALaunchThatWaitsForAnotherStreamSaysSo) {
  for (const auto& [name, cause] : {std::pair("consume", IdleCause::kStream),
                                    std::pair("ncclDevKernel_AllReduce", IdleCause::kCollective)}) {
    const Explained run([name = name](SimulatedGpu& gpu) {
      gpu.use_stream(1);
      gpu.launch("produce", kMs);
      gpu.use_stream(2, true);
      gpu.at(50);
      gpu.launch(name, kMs);
      gpu.synchronize();
    });
    EXPECT_EQ(run.first_cause(), std::pair(cause, uint64_t{50}));
  }
}

// The stack decides whether a data loader is taken to wait for its workers, and so which remedy the
// report gives. A sample also catches the loader on its way into that wait, or out of it.
TEST(IdleTime, ARowHasTheStackWithTheMostTime) {
  const read::SampledStack first{};
  const read::SampledStack usual{};
  const read::SampledStack longest{};
  IdleTally tally;
  const auto add = [&tally](const read::SampledStack& stack, int64_t length_ns) {
    const GapPiece piece{{.cause = IdleCause::kInput, .stack = &stack}, {0, length_ns}};
    tally.add({&piece, 1}, TimedLaunch{});
  };
  add(first, 30 * kMs);
  add(longest, 40 * kMs);
  for (int step = 0; step < 10; ++step) {
    add(usual, 5 * kMs);
  }
  const std::vector<IdleRow> rows = tally.finish();
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].stack, &usual);
  EXPECT_EQ(rows[0].count, 12);
  EXPECT_EQ(rows[0].total_ns, 120 * kMs);
}

TEST(IdleTime, ARowAndAGapNameTheCallWithTheMostTime) {
  const Program step = [](SimulatedGpu& gpu) {
    layers(gpu);
    gpu.synchronize();
    gpu.at(20);
    gpu.call("cuMemFree", KERNTAP_KIND_ALLOCATION, kMs);
    gpu.call("cuMemAlloc", KERNTAP_KIND_ALLOCATION, 4 * kMs);
  };
  const Explained run(step, true, View::kPage);
  EXPECT_EQ(run.summary.idle.rows.at(0).call->name, "cuMemAlloc");
  const auto longest = std::ranges::max(run.summary.idle.gaps, {}, &LabelledGap::duration_ns);
  EXPECT_EQ(longest.call->name, "cuMemAlloc");
}

TEST(IdleTime, CausesAndPartsAddUpWhereStreamsOverlap) {
  const Explained run([](SimulatedGpu& gpu) {
    gpu.pass(2 * kMs);
    gpu.use_stream(1);
    gpu.launch("first", 300 * kUs);
    gpu.launch("second", 300 * kUs);
    gpu.use_stream(2);
    gpu.upload();
    gpu.launch("ncclDevKernel_AllReduce", 900 * kUs);
    gpu.synchronize();
    gpu.upload();
  });
  double idle_ns = 0;
  for (const IdleRow& row : run.summary.idle.rows) {
    EXPECT_NE(row.cause, IdleCause::kBetweenProcesses);
    idle_ns += row.total_ns;
  }
  EXPECT_EQ(idle_ns, run.summary.devices.at(0).time.value_or(BusyTime::Totals()).idle_ns);

  const Breakdown parts = run.phase().breakdown.value_or(Breakdown());
  EXPECT_NEAR(parts.kernels.each_ns, 600 * kUs, 1);
  EXPECT_NEAR(parts.collectives.each_ns, 330 * kUs, 1);
  EXPECT_NEAR(parts.transfers.each_ns, 5 * kUs, 1);
  double causes_ns = 0;
  for (const IdleRow& row : parts.idle) {
    causes_ns += row.total_ns / static_cast<double>(parts.sampled_steps);
  }
  EXPECT_NEAR((935 * kUs) + causes_ns, run.phase().mean_ns, 1);
}

}  // namespace
}  // namespace kerntap::tool
