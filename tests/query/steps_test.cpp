// Which loop of a program is its step, and where its warm-up ends.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <random>

#include "query/selection.hpp"
#include "query/steps/step_list.hpp"
#include "support/recorded.hpp"
#include "support/simulated_gpu.hpp"

namespace kerntap::tool {
namespace {

using test::kMs;
using test::kUs;
using test::SimulatedGpu;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

/// Each phase's steps, and the launches in a steady one.
using Found = std::vector<std::pair<uint64_t, uint64_t>>;

Found phases_of(const std::function<void(SimulatedGpu&)>& program,
                const std::function<void(const ProcessSteps&)>& check = nullptr) {
  test::Recorded recorded([&] {
    SimulatedGpu gpu;
    program(gpu);
  });
  const Selection selection(recorded.open());
  Found found;
  for (const ProcessSteps& own : selection.steps().processes) {
    for (const Phase& phase : own.phases) {
      found.emplace_back(phase.count, phase.steady_launches / phase.steady_count);
    }
    if (check) {
      check(own);
    }
  }
  return found;
}

/// It has 2 + 4 × `layers` launches. Each layer has weights of its own.
void forward(SimulatedGpu& gpu, uint64_t layers = 6) {
  gpu.launch("embed", 20 * kUs, {1, 2});
  for (uint64_t layer = 0; layer < layers; ++layer) {
    for (uint64_t part = 0; part < 4; ++part) {
      const uint64_t own = 100 + (10 * layer) + (2 * part);
      gpu.launch(part % 2 == 0 ? "gemm" : "norm" + std::to_string(part), 50 * kUs,
                 {2, own, own + 1});
    }
  }
  gpu.launch("loss", 20 * kUs, {2, 3});
}

/// It has 12 launches.
void backward(SimulatedGpu& gpu) {
  for (uint64_t layer = 0; layer < 6; ++layer) {
    gpu.launch("gemm", 100 * kUs, {2, 100 + (10 * layer)});
    gpu.launch("norm_backward", 30 * kUs, {2, 102 + (10 * layer)});
  }
}

void optimize(SimulatedGpu& gpu) {
  for (const char* name : {"moments", "square_root", "update", "zero"}) {
    gpu.launch(name, 30 * kUs, {4});
  }
}

constexpr uint64_t kTrainingLaunches = 1 + 26 + 12 + 4;

void train(SimulatedGpu& gpu, int steps) {
  for (int step = 0; step < steps; ++step) {
    gpu.upload();
    forward(gpu);
    backward(gpu);
    optimize(gpu);
  }
}

TEST(Steps, ATrainingStepIsFoundFromItsFirstLaunch) {
  const auto program = [](SimulatedGpu& gpu) {
    for (int weight = 0; weight < 30; ++weight) {
      gpu.launch("zero", kUs);
    }
    train(gpu, 20);
  };
  const auto check = [](const ProcessSteps& own) {
    EXPECT_EQ(own.steps.front().launches, kTrainingLaunches);
    EXPECT_EQ(own.steps.back().launches, kTrainingLaunches);
    EXPECT_EQ(own.steps.back().number, 19);
    EXPECT_EQ(own.phases[0].steady_count, 19);
    EXPECT_EQ(own.steps[5].duration_ns(), (5 + 40 + 1200 + 780 + 120 + 43) * kUs);
  };
  EXPECT_THAT(phases_of(program, check), ElementsAre(Pair(20, kTrainingLaunches)));
}

TEST(Steps, TrainingAndValidationAreTwoPhasesAndAnEpochIsNoStep) {
  for (const int epochs : {1, 2, 5}) {
    const auto program = [=](SimulatedGpu& gpu) {
      for (int epoch = 0; epoch < epochs; ++epoch) {
        train(gpu, 20);
        for (int step = 0; step < 6; ++step) {
          gpu.upload();
          forward(gpu);
        }
      }
    };
    EXPECT_THAT(phases_of(program),
                ElementsAre(Pair(20 * epochs, kTrainingLaunches), Pair(6 * epochs, 27)));
  }
}

TEST(Steps, ValidationWithKernelsOfItsOwnIsNeverAPartOfATrainingStep) {
  const auto program = [](SimulatedGpu& gpu) {
    const auto pass = [&gpu](const char* norm) {
      gpu.upload();
      gpu.launch("convolve", 50 * kUs, {1, 2});
      gpu.launch(norm, 50 * kUs, {2, 3});
      gpu.launch("pool", 50 * kUs, {3, 4});
    };
    for (int epoch = 0; epoch < 4; ++epoch) {
      for (int step = 0; step < 40; ++step) {
        pass("norm_training");
        backward(gpu);
        optimize(gpu);
      }
      for (int step = 0; step < 12; ++step) {
        pass("norm_inference");
      }
      gpu.launch("accuracy", 10 * kUs, {4});
    }
  };
  EXPECT_THAT(phases_of(program), ElementsAre(Pair(160, 20), Pair(48, 4)));
}

TEST(Steps, ShortEpochsWithoutArgumentsStillHaveTwoPhases) {
  const auto repeat = [](SimulatedGpu& gpu, int count, std::initializer_list<const char*> names) {
    for (int step = 0; step < count; ++step) {
      for (const char* name : names) {
        gpu.launch(name, 50 * kUs);
      }
    }
  };
  const auto epochs = [&](SimulatedGpu& gpu) {
    for (int epoch = 0; epoch < 4; ++epoch) {
      repeat(gpu, 20, {"forward", "backward", "update"});
      repeat(gpu, 10, {"forward", "score"});
    }
  };
  EXPECT_THAT(phases_of(epochs), ElementsAre(Pair(80, 3), Pair(40, 2)));
  const auto passes = [&](SimulatedGpu& gpu) {
    for (int step = 0; step < 4; ++step) {
      repeat(gpu, 12, {"attention", "mlp"});
      repeat(gpu, 12, {"mlp_backward", "attention_backward"});
    }
  };
  EXPECT_THAT(phases_of(passes), ElementsAre(Pair(4, 48)));
}

TEST(Steps, ALayerIsNoStep) {
  const auto tokens = [](SimulatedGpu& gpu) {
    for (int token = 0; token < 10; ++token) {
      forward(gpu, 40);
    }
  };
  EXPECT_THAT(phases_of(tokens), ElementsAre(Pair(10, 162)));
  EXPECT_THAT(phases_of([](SimulatedGpu& gpu) { forward(gpu, 40); }), IsEmpty());
}

TEST(Steps, MicroBatchesBelongToTheirOptimizersStep) {
  const auto program = [](SimulatedGpu& gpu) {
    for (int step = 0; step < 10; ++step) {
      for (int batch = 0; batch < 4; ++batch) {
        forward(gpu);
        backward(gpu);
      }
      optimize(gpu);
    }
  };
  EXPECT_THAT(phases_of(program), ElementsAre(Pair(10, (4 * 38) + 4)));
}

TEST(Steps, ASolverThatChecksItsResidualNowAndThenStepsByIterations) {
  const auto program = [](SimulatedGpu& gpu) {
    for (uint64_t iteration = 0; iteration < 500; ++iteration) {
      gpu.launch("stencil", 50 * kUs, {iteration % 2, 1 - (iteration % 2)});
      if (iteration % 50 == 49) {
        gpu.launch("residual", 20 * kUs, {0, 5});
      }
    }
  };
  EXPECT_THAT(phases_of(program), ElementsAre(Pair(500, 1)));
}

TEST(Steps, OneKernelInBurstsStepsByBursts) {
  const auto program = [](SimulatedGpu& gpu) {
    for (int step = 0; step < 12; ++step) {
      gpu.pass(5 * kMs);
      for (int repeat = 0; repeat < 7; ++repeat) {
        gpu.launch("smooth", 50 * kUs, {1});
      }
    }
  };
  EXPECT_THAT(phases_of(program), ElementsAre(Pair(12, 7)));
}

TEST(Steps, SizesThatChangeInEveryStepDoNotHideIt) {
  const auto program = [](SimulatedGpu& gpu) {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): it must repeat.
    for (int step = 0; step < 40; ++step) {
      const std::vector<kerntap_fact> grid = {{KERNTAP_FACT_GRID_X, random() % 1000}};
      for (const char* name : {"gather", "gemm", "gemm", "scatter"}) {
        gpu.launch(name, 50 * kUs, {1}, grid);
      }
    }
  };
  EXPECT_THAT(phases_of(program), ElementsAre(Pair(40, 4)));
}

TEST(Steps, LoopsThatShareAKernelAtOtherSizesAreTwoPhases) {
  const auto program = [](SimulatedGpu& gpu) {
    const auto product = [&gpu](uint64_t size) {
      gpu.launch("gemv", 50 * kUs, {size}, {{KERNTAP_FACT_GRID_X, size}});
    };
    for (int step = 0; step < 50; ++step) {
      gpu.launch("gemm", 5 * kMs, {1});
      product(2);
      product(3);
    }
    for (int iteration = 0; iteration < 1000; ++iteration) {
      product(4);
    }
  };
  EXPECT_THAT(phases_of(program), ElementsAre(Pair(50, 3), Pair(1000, 1)));
}

TEST(Steps, AProgramThatRepeatsNothingHasNone) {
  const auto factorization = [](SimulatedGpu& gpu) {
    constexpr uint64_t kTiles = 16;
    for (uint64_t k = 0; k < kTiles; ++k) {
      gpu.launch("potrf", 50 * kUs, {k * (kTiles + 1)});
      for (uint64_t row = k + 1; row < kTiles; ++row) {
        gpu.launch("trsm", 50 * kUs, {k * (kTiles + 1), (row * kTiles) + k});
      }
      for (uint64_t row = k + 1; row < kTiles; ++row) {
        gpu.launch("syrk", 50 * kUs, {row * (kTiles + 1), (row * kTiles) + k});
        for (uint64_t column = k + 1; column < row; ++column) {
          gpu.launch("gemm", 50 * kUs, {(row * kTiles) + column, (column * kTiles) + k});
        }
      }
    }
  };
  EXPECT_THAT(phases_of(factorization), IsEmpty());
  for (const unsigned kinds : {3U, 10U, 100U}) {
    const auto by_chance = [=](SimulatedGpu& gpu) {
      std::minstd_rand random(kinds);
      for (int launch = 0; launch < 600; ++launch) {
        gpu.launch("k" + std::to_string(random() % kinds), 50 * kUs);
      }
    };
    EXPECT_THAT(phases_of(by_chance), IsEmpty()) << kinds;
  }
}

TEST(Steps, ACompileAfterAFewOrdinaryStepsIsStillWarmUp) {
  const auto program = [](SimulatedGpu& gpu) {
    train(gpu, 3);
    gpu.pass(900 * kMs);
    train(gpu, 27);
  };
  const auto check = [](const ProcessSteps& own) {
    EXPECT_EQ(own.phases[0].steady_count, 26);
    EXPECT_GT(own.warm_up_ns, 900 * kMs);
  };
  EXPECT_THAT(phases_of(program, check), ElementsAre(Pair(30, kTrainingLaunches)));
}

TEST(Steps, StepsThatWereIssuedButNeverEndedHaveANumberAndNoTime) {
  test::Recorded recorded([] {
    SimulatedGpu gpu;
    train(gpu, 20);
    gpu.stop();
    train(gpu, 30);
  });
  const Selection selection(recorded.open());
  const ProcessSteps& own = selection.steps().processes.at(0);
  EXPECT_EQ(own.phases.at(0).count, 20);
  EXPECT_EQ(own.phases.at(0).steady_count, 19);
  EXPECT_GT(std::ranges::min(own.steps, {}, &Step::duration_ns).duration_ns(), 2 * kMs);
  ASSERT_EQ(own.unfinished.size(), 30);
  EXPECT_EQ(selection.steps().number_at(*own.process, own.unfinished.back().issue_begin_ns), 49);
}

TEST(Steps, ARunLongerThanTheWindowLosesNoStep) {
  const auto program = [](SimulatedGpu& gpu) {
    for (int step = 0; step < 90'000; ++step) {
      for (const char* name : {"a", "b", "c"}) {
        gpu.launch(name, 20 * kUs);
      }
    }
  };
  EXPECT_THAT(phases_of(program), ElementsAre(Pair(90'000, 3)));
}

TEST(StepList, TooManyStepsAreCombinedAndStillAddUp) {
  const read::Kernel kernel{.kind = KERNTAP_KIND_KERNEL};
  test::Recorded recorded([] { test::record_numbered(1); });
  StepList list(64);
  const uint16_t phase = list.add_phase({.kernel = &kernel});
  for (int64_t step = 0; step < 100'000; ++step) {
    const Issue issue{.issue_ns = 10 * step,
                      .last_issue_ns = 10 * step,
                      .start_ns = 10 * step,
                      .end_ns = (10 * step) + 7};
    list.add_step(phase, {&issue, 1});
  }
  HostWaits waits;
  const ProcessSteps own =
      list.finish(*recorded.open().processes()[0], waits).value_or(ProcessSteps());
  ASSERT_EQ(own.phases.size(), 1);
  EXPECT_LE(own.steps.size(), 64 + 128);
  EXPECT_EQ(own.phases[0].steady_count, 99'999);
  EXPECT_EQ(own.phases[0].steady_ns, 999'990);
  EXPECT_EQ(own.steps.back().number + own.steps.back().count, 100'000);
}

}  // namespace
}  // namespace kerntap::tool
