// blame reads only the end of a long trace, and must find there what it would in the whole.
#include <thread>

#include "features/blame/blame.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

constexpr uint64_t kManyLaunches = 400'000;
constexpr uint64_t kIdleStream = 7;

void record_finished(uint32_t kernel, uint64_t count, uint64_t stream) {
  for (uint64_t index = 0; index < count; ++index) {
    finish(launch(kernel, stream), 1);
  }
}

void fault_and_exit() {
  kerntap_recorder_fault(KERNTAP_BACKEND_CUDA, "fault", nullptr);
  std::exit(0);
}

TEST(LongTrace, FaultAtTheEndIsFoundFromTheEndAlone) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    std::thread([kernel] { record_finished(kernel, 1, kIdleStream); }).join();
    record_finished(kernel, kManyLaunches, 1);
    launch(define_kernel("guilty"), 1);
    fault_and_exit();
  });
  read::Trace& trace = recorded.open();
  const tool::Blame blame = tool::find_blame(trace);
  ASSERT_TRUE(blame.certain());
  EXPECT_EQ(blame.suspects[0]->kernel().name, "guilty");
  const tool::ProcessBlame& process = blame.processes.at(0);
  EXPECT_TRUE(process.streams_from_ns);
  EXPECT_EQ(process.streams.at(0).last_finished.value_or(read::Launch()).id,
            blame.suspects[0]->id - 1);

  const tool::Selection selection(trace);
  const read::Part part = read::unsettled_part(*trace.processes().front());
  EXPECT_TRUE(tool::find_frontier(selection, part, {}).several_threads);
  EXPECT_LT(selection.launches_taken(), kManyLaunches / 2);
}

TEST(LongTrace, LaunchThatNeverEndedIsASuspectHoweverOldItIs) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    record_finished(kernel, kManyLaunches / 8, 1);
    launch(define_kernel("stuck"), kIdleStream);
    record_finished(kernel, kManyLaunches / 2, 1);
    fault_and_exit();
  });
  const tool::Blame blame = tool::find_blame(recorded.open());
  ASSERT_EQ(blame.suspects.size(), 1);
  EXPECT_EQ(blame.suspects[0]->kernel().name, "stuck");
}

}  // namespace
}  // namespace kerntap::test
