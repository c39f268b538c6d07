// Random programs are recorded, their files cut or corrupted anywhere, and read. The seeds are
// fixed.
#include <fmt/core.h>

#include <map>
#include <random>

#include "support/every_way.hpp"
#include "support/in_parts.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

constexpr uint64_t kAddress = 0x1000;

/// Does `steps` things at random, and numbers its launches of both kinds from 0. Every device
/// launch has a pointer into an allocation whose size is its number plus one, and takes as many ns.
void record_at_random(uint32_t seed, int steps) {
  std::mt19937 random(seed);
  const kerntap_device named{.backend = KERNTAP_BACKEND_CUDA, .name = "\x1b[2J", .identity = ""};
  const uint32_t device = kerntap_recorder_device(&named);
  std::vector<kerntap_mark> marks;
  uint64_t number = 0;
  for (int step = 0; step < steps; ++step) {
    const auto choice = random() % 8;
    const std::string name = "k" + std::string(random() % 3, '\r');
    if (choice < 2 && marks.size() < 6) {
      const kerntap_facts facts{.m = static_cast<int64_t>(number), .given = KERNTAP_GIVEN_M};
      number += choice;
      marks.push_back(kerntap_mark_begin(choice == 0 ? KERNTAP_MARK_RANGE : KERNTAP_MARK_CPU_LAUNCH,
                                         name.data(), name.size(), &facts));
    } else if (choice == 7) {
      kerntap_dump(name.c_str(), KERNTAP_TYPE_FLOAT16, &kAddress, 1 + (step % 4), step % 3, "\x1b",
                   1);
    } else if (choice < 4 && !marks.empty()) {
      kerntap_mark_end(marks.back());
      marks.pop_back();
    } else {
      const kerntap_allocation allocation{
          .device = device, .address = kAddress, .bytes = number + 1};
      const std::array<kerntap_fact, 2> facts = {
          {{KERNTAP_FACT_STREAM, number}, {KERNTAP_FACT_DEVICE, device}}};
      const kerntap_arg pointer{.form = KERNTAP_ARG_POINTER, .size = 8, .bytes = &kAddress};
      kerntap_recorder_allocate(&allocation);
      const kerntap_launch launch{.kernel = define_kernel(name.c_str()),
                                  .host_ns = kerntap_recorder_now_ns(),
                                  .facts = facts.data(),
                                  .fact_count = facts.size(),
                                  .args = &pointer,
                                  .arg_count = 1};
      finish(kerntap_recorder_launch(&launch), static_cast<int64_t>(++number));
    }
  }
}

/// All that is read of each launch, by its number.
std::map<uint64_t, std::string> described(Recorded& recorded) {
  std::map<uint64_t, std::string> all;
  for (const read::Launch& launch : recorded.launches()) {
    const uint64_t number = launch.stated().m().value_or(tag_of(launch));
    if (launch.kernel().backend == KERNTAP_BACKEND_CUDA) {
      EXPECT_EQ(launch.duration_ns.value_or(number + 1), number + 1);
    }
    EXPECT_TRUE(
        all.emplace(number, fmt::format("{} {} in {} inside {}", launch.id, launch.kernel().name,
                                        launch.range ? launch.range->text() : "",
                                        launch.parent.value_or(0)))
            .second);
  }
  return all;
}

class Seeded : public testing::TestWithParam<uint32_t> {
 protected:
  static auto program(int steps, const char* setting = "UNUSED", size_t bytes = 0) {
    return [=, seed = GetParam()] {
      setenv(setting, std::to_string(bytes).c_str(), 1);
      record_at_random(seed, steps);
    };
  }

  std::mt19937 random{GetParam()};
};

TEST_P(Seeded, CutFileGivesOnlyWhatTheWholeOneDoes) {
  Recorded recorded(program(1500));
  const auto whole = described(recorded);
  for (auto size = std::filesystem::file_size(recorded.file()); size > 2 * format::kBlockBytes;) {
    std::filesystem::resize_file(recorded.file(), size -= 1 + (random() % 1500));
    ASSERT_TRUE(std::ranges::includes(whole, described(recorded))) << size;
    ASSERT_GT(tool::measure_loss(recorded.trace()).cut_bytes, 0U);
    ASSERT_FALSE(tool::find_blame(recorded.open()).certain());
  }
}

TEST_P(Seeded, CorruptedFileIsReadEveryWayAndPrintsPlainText) {
  Recorded recorded(program(150));
  const std::string whole = contents(recorded.file());
  for (int round = 0; round < 60; ++round) {
    std::string damaged = whole;
    for (int hit = 0; hit < 40; ++hit) {
      const size_t at = 12 + (random() % (whole.size() - 12));
      damaged[at] = hit % 2 == 0 ? static_cast<char>(random()) : whole[random() % whole.size()];
    }
    replace(recorded.file(), damaged);
    ASSERT_TRUE(is_plain_text(read_every_way(recorded.folder()))) << round;
  }
}

TEST_P(Seeded, CorruptedFileIsReadInParts) {
  Recorded recorded(program(4000));
  const std::string whole = contents(recorded.file());
  uint64_t met = 0;
  for (int round = 0; round < 10; ++round) {
    std::string damaged = whole;
    for (int hit = 0; hit < 40; ++hit) {
      damaged[format::kBlockBytes + (random() % (whole.size() - format::kBlockBytes))] =
          static_cast<char>(random());
    }
    replace(recorded.file(), damaged);
    met += read_in_parts(recorded.folder());
  }
  EXPECT_GT(met, 0U);
}

TEST_P(Seeded, KeepLastGivesTheEndOfTheWholeTraceAndCountsTheRest) {
  constexpr int kSteps = 30'000;
  const size_t bytes = (48 + (random() % 100)) << 10;
  Recorded all(program(kSteps));
  Recorded newest(program(kSteps, "KERNTAP_KEEP_LAST", bytes));
  const auto whole = described(all);
  const auto kept = described(newest);
  EXPECT_LE(std::filesystem::file_size(newest.file()), bytes);
  ASSERT_GT(kept.size(), 100U);
  EXPECT_TRUE(std::ranges::includes(whole, kept));
  EXPECT_EQ(std::prev(kept.end(), 100)->first, whole.size() - 100);
  EXPECT_EQ(kept.size() + tool::measure_loss(newest.trace()).overwritten, whole.size());
  // Each launch follows its allocation at once, so this also shows that the two share a clock.
  for (Recorded* recorded : {&all, &newest}) {
    for (const read::Launch& launch : recorded->launches()) {
      for (const read::Pointee& pointee : launch.pointees ? *launch.pointees : read::Pointees()) {
        ASSERT_EQ(pointee.buffer.value_or(read::Buffer()).bytes, tag_of(launch) + 1);
      }
    }
  }
}

TEST_P(Seeded, PastMaxSizeRecordedPlusLostIsLaunched) {
  constexpr int kSteps = 30'000;
  const size_t bytes = (32 + (random() % 200)) << 10;
  Recorded all(program(kSteps));
  Recorded first(program(kSteps, "KERNTAP_MAX_SIZE", bytes));
  const size_t recorded = described(first).size();
  const uint64_t lost = tool::measure_loss(first.trace()).launches;
  EXPECT_LE(std::filesystem::file_size(first.file()), bytes);
  EXPECT_GT(lost, 0U);
  EXPECT_EQ(recorded + lost, described(all).size());
}

INSTANTIATE_TEST_SUITE_P(Reader, Seeded, testing::Range(0U, 6U));

}  // namespace
}  // namespace kerntap::test
