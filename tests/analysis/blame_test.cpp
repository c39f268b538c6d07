// A simulated device faults at a random launch, and the blame is held against what really ran.
#include "analysis/blame.hpp"

#include <algorithm>
#include <random>

#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

/// Launches on a few streams, some of which wait for others, and how far the device came.
struct Simulation {
  struct Launch {
    uint32_t stream;
    std::vector<uint64_t> deps;
    bool finished = false;
  };

  explicit Simulation(uint32_t seed) : random(seed), marked(seed % 2 == 0) {
    const auto streams = 1 + (random() % 3);
    for (uint64_t id = 1; id <= 40; ++id) {
      launches.push_back({.stream = static_cast<uint32_t>(random() % streams)});
      if (id > 1 && random() % 3 == 0) {
        launches.back().deps = {id - 1};
      }
    }
    for (auto steps = random() % 40; steps > 0; --steps) {
      at(pick_running()).finished = true;
    }
    guilty = pick_running();
  }

  Launch& at(uint64_t id) { return launches[id - 1]; }

  std::vector<uint64_t> running() {
    std::vector<uint64_t> ids;
    std::set<uint32_t> busy;
    for (uint64_t id = 1; id <= launches.size(); ++id) {
      if (!at(id).finished && busy.insert(at(id).stream).second &&
          (at(id).deps.empty() || at(id - 1).finished)) {
        ids.push_back(id);
      }
    }
    return ids;
  }

  uint64_t pick_running() { return running().at(random() % running().size()); }

  /// Only some of the finished launches get an outcome.
  void record() {
    auto* page =
        marked ? static_cast<format::ProgressPage*>(kerntap_recorder_progress_page()) : nullptr;
    for (const Launch& one : launches) {
      const uint64_t id = launch(define_kernel("k"), one.stream, one.deps);
      if (one.finished && random() % 4 == 0) {
        finish(id, 1);
      }
      if (page != nullptr) {
        page->issued.at(one.stream) = id;
        page->streams.at(one.stream) = one.stream;
        if (one.finished) {
          page->finished.at(one.stream) = static_cast<uint32_t>(id);
        }
      }
    }
    kerntap_recorder_fault(KERNTAP_BACKEND_CUDA, "fault", nullptr);
    std::exit(0);
  }

  std::mt19937 random;
  bool marked;
  std::vector<Launch> launches;
  uint64_t guilty = 0;
};

TEST(Blame, GuiltyLaunchIsAlwaysASuspectAndMarkersLeaveJustThoseThatRan) {
  int certain = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    Simulation simulation(seed);
    Recorded recorded([&simulation] { simulation.record(); });
    const analysis::Blame blame = analysis::find_blame(recorded.open());
    std::vector<uint64_t> suspects;
    for (const read::Launch* suspect : blame.suspects) {
      suspects.push_back(suspect->id);
    }
    std::ranges::sort(suspects);
    ASSERT_TRUE(std::ranges::binary_search(suspects, simulation.guilty)) << seed;
    ASSERT_TRUE(!simulation.marked || suspects == simulation.running()) << seed;
    certain += blame.certain() ? 1 : 0;
  }
  EXPECT_GT(certain, 30);
}

}  // namespace
}  // namespace kerntap::test
