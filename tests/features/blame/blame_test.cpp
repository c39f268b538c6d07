// A simulated device faults at a random step, and the blame is held against what really ran. In
// some simulations the recorder misses a few of the steps, in each of the ways that it can.
#include "features/blame/examine.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

using tool::Doubt;

/// Work on a few streams, some of which waits for other work, and how far the device came.
struct Simulation {
  struct Step {
    uint32_t stream;
    bool waits = false;  ///< For the step before it, on any stream.
    bool hidden = false;
    bool finished = false;
  };

  static constexpr uint64_t kSteps = 40;

  /// `hiding` says how steps are hidden from the trace, if any are.
  Simulation(uint32_t seed, std::optional<Doubt> hiding)
      : random(seed), marked(seed % 2 == 0), blindness(hiding) {
    const auto streams = 1 + (random() % 3);
    const uint64_t gives_way_at = 1 + (random() % kSteps);
    for (uint64_t number = 1; number <= kSteps; ++number) {
      steps.push_back({.stream = static_cast<uint32_t>(random() % streams),
                       .waits = number > 1 && random() % 3 == 0,
                       .hidden = blindness == Doubt::kTapFailed ? number >= gives_way_at
                                                                : blindness && random() % 6 == 0});
    }
    for (auto done = random() % kSteps; done > 0; --done) {
      at(pick_running()).finished = true;
    }
    guilty = pick_running();
  }

  Step& at(uint64_t number) { return steps[number - 1]; }

  std::vector<uint64_t> running() {
    std::vector<uint64_t> numbers;
    std::set<uint32_t> busy;
    for (uint64_t number = 1; number <= kSteps; ++number) {
      if (!at(number).finished && busy.insert(at(number).stream).second &&
          (!at(number).waits || at(number - 1).finished)) {
        numbers.push_back(number);
      }
    }
    return numbers;
  }

  uint64_t pick_running() { return running().at(random() % running().size()); }

  bool runs_hidden_work() {
    return std::ranges::any_of(running(), [this](uint64_t number) { return at(number).hidden; });
  }

  /// The step's number goes into the launch's grid.
  uint64_t issue(uint32_t kernel, uint64_t number, uint32_t stream, uint64_t awaited) {
    const std::array<kerntap_fact, 3> facts = {{{KERNTAP_FACT_STREAM, stream},
                                                {KERNTAP_FACT_GRID_X, number},
                                                {KERNTAP_FACT_BEHIND_UNSEEN, 1}}};
    const kerntap_launch launch{.kernel = kernel,
                                .host_ns = kerntap_recorder_now_ns(),
                                .facts = facts.data(),
                                .fact_count = ends_in_unseen_work.erase(stream) + 2,
                                .deps = &awaited,
                                .dep_count = awaited != 0 ? 1U : 0U};
    return kerntap_recorder_launch(&launch);
  }

  /// Does what a tap and the recorder do about a step that they leave out.
  void hide(const Step& step) {
    if (blindness == Doubt::kUnseenWork) {
      ends_in_unseen_work.insert(step.stream);
    } else if (blindness == Doubt::kFiltered) {
      issue(KERNTAP_FILTERED_KERNEL, 0, step.stream, 0);
    } else if (blindness == Doubt::kLoss) {
      issue(0, 0, step.stream, 0);
    } else if (blindness == Doubt::kPaused) {
      kerntap_pause();
      issue(define_kernel("k"), 0, step.stream, 0);
      kerntap_resume();
    } else {
      kerntap_recorder_note(KERNTAP_BACKEND_CUDA, KERNTAP_NOTE_GAVE_WAY, "cuptiSubscribe");
    }
  }

  /// Unseen work at the end of a stream is counted, unless a launch comes after the fault.
  void record_fault() {
    kerntap_recorder_fault(KERNTAP_BACKEND_CUDA, "fault", nullptr);
    for (const uint32_t stream : std::set(ends_in_unseen_work)) {
      if (random() % 4 == 0) {
        kerntap_recorder_count(KERNTAP_COUNTER_UNSEEN_WORK, 1);
      } else {
        const kerntap_outcome refused{.launch = issue(define_kernel("k"), 0, stream, 0),
                                      .error = "fault"};
        kerntap_recorder_outcome(&refused);
      }
    }
  }

  /// Only some of the finished launches get an outcome.
  void record() {
    auto* page =
        marked ? static_cast<format::ProgressPage*>(kerntap_recorder_progress_page(1)) : nullptr;
    uint64_t id = 0;
    for (uint64_t number = 1; number <= kSteps; ++number) {
      const Step& step = at(number);
      if (step.hidden) {
        hide(step);
        id = 0;
        continue;
      }
      if (step.waits && id == 0 && blindness == Doubt::kUnseenWork) {
        ends_in_unseen_work.insert(step.stream);
      }
      id = issue(define_kernel("k"), number, step.stream, step.waits ? id : 0);
      if (step.finished && random() % 4 == 0) {
        finish(id, 1);
      }
      if (page != nullptr) {
        page->issued.at(step.stream) = id;
        page->streams.at(step.stream) = step.stream;
        auto& passed = page->finished.at(step.stream);
        passed = step.finished ? static_cast<uint32_t>(id) : passed;
      }
    }
    record_fault();
    std::exit(0);
  }

  std::mt19937 random;
  bool marked;
  std::optional<Doubt> blindness;
  std::vector<Step> steps;
  uint64_t guilty = 0;
  std::set<uint32_t> ends_in_unseen_work;
};

std::vector<uint64_t> suspect_steps(const tool::Blame& blame) {
  std::vector<uint64_t> numbers;
  numbers.reserve(blame.suspects.size());
  for (const read::Launch* suspect : blame.suspects) {
    numbers.push_back(suspect->fact(KERNTAP_FACT_GRID_X).value_or(0));
  }
  std::ranges::sort(numbers);
  return numbers;
}

TEST(Blame, GuiltyLaunchIsAlwaysASuspectAndMarkersLeaveJustThoseThatRan) {
  int certain = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    Simulation simulation(seed, std::nullopt);
    Recorded recorded([&simulation] { simulation.record(); });
    const tool::Blame blame = tool::find_blame(recorded.open());
    const std::vector<uint64_t> suspects = suspect_steps(blame);
    ASSERT_TRUE(std::ranges::binary_search(suspects, simulation.guilty)) << seed;
    ASSERT_TRUE(!simulation.marked || suspects == simulation.running()) << seed;
    certain += blame.certain() ? 1 : 0;
  }
  EXPECT_GT(certain, 30);
}

class HiddenWork : public testing::TestWithParam<Doubt> {};

TEST_P(HiddenWork, ThatMayBeRunningIsAlwaysNamedAsADoubt) {
  int hidden_work_ran = 0;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    Simulation simulation(seed, GetParam());
    Recorded recorded([&simulation] { simulation.record(); });
    const tool::Blame blame = tool::find_blame(recorded.open());
    ASSERT_TRUE(!simulation.runs_hidden_work() || blame.doubts.contains(GetParam())) << seed;
    ASSERT_TRUE(!blame.certain() || suspect_steps(blame) == simulation.running()) << seed;
    hidden_work_ran += simulation.runs_hidden_work() ? 1 : 0;
  }
  EXPECT_GT(hidden_work_ran, 10);
}

INSTANTIATE_TEST_SUITE_P(Blame, HiddenWork,
                         testing::Values(Doubt::kUnseenWork, Doubt::kFiltered, Doubt::kPaused,
                                         Doubt::kLoss, Doubt::kTapFailed));

TEST(Blame, UnseenWorkThatHasFinishedOrHasNotBegunLeavesItCertain) {
  int certain = 0;
  for (uint32_t seed = 0; seed < 200; seed += 2) {
    Simulation simulation(seed, Doubt::kUnseenWork);
    Recorded recorded([&simulation] { simulation.record(); });
    certain += tool::find_blame(recorded.open()).certain() ? 1 : 0;
  }
  EXPECT_GT(certain, 15);
}

/// The doubts about a fault in the last of two launches, when the first states `facts` and has
/// finished.
std::set<Doubt> doubts_after(std::vector<kerntap_fact> facts) {
  Recorded recorded([&facts] {
    const kerntap_launch first{.kernel = define_kernel("first"),
                               .host_ns = kerntap_recorder_now_ns(),
                               .facts = facts.data(),
                               .fact_count = facts.size()};
    finish(kerntap_recorder_launch(&first), 1);
    launch(define_kernel("last"), 0);
    kerntap_recorder_fault(KERNTAP_BACKEND_CUDA, "fault", nullptr);
  });
  return tool::find_blame(recorded.open()).doubts;
}

TEST(Blame, FinishedLaunchClearsUnseenWorkOnlyIfItHadToWaitForIt) {
  const kerntap_fact behind{KERNTAP_FACT_BEHIND_UNSEEN, 1};
  const std::set unseen = {Doubt::kUnseenWork};
  EXPECT_EQ(doubts_after({behind}), std::set<Doubt>());
  EXPECT_EQ(doubts_after({behind, {KERNTAP_FACT_GRAPH, 1}}), unseen);
  EXPECT_EQ(doubts_after({behind, {KERNTAP_FACT_OUT_OF_ORDER, 1}, {KERNTAP_FACT_STREAM, 1}}),
            unseen);
}

}  // namespace
}  // namespace kerntap::test
