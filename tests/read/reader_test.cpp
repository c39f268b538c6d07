#include <bit>
#include <kerntap/trace.hpp>
#include <random>
#include <thread>

#include "features/report/summary.hpp"
#include "read/error.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

namespace fs = std::filesystem;

TEST(Reader, FileCutAnywhereGivesItsFirstLaunchesAndSaysSo) {
  Recorded recorded([] { record_numbered(600); });
  const fs::path file = recorded.file();
  size_t previous = 600;
  for (auto size = fs::file_size(file) - 1; size >= format::kBlockBytes; size -= 7) {
    fs::resize_file(file, size);
    const auto launches = recorded.launches();
    ASSERT_LE(launches.size(), previous);
    previous = launches.size();
    for (size_t index = 0; index < launches.size(); ++index) {
      ASSERT_EQ(tag_of(launches[index]), index);
      ASSERT_EQ(launches[index].duration_ns.value_or(index), index);
    }
    ASSERT_GT(tool::measure_loss(recorded.trace()).cut_bytes, 0U);
  }
  EXPECT_EQ(previous, 0U);
}

TEST(Reader, CorruptedFileIsSummarizedWithoutInventingMuch) {
  Recorded recorded([] { record_numbered(600); });
  const fs::path file = recorded.file();
  const std::string whole = contents(file);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 500; ++round) {
    std::string damaged = whole;
    for (int hit = 0; hit < 5; ++hit) {
      damaged[12 + (random() % (whole.size() - 12))] = static_cast<char>(random());
    }
    replace(file, damaged);
    ASSERT_LE(tool::summarize(recorded.open()).calls.all, 605U) << round;
  }
}

TEST(Reader, LostChunkIsReportedAndLendsNoStaleDescriptions) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    for (uint64_t index = 0; index < 5000; ++index) {
      launch(kernel, index % 100);
    }
  });
  const read::Lane lane =
      recorded.open().processes()[0]->lanes().at({format::LaneKind::kIssues, 1});
  std::string bytes = contents(recorded.file());
  bytes.replace(lane.at(1).offset, lane.at(1).capacity, lane.at(1).capacity, '\0');
  replace(recorded.file(), bytes);
  const size_t kept = recorded.launches().size();
  const tool::Loss loss = tool::measure_loss(recorded.trace());
  EXPECT_GT(loss.damaged_bytes, 0U);
  EXPECT_GT(loss.launches, 0U);
  EXPECT_LT(kept + loss.launches, 5000U);
}

TEST(Reader, UnknownRecordsAreSkipped) {
  Recorded recorded([] { record_numbered(3); });
  const read::Lane lane =
      recorded.open().processes()[0]->lanes().at({format::LaneKind::kIssues, 1});
  std::string bytes = contents(recorded.file());
  bytes[lane.at(0).offset + sizeof(format::ChunkHeader)] = 99;  // It was the thread's record.
  replace(recorded.file(), bytes);
  EXPECT_EQ(recorded.launches().size(), 3U);
  EXPECT_EQ(tool::measure_loss(recorded.trace()).damaged_bytes, 0U);
}

TEST(Reader, NewerFormatIsRefused) {
  Recorded recorded([] { record_numbered(1); });
  std::string bytes = contents(recorded.file());
  ++bytes[offsetof(format::FileHeader, version)];
  replace(recorded.file(), bytes);
  EXPECT_THROW(recorded.open(), read::TraceError);
}

TEST(Reader, OutcomesJoinTheirLaunchesInAnyOrder) {
  // The first launch ends last, and the second never, each too far on to be waited for.
  constexpr uint64_t kCount = read::OutcomeJoin::kMaxEarlyOutcomes + 1000;
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    for (uint64_t index = 0; index < kCount; ++index) {
      launch(kernel, 0);
    }
    std::thread([] {
      for (uint64_t id = 3; id < kCount; id += 2) {
        finish(id + 1, static_cast<int64_t>(id + 1));
        finish(id, static_cast<int64_t>(id));
      }
      finish(1, 1);
    }).join();
  });
  std::set<uint64_t> ids;
  for (const read::Launch& one : recorded.launches()) {
    ASSERT_TRUE(ids.insert(one.id).second);
    ASSERT_EQ(one.duration_ns.value_or(2), one.id);
    ASSERT_EQ(one.status == read::Status::kUnknown, one.id == 2);
  }
  EXPECT_EQ(ids.size(), kCount);
}

TEST(Reader, OutcomeOverridesTheLaunch) {
  Recorded recorded([] {
    const kerntap_fact fact{KERNTAP_FACT_STREAM, 9};
    const kerntap_outcome outcome{
        .launch = launch(define_kernel("k"), 1), .facts = &fact, .fact_count = 1};
    kerntap_recorder_outcome(&outcome);
  });
  const read::Launch only = recorded.launches().at(0);
  EXPECT_EQ(tag_of(only), 9U);
  EXPECT_EQ(only.duration_ns, std::nullopt);
}

TEST(Reader, FollowingAGrowingFileGivesEachLaunchOnceAndWhole) {
  static constexpr uint64_t kCount = 100'000;
  Recorded recorded([] {
    // The grandchild writes on, while the test reads.
    std::array<int, 2> started{};
    if (pipe(started.data()) == 0 && fork() == 0) {
      const uint32_t kernel = define_kernel("k");
      close(started[1]);
      for (uint64_t index = 0; index < kCount; ++index) {
        finish(
            launch(index % 500 == 0 ? define_kernel(std::to_string(index).c_str()) : kernel, index),
            5);
        if (index % 1000 == 0) {
          usleep(1000);
        }
      }
      _exit(0);
    }
    close(started[1]);
    _exit(static_cast<int>(::read(started[0], started.data(), 1)));
  });
  read::Trace& trace = recorded.open();
  read::TraceReader reader(trace, read::InFlight::kAwait);
  std::set<uint64_t> tags;
  for (bool growing = true; growing;) {
    growing = trace.growing();
    reader.update();
    while (const read::Launch* one = reader.next()) {
      ASSERT_TRUE(tags.insert(tag_of(*one)).second);
      ASSERT_EQ(one->duration_ns, 5);
    }
  }
  EXPECT_EQ(tags.size(), kCount);
}

TEST(Reader, TimeOfLaunchesThatWereWrittenOverIsNotTheOwnTimeOfThoseAroundThem) {
  constexpr int64_t kLostNs = 20'000'000;
  Recorded recorded([] {
    setenv("KERNTAP_KEEP_LAST", "65536", 1);
    const CpuLaunch outer("outer");
    const Range range("range");
    const CpuLaunch inner("inner");
    for (int index = 0; index < 50'000; ++index) {
      const CpuLaunch tile("tile");
      if (index == 0) {
        std::this_thread::sleep_for(std::chrono::nanoseconds(2 * kLostNs));
      }
    }
  });
  const std::vector<read::Launch> launches = recorded.launches();
  int64_t own_ns = 0;
  for (const read::Launch& launch : launches) {
    own_ns += launch.self_ns().value_or(0);
  }
  ASSERT_EQ(launches.at(1).kernel().name, "inner");
  EXPECT_LT(own_ns, launches[0].duration_ns.value_or(0) - kLostNs);
  EXPECT_GE(own_ns, launches[0].end_ns().value_or(0) - launches.at(10).recorded_ns);
}

TEST(Reader, EachLaunchHasOnlyItsOwnPointers) {
  Recorded recorded([] {
    constexpr uint64_t kBuffer = 0x1000;
    const kerntap_allocation allocation{.address = kBuffer, .bytes = 64};
    kerntap_recorder_allocate(&allocation);
    std::array<kerntap_arg, 3> pointers{};
    pointers.fill({.form = KERNTAP_ARG_POINTER, .size = sizeof kBuffer, .bytes = &kBuffer});
    for (const uint32_t count : {3U, 1U, 0U}) {
      const kerntap_launch launch{.kernel = define_kernel("k"),
                                  .host_ns = kerntap_recorder_now_ns(),
                                  .args = pointers.data(),
                                  .arg_count = count};
      finish(kerntap_recorder_launch(&launch), 5);
    }
    const CpuLaunch mark("mark");
  });
  std::vector<size_t> counts;
  for (const read::Launch& launch : recorded.launches()) {
    counts.push_back(launch.pointees ? launch.pointees->size() : 0);
  }
  EXPECT_EQ(counts, (std::vector<size_t>{3, 1, 0, 0}));
}

}  // namespace
}  // namespace kerntap::test
