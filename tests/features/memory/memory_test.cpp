// Growth, holders and the curve, on pools and drivers that play to the real recorder.
#include "features/memory/memory.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "kerntap/trace_runtime.h"
#include "support/recorded.hpp"

// NOLINTBEGIN(bugprone-unchecked-optional-access): a missing value fails the test.
namespace kerntap::tool {
namespace {

constexpr uint64_t kMegabyte = 1'000'000;
constexpr uint64_t kCapacity = 10'000 * kMegabyte;
constexpr kerntap_pool kPool{KERNTAP_BACKEND_CUDA, 0};

/// Allocates on a device of 10 GB, either from a pool or straight from the driver.
class Heap {
 public:
  explicit Heap(bool is_pool) : is_pool_(is_pool) {
    const kerntap_fact size{KERNTAP_FACT_MEMORY_BYTES, kCapacity};
    const kerntap_device device{
        .backend = KERNTAP_BACKEND_CUDA, .name = "GPU", .facts = &size, .fact_count = 1};
    device_ = kerntap_recorder_device(&device);
  }

  uint64_t take_from_driver(uint64_t bytes) {
    const kerntap_allocation allocation{
        .device = device_, .address = next_ += kCapacity, .bytes = bytes};
    kerntap_recorder_allocate(&allocation);
    return next_;
  }

  uint64_t take(uint64_t bytes) {
    if (!is_pool_) {
      return take_from_driver(bytes);
    }
    kerntap_recorder_pool_take(kPool, next_ += kCapacity, bytes);
    sizes_[next_] = bytes;
    return next_;
  }

  void give_back(uint64_t address) const {
    if (is_pool_) {
      kerntap_recorder_pool_return(kPool, address,
                                   sizes_.contains(address) ? sizes_.at(address) : 0);
    } else {
      kerntap_recorder_free(address, 1);
    }
  }

  /// Takes so many blocks of 20 MB and gives them back, as a step does with its activations.
  void churn(size_t count) {
    std::vector<uint64_t> blocks(count);
    std::ranges::generate(blocks, [this] { return take(20 * kMegabyte); });
    for (const uint64_t block : blocks) {
      give_back(block);
    }
  }

 private:
  bool is_pool_;
  uint32_t device_ = 0;
  uint64_t next_ = 0;
  std::map<uint64_t, uint64_t> sizes_;
};

class GrowthTest : public testing::TestWithParam<bool> {
 protected:
  /// Runs steps that each use 1 GB for a while, and also call `keep`.
  std::optional<MemoryGrowth> measure(int steps, const std::function<void(Heap&, int)>& keep) {
    recorded_.emplace([&] {
      Heap heap(GetParam());
      const uint32_t kernel = test::define_kernel("step");
      for (int step = 0; step < steps; ++step) {
        test::launch(kernel, 0);
        heap.churn(50);
        keep(heap, step);
      }
      test::launch(kernel, 0);
    });
    const std::vector<read::Launch> launches = recorded_->launches();
    ProcessSteps issued{.process = launches.front().process, .phases = {Phase()}};
    for (size_t index = 1; index < launches.size(); ++index) {
      issued.steps.push_back({.issue_begin_ns = launches[index - 1].recorded_ns,
                              .issue_end_ns = launches[index].recorded_ns});
    }
    const std::vector<MemoryGrowth> all = measure_growth(issued);
    return all.empty() ? std::nullopt : std::optional(all.front());
  }

 private:
  std::optional<test::Recorded> recorded_;
};

TEST_P(GrowthTest, KeptBlocksGiveTheRateAndTheStepsLeft) {
  const auto growth = measure(100, [](Heap& heap, int) { heap.take(10 * kMegabyte); });
  ASSERT_TRUE(growth);
  EXPECT_NEAR(growth->bytes_per_step, 10.0 * kMegabyte, 0.3 * kMegabyte);
  EXPECT_NEAR(static_cast<double>(growth->steps_left.value_or(0)), 800, 30);
  EXPECT_EQ(growth->is_in_pool, GetParam());
  EXPECT_TRUE(growth->is_worrying());
}

TEST_P(GrowthTest, ShortRunIsEnough) {
  const auto growth = measure(24, [](Heap& heap, int) { heap.take(10 * kMegabyte); });
  ASSERT_TRUE(growth);
  EXPECT_NEAR(growth->bytes_per_step, 10.0 * kMegabyte, 2.0 * kMegabyte);
}

TEST_P(GrowthTest, BlockThatIsKeptEveryTenthStepIsGrowth) {
  const auto growth = measure(200, [](Heap& heap, int step) {
    if (step % 10 == 0) {
      heap.take(10 * kMegabyte);
    }
  });
  ASSERT_TRUE(growth);
  EXPECT_NEAR(growth->bytes_per_step, 1.0 * kMegabyte, 0.1 * kMegabyte);
}

TEST_P(GrowthTest, TemporariesAreNoGrowth) {
  EXPECT_FALSE(measure(100, [](Heap& heap, int step) { heap.churn(static_cast<size_t>(step)); }));
}

TEST_P(GrowthTest, CacheThatFillsUpIsNoGrowth) {
  EXPECT_FALSE(measure(100, [](Heap& heap, int step) {
    if (step < 60) {
      heap.take(10 * kMegabyte);
    }
  }));
}

TEST_P(GrowthTest, ListThatIsEmptiedInEachEpochIsNoGrowth) {
  std::vector<uint64_t> kept;
  EXPECT_FALSE(measure(100, [&kept](Heap& heap, int step) {
    kept.push_back(heap.take(10 * kMegabyte));
    while (step % 35 == 34 && !kept.empty()) {
      heap.give_back(kept.back());
      kept.pop_back();
    }
  }));
}

TEST_P(GrowthTest, FewBytesInEachStepAreNoWorry) {
  const auto growth = measure(100, [](Heap& heap, int) { heap.take(512); });
  ASSERT_TRUE(growth);
  EXPECT_FALSE(growth->is_worrying());
}

TEST_P(GrowthTest, GrowingArrayIsAWorryOnlyIfTheDeviceIsSoonFull) {
  for (const uint64_t bytes_per_step : {kMegabyte, 20 * kMegabyte}) {
    uint64_t cache = 0;
    const auto growth = measure(100, [&](Heap& heap, int step) {
      heap.give_back(
          std::exchange(cache, heap.take(static_cast<uint64_t>(step + 1) * bytes_per_step)));
    });
    ASSERT_TRUE(growth);
    EXPECT_FALSE(growth->piles_up);
    EXPECT_EQ(growth->is_worrying(), bytes_per_step > kMegabyte);
  }
}

INSTANTIATE_TEST_SUITE_P(Memory, GrowthTest, testing::Bool(),
                         [](const auto& one) { return one.param ? "Pool" : "Driver"; });

void refuse_in_pool() {
  const kerntap_refusal refusal{
      .refuser = KERNTAP_REFUSER_PYTORCH, .pool = kPool, .bytes = kMegabyte};
  kerntap_recorder_refusal(&refusal);
}

std::optional<Shortage> shortage_in(test::Recorded& recorded) {
  read::Trace& trace = recorded.open();
  return find_shortage(Selection(trace), *trace.processes().front());
}

TEST(ShortageTest, SegmentsOfAPoolDoNotCountBesideItsBlocks) {
  test::Recorded recorded([] {
    Heap heap(true);
    heap.take_from_driver(5 * kMegabyte);
    const uint64_t segment = heap.take_from_driver(100 * kMegabyte);
    kerntap_recorder_pool_take(kPool, segment, 30 * kMegabyte);
    kerntap_recorder_pool_take(kPool, segment + (30 * kMegabyte), 20 * kMegabyte);
    kerntap_recorder_pool_return(kPool, segment, 30 * kMegabyte);
    refuse_in_pool();
  });
  const auto shortage = shortage_in(recorded);
  ASSERT_TRUE(shortage);
  EXPECT_EQ(shortage->holdings.driver_bytes, 105 * kMegabyte);
  EXPECT_EQ(shortage->holders.bytes, 25.0 * kMegabyte);
  EXPECT_THAT(shortage_advice(*shortage),
              testing::ElementsAre(testing::HasSubstr("not in one piece")));
}

TEST(ShortageTest, HoldersSurviveInAFileThatKeepsOnlyItsEnd) {
  test::Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "200000", 1);
    Heap pool(true);
    pool.take(7 * kMegabyte);
    pool.take_from_driver(2 * kMegabyte);
    pool.churn(100);
    for (int round = 0; round < 20'000; ++round) {
      kerntap_recorder_free(pool.take_from_driver(1), 1);
    }
    refuse_in_pool();
  });
  const auto shortage = shortage_in(recorded);
  ASSERT_TRUE(shortage);
  EXPECT_GT(shortage->process->only_lane(format::LaneKind::kMemory)->front().sequence, 0U);
  EXPECT_TRUE(shortage->is_complete);
  EXPECT_EQ(shortage->holders.bytes, 9.0 * kMegabyte);
}

void note_in_runtime(kerntap_event_kind kind, uint64_t address, uint64_t megabytes) {
  const kerntap_event event{.kind = kind, .address = address, .bytes = megabytes * kMegabyte};
  kerntap_note_event(&event);
}

void run_out_in_runtime() {
  note_in_runtime(KERNTAP_EVENT_POOL_MISS, 1, 3);
  note_in_runtime(KERNTAP_EVENT_POOL_MISS, 2, 4);
  note_in_runtime(KERNTAP_EVENT_POOL_RELEASE, 1, 3);
  note_in_runtime(KERNTAP_EVENT_OUT_OF_MEMORY, 0, 9);
}

TEST(ShortageTest, RuntimeStatesItsBuffersAndItsRefusal) {
  test::Recorded recorded(run_out_in_runtime);
  const auto shortage = shortage_in(recorded);
  ASSERT_TRUE(shortage);
  EXPECT_THAT(shortage_sentence(*shortage),
              testing::HasSubstr("runtime refused 9.00 MB on the CPU"));
  EXPECT_EQ(shortage->holders.bytes, 4.0 * kMegabyte);
}

TEST(ShortageTest, RuntimeThatMakesRoomAndTriesAgainHasNone) {
  test::Recorded recorded([] {
    run_out_in_runtime();
    note_in_runtime(KERNTAP_EVENT_POOL_RELEASE, 2, 4);
    note_in_runtime(KERNTAP_EVENT_POOL_MISS, 3, 9);
  });
  EXPECT_FALSE(shortage_in(recorded));
}

TEST(PoolTest, SmallBlocksOfAHealthyLoopTakeLittleRoom) {
  constexpr uint64_t kBlocks = 100'000;
  test::Recorded recorded([] {
    for (uint64_t block = 0; block < kBlocks; ++block) {
      kerntap_recorder_pool_take(kPool, 1 + (block % 7), 512);
      kerntap_recorder_pool_return(kPool, 1 + (block % 7), 512);
    }
  });
  EXPECT_LT(std::filesystem::file_size(recorded.file()), kBlocks);
}

TEST(CurveTest, ALargeChangeShowsAlthoughNothingFollowsIt) {
  test::Recorded recorded([] {
    Heap heap(true);
    kerntap_recorder_pool_take(kPool, heap.take_from_driver(900 * kMegabyte), 1000);
    const uint64_t large = heap.take(500 * kMegabyte);
    for (int block = 1; block < 1000; ++block) {
      heap.take(1000);
    }
    heap.give_back(large);
  });
  const std::vector<MemoryCurve> curves = memory_curves(*recorded.open().processes().front(), 20);
  ASSERT_EQ(curves.size(), 1U);
  EXPECT_EQ(curves.front().points.back().in_use_bytes, kMegabyte);
}

TEST(CurveTest, ThinningKeepsThePeaksAndTheEnd) {
  test::Recorded recorded([] {
    Heap heap(true);
    const uint64_t segment = heap.take_from_driver(900 * kMegabyte);
    kerntap_recorder_pool_take(kPool, segment, kMegabyte);
    for (int round = 0; round < 500; ++round) {
      heap.churn(round == 200 ? 40 : 3);
      kerntap_recorder_free(heap.take_from_driver(round == 300 ? 50 * kMegabyte : 1), 1);
    }
    refuse_in_pool();
  });
  const read::Process& process = *recorded.open().processes().front();
  const std::vector<MemoryCurve> curves = memory_curves(process, 20);
  ASSERT_EQ(curves.size(), 1U);
  const std::vector<MemoryPoint>& points = curves.front().points;
  EXPECT_LE(points.size(), 20U);
  EXPECT_TRUE(std::ranges::is_sorted(points, {}, &MemoryPoint::time_ns));
  EXPECT_EQ(std::ranges::max(points, {}, &MemoryPoint::reserved_bytes).reserved_bytes,
            950 * kMegabyte);
  EXPECT_EQ(std::ranges::max(points, {}, &MemoryPoint::in_use_bytes).in_use_bytes, 801 * kMegabyte);
  EXPECT_EQ(points.back().in_use_bytes, kMegabyte);
  EXPECT_EQ(curves.front().refusals_ns.size(), 1U);

  const int64_t later_ns = curves.front().refusals_ns.front() + 1;
  const MemoryCurve after = memory_curves(process, 20, {later_ns, INT64_MAX}).front();
  EXPECT_THAT(after.points,
              testing::ElementsAre(testing::FieldsAre(later_ns, 900 * kMegabyte, kMegabyte)));
}

}  // namespace
}  // namespace kerntap::tool
// NOLINTEND(bugprone-unchecked-optional-access)
