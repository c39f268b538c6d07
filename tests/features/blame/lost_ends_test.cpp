// Programs outgrow their files and then die in one more launch. Whichever record is the first to be
// lost, no launch that had ended may become a suspect.
#include <thread>

#include "features/blame/examine.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

constexpr int kLaunchesPastLimit = 20'000;

kerntap_mark begin_on_cpu(std::string_view name) {
  const kerntap_facts facts{};
  return kerntap_mark_begin(KERNTAP_MARK_CPU_LAUNCH, name.data(), name.size(), &facts);
}

/// Runs many launches named "ended" in the way of one back end, and leaves "guilty" unfinished.
using Job = void (*)();

void marks() {
  for (int index = 0; index < kLaunchesPastLimit; ++index) {
    kerntap_mark_end(begin_on_cpu("ended"));
  }
  begin_on_cpu("guilty");
}

void blas_calls() {
  const auto begin = [](const char* routine) {
    const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CPU, .symbol = routine};
    const kerntap_launch call{.kernel = kerntap_recorder_kernel(&kernel)};
    const kerntap_facts facts{};
    return kerntap_recorder_call_begin(KERNTAP_MARK_CPU_LAUNCH, &call, &facts);
  };
  for (int index = 0; index < kLaunchesPastLimit; ++index) {
    kerntap_recorder_call_end(begin("ended"), nullptr);
  }
  begin("guilty");
}

template <kerntap_backend Backend>
void device_launches() {
  const auto issue = [](const char* name) {
    const kerntap_kernel kernel{.backend = Backend, .symbol = name};
    return launch(kerntap_recorder_kernel(&kernel), 1);
  };
  for (int index = 0; index < kLaunchesPastLimit; ++index) {
    finish(issue("ended"), int64_t{1} << 40);
  }
  issue("guilty");
  kerntap_recorder_fault(Backend, "fault", nullptr);
}

std::vector<std::string> suspect_names(const tool::Blame& blame) {
  std::vector<std::string> names;
  names.reserve(blame.suspects.size());
  for (const read::Launch* suspect : blame.suspects) {
    names.push_back(suspect->kernel().name);
  }
  return names;
}

void limit_size(size_t bytes) {
  setenv("KERNTAP_MAX_SIZE", std::to_string(bytes).c_str(), 1);
}

class OutgrownFile : public testing::TestWithParam<Job> {};

TEST_P(OutgrownFile, LaunchWhoseEndWasNotRecordedIsNoSuspect) {
  size_t lost_ends = 0;
  for (size_t kibibytes = 32; kibibytes < 100; kibibytes += 4) {
    Recorded recorded([kibibytes] {
      limit_size(kibibytes << 10);
      GetParam()();
    });
    const tool::Blame blame = tool::find_blame(recorded.open());
    EXPECT_EQ(suspect_names(blame), std::vector<std::string>()) << kibibytes;
    lost_ends += blame.processes.at(0).streams.at(0).end_not_recorded.size();
  }
  EXPECT_GT(lost_ends, 0U);
}

TEST_P(OutgrownFile, LaunchWhoseEndWasCutOffIsNoSuspect) {
  Recorded recorded(GetParam());
  EXPECT_EQ(suspect_names(tool::find_blame(recorded.open())), std::vector<std::string>{"guilty"});
  for (uintmax_t size = 60'000; size > 59'990; --size) {
    std::filesystem::resize_file(recorded.file(), size);
    EXPECT_EQ(suspect_names(tool::find_blame(recorded.open())), std::vector<std::string>());
  }
}

INSTANTIATE_TEST_SUITE_P(LostEnds, OutgrownFile,
                         testing::Values(marks, blas_calls, device_launches<KERNTAP_BACKEND_OPENCL>,
                                         device_launches<KERNTAP_BACKEND_CUDA>));

TEST(LostEnds, QuietThreadThatStillHasRoomKeepsItsSuspect) {
  Recorded recorded([] {
    limit_size(40 << 10);
    begin_on_cpu("quiet");
    std::thread(marks).join();
  });
  const tool::Blame blame = tool::find_blame(recorded.open());
  EXPECT_EQ(suspect_names(blame), std::vector<std::string>{"quiet"});
  EXPECT_TRUE(blame.doubts.contains(tool::Doubt::kStopped));
}

TEST(LostEnds, LossThatHasPassedKeepsTheLaterSuspect) {
  for (const bool recovers : {true, false}) {
    Recorded recorded([recovers] {
      launch(define_kernel("ended"), 1);
      kerntap_recorder_count(KERNTAP_COUNTER_LOST_OUTCOMES, 1);
      if (recovers) {
        finish(launch(define_kernel("ended"), 1), 1);
        launch(define_kernel("guilty"), 1);
      }
    });
    EXPECT_EQ(suspect_names(tool::find_blame(recorded.open())),
              std::vector<std::string>(recovers ? 1 : 0, "guilty"));
  }
}

}  // namespace
}  // namespace kerntap::test
