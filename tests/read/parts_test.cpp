// Reading a process in parts, or only a window of it, must give what reading it whole does.
#include <fmt/format.h>

#include <random>
#include <set>
#include <thread>

#include "query/loss.hpp"
#include "query/selection.hpp"
#include "read/arguments.hpp"
#include "read/parts/lane_cut.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

/// One thread of a program with ranges of both kinds, nested CPU launches, works, and launches
/// whose outcomes come late, overlap, fail or never come.
class RandomThread {
 public:
  RandomThread(uint32_t seed, uint32_t device, bool loses_outcomes)
      : random_(seed), seed_(seed), device_(device), loses_outcomes_(loses_outcomes) {}

  void run(int steps) {
    kerntap_recorder_range_begin("never ends");
    const kerntap_facts whole{.flops = 1};
    kerntap_range_begin("whole run", nullptr);
    for (int step = 0; step < steps; ++step) {
      if (step == steps / 3) {
        kerntap_cpu_launch_begin("long", nullptr);
        nest(0, 3000);
        kerntap_cpu_launch_end(nullptr);
      }
      nest(0, 1);
    }
    finish_all();
    kerntap_range_end(seed_ % 2 == 0 ? &whole : nullptr);
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion)
  void nest(int depth, uint64_t count) {
    for (; count > 0; --count) {
      const kerntap_facts facts{.m = 1, .flops = static_cast<double>(random_() % 3)};
      const uint64_t choice = depth < 3 ? random_() % 12 : 4;
      if (choice < 3) {
        const kerntap_mark mark =
            kerntap_mark_begin(static_cast<kerntap_mark_kind>(choice), "m", 1, &facts);
        nest(depth + 1, random_() % 4);
        kerntap_mark_end(mark);
      } else if (choice == 3) {
        const uint64_t range = kerntap_recorder_range_begin("detached");
        nest(depth + 1, random_() % 4);
        kerntap_recorder_range_end(range);
      } else {
        issue();
      }
    }
  }

  void issue() {
    const std::array<kerntap_fact, 2> facts = {
        {{KERNTAP_FACT_STREAM, seed_}, {KERNTAP_FACT_DEVICE, device_}}};
    const uint64_t value = 0x7f00'0000'0000 + (random_() % 8 * 0x1000000);
    const kerntap_arg argument{.form = KERNTAP_ARG_POINTER, .size = sizeof value, .bytes = &value};
    const kerntap_launch record{
        kernel_, kerntap_recorder_now_ns(), facts.data(), facts.size(), &argument, 1};
    // It starts a while after it was issued, and before the launch ahead of it has ended.
    const int64_t start_ns = std::max(record.host_ns + 1'000'000, end_ns_ - 10);
    end_ns_ = start_ns + 20 + static_cast<int64_t>(random_() % 3000);
    unfinished_.push_back(
        {.launch = kerntap_recorder_launch(&record), .start_ns = start_ns, .end_ns = end_ns_});
    if (unfinished_.size() == 700) {
      finish_all();
    }
  }

  void finish_all() {
    for (const kerntap_outcome& outcome : std::exchange(unfinished_, {})) {
      if (!loses_outcomes_ || random_() % 5000 != 0) {
        kerntap_recorder_outcome(&outcome);
      }
    }
  }

  std::mt19937 random_;
  uint32_t seed_;
  uint32_t device_;
  bool loses_outcomes_;
  uint32_t kernel_ = define_kernel("k");
  int64_t end_ns_ = 0;
  std::vector<kerntap_outcome> unfinished_;
};

void record_threads(uint32_t seed, uint32_t count, bool loses_outcomes, int steps = 12'000) {
  const kerntap_device gpu{.backend = KERNTAP_BACKEND_CUDA, .clock = 1, .name = "", .identity = ""};
  kerntap_recorder_clock_pair(1, 0, 0, 0);
  std::vector<std::jthread> threads;
  for (uint32_t index = 0; index < count; ++index) {
    threads.emplace_back([=, device = kerntap_recorder_device(&gpu)] {
      RandomThread(seed + index, device, loses_outcomes).run(index == 0 ? steps : steps / 4);
    });
  }
}

std::string text_of(const read::Launch& launch) {
  return fmt::format("{} {} at {} for {} less {} and {}, in {} and {}, flops {}, word {}",
                     launch.id, launch.kernel().name, launch.start_ns.value_or(-1),
                     launch.duration_ns.value_or(-1), launch.inner_ns, launch.overlap_ns,
                     launch.range ? launch.range->text() : "", launch.parent.value_or(0),
                     launch.flops().value_or(-1),
                     launch.arguments ? launch.arguments->words.back() : 0);
}

std::string text_of(const read::RangeSpan& span) {
  return fmt::format("{} at {} for {}, flops {}", span.path->text(), span.begin_ns,
                     span.duration_ns.value_or(-1), span.claim.flops().value_or(-1));
}

using Texts = std::multiset<std::string>;

Texts read_parts(const tool::Selection& selection, const std::vector<read::Part>& parts) {
  Texts all;
  const auto add = [&all](const auto& item) { all.insert(text_of(item)); };
  for (const read::Part& part : parts) {
    selection.read(part, {add, add});
  }
  return all;
}

void expect_same(const Texts& found, const Texts& expected) {
  const auto [one, other] = std::ranges::mismatch(found, expected);
  EXPECT_EQ(one != found.end() ? *one : "nothing", other != expected.end() ? *other : "nothing");
}

class Parts : public testing::TestWithParam<uint32_t> {};

TEST_P(Parts, TogetherGiveTheWholeProcess) {
  Recorded recorded([] {
    if (GetParam() == 3) {
      setenv("KERNTAP_KEEP_LAST", "400000", 1);
    }
    record_threads(GetParam(), 1 + (GetParam() % 3), true);
  });
  const tool::Selection selection(recorded.open());
  const read::Part whole = selection.whole_processes().at(0);
  const std::vector<read::Part> parts = read::split(whole, 20'000);
  EXPECT_GT(parts.size(), 3U);
  expect_same(read_parts(selection, parts), read_parts(selection, {whole}));
  EXPECT_EQ(tool::measure_loss(recorded.trace()).launches, 0U);
}

TEST(LaneCut, AtTheStartOfARunHasTheLaunchesBeforeItAsItsLeadIn) {
  Recorded recorded([] { record_threads(0, 1, false); });
  const read::Process& process = *recorded.open().processes().at(0);
  const read::Lane& lane = *process.lanes(format::LaneKind::kIssues).front();
  size_t cuts = 0;
  for (size_t index = 1; index < lane.size(); ++index) {
    if (const auto& summary = lane[index].summary; summary && lane[index].stands_alone()) {
      const int64_t began_ns = process.trace_time(summary->began_ns);
      EXPECT_GT(read::find_cut(process, lane, began_ns).lead_in.size(), 1U) << "chunk " << index;
      ++cuts;
    }
  }
  EXPECT_GT(cuts, 0U);
}

TEST_P(Parts, ATimeWindowOrTheLastLaunchesAreFoundWithoutReadingAll) {
  Recorded recorded([] { record_threads(GetParam(), 1 + (GetParam() % 2), true); });
  std::vector<read::Launch> all = recorded.launches();
  // The window's bounds are the starts of two launches. Launches do not start in the order in which
  // they were issued, so they are sorted, or the window could end before it begins.
  std::ranges::sort(all, {}, &read::Launch::start_ns);
  read::Trace& trace = recorded.open();
  const read::Part whole{trace.processes().at(0).get()};
  const auto check = [&](const tool::Criteria& criteria, std::optional<size_t> last) {
    const tool::Selection selection(trace, criteria, last);
    const read::Part part = selection.whole_processes().at(0);
    // With two threads, how much can be skipped depends on how they took turns.
    if (GetParam() % 2 == 0) {
      EXPECT_LT(read::bytes_of(part), read::bytes_of(whole) * 2 / 3);
    }
    expect_same(read_parts(selection, read::split(part, 20'000)), read_parts(selection, {whole}));
    return selection.launches_taken() / 2;
  };
  EXPECT_GT(check({.from_ns = all[all.size() * 8 / 10].start_ns,
                   .to_ns = all[all.size() * 9 / 10].start_ns},
                  {}),
            0U);
  EXPECT_EQ(check({}, 20), 20U);
  EXPECT_EQ(check({.backends = {"cpu"}}, 20), 20U);
}

INSTANTIATE_TEST_SUITE_P(Reader, Parts, testing::Range(0U, 4U));

TEST(StraySpans, RangeThatAnotherThreadEndsKeepsTheProcessWhole) {
  Recorded recorded([] {
    std::thread(kerntap_recorder_range_end, kerntap_recorder_range_begin("handed over")).join();
    record_threads(0, 1, false, 3000);
  });
  EXPECT_EQ(read::split({recorded.open().processes().at(0).get()}, 5000).size(), 1U);
}

/// The tags of the launches without an outcome in the unsettled part, and how many it has in all.
std::pair<std::vector<uint64_t>, size_t> read_unsettled(Recorded& recorded) {
  std::pair<std::vector<uint64_t>, size_t> found;
  for (read::ProcessReader reader(read::unsettled_part(*recorded.open().processes().at(0)),
                                  read::InFlight::kReport);
       reader.advance(); ++found.second) {
    if (reader.launch().status != read::Status::kDone) {
      found.first.push_back(tag_of(reader.launch()));
    }
  }
  return found;
}

void record_finished(int count) {
  const uint32_t kernel = define_kernel("k");
  for (int index = 0; index < count; ++index) {
    finish(launch(kernel, 0), 1);
  }
}

TEST(UnsettledPart, IsShortIfOnlyTheLastLaunchesLackOutcomes) {
  Recorded recorded([] {
    record_finished(100'000);
    launch(define_kernel("k"), 7);
  });
  const auto [tags, count] = read_unsettled(recorded);
  EXPECT_EQ(tags, std::vector<uint64_t>{7});
  EXPECT_GT(count, 8000U);
  EXPECT_LT(count, 20'000U);
}

TEST(UnsettledPart, ReachesBackToAnEarlyLaunchThatHungOrFailed) {
  for (const std::string_view trouble : {"hangs", "fails", "hangs on the CPU"}) {
    Recorded recorded([trouble] {
      record_finished(100);
      if (trouble == "hangs on the CPU") {
        kerntap_cpu_launch_begin("spin", nullptr);
      } else if (const kerntap_outcome failure{.launch = launch(define_kernel("k"), 5),
                                               .error = "fault"};
                 trouble == "fails") {
        kerntap_recorder_outcome(&failure);
      }
      record_finished(40'000);
    });
    EXPECT_EQ(read_unsettled(recorded).first.size(), 1U) << trouble;
  }
}

}  // namespace
}  // namespace kerntap::test
