#include "read/memory/pointer_history.hpp"

#include "features/blame/examine.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

constexpr uint64_t kHostAddress = 0x7ffc'0000;
constexpr uint64_t kFreedAddress = 0x1000;

uint64_t launch_with(const char* kernel, std::array<uint64_t, 2> pointers) {
  const std::array<kerntap_arg, 2> arguments = {
      {{KERNTAP_ARG_POINTER, 8, &pointers.front()}, {KERNTAP_ARG_POINTER, 8, &pointers.back()}}};
  const kerntap_launch launch{.kernel = define_kernel(kernel),
                              .host_ns = kerntap_recorder_now_ns(),
                              .args = arguments.data(),
                              .arg_count = arguments.size()};
  return kerntap_recorder_launch(&launch);
}

std::vector<bool> flags_of(Recorded& recorded) {
  std::vector<bool> flagged;
  for (const read::Launch& launch : recorded.launches()) {
    flagged.push_back(read::has_suspicious_pointer(launch));
  }
  return flagged;
}

/// Whether each of five launches is flagged, when the last four are in flight at the `error`.
std::vector<bool> flagged_at(const char* error) {
  Recorded recorded([error] {
    const kerntap_allocation allocation{.address = kFreedAddress, .bytes = 64};
    kerntap_recorder_allocate(&allocation);
    kerntap_recorder_free(kFreedAddress, 64);
    finish(launch_with("scale", {kHostAddress, 0}), 1);
    launch_with("scale", {kHostAddress + 8, 0});
    launch_with("scale", {0, kHostAddress});
    launch_with("other", {kHostAddress, 0});
    launch_with("scale", {kFreedAddress, 0});
    kerntap_recorder_fault(KERNTAP_BACKEND_CUDA, error, nullptr);
  });
  return flags_of(recorded);
}

TEST(PointerHistory, HostPointerIsFlaggedUnlessThatParameterHasRunWellWithOne) {
  EXPECT_EQ(flagged_at("CUDA_ERROR_ILLEGAL_ADDRESS"),
            (std::vector{false, false, true, true, true}));
}

TEST(PointerHistory, AfterAnAssertOnlyAFreedPointerIsFlagged) {
  EXPECT_EQ(flagged_at("CUDA_ERROR_ASSERT"), (std::vector{false, false, false, false, true}));
}

TEST(PointerHistory, UseAfterFreeIsFlaggedThoughItFinishesUnlessTheHostMayOwnTheAddress) {
  constexpr uint64_t kLargeAddress = 0x1000'0000;
  Recorded recorded([] {
    for (const kerntap_allocation allocation :
         {kerntap_allocation{.address = kFreedAddress, .bytes = 64},
          kerntap_allocation{.address = kLargeAddress, .bytes = 32 << 20}}) {
      kerntap_recorder_allocate(&allocation);
    }
    finish(launch_with("user_of_the_buffer", {kLargeAddress}), 1);
    kerntap_recorder_free(kFreedAddress, 64);
    kerntap_recorder_free(kLargeAddress, 32 << 20);
    finish(launch_with("user_of_the_buffer", {kLargeAddress + 32}), 1);
    finish(launch_with("small", {kFreedAddress + 32}), 1);
    finish(launch_with("at_the_start", {kLargeAddress}), 1);
    launch_with("unfinished", {kLargeAddress + 32});
    finish(launch_with("library", {kLargeAddress + 32}), 1);
  });
  EXPECT_EQ(flags_of(recorded), (std::vector{false, true, true, true, true, false}));
}

TEST(PointerHistory, BlameAlsoLearnsFromALaunchThatTheProgramWaitedFor) {
  Recorded recorded([] {
    kerntap_recorder_finished(launch_with("scale", {kHostAddress, 0}));
    launch_with("scale", {kHostAddress, 0});
    launch_with("other", {kHostAddress, 0});
    kerntap_recorder_fault(KERNTAP_BACKEND_CUDA, "CUDA_ERROR_ILLEGAL_ADDRESS", nullptr);
  });
  const tool::Blame blame = tool::find_blame(recorded.open());
  ASSERT_EQ(blame.suspects.size(), 2U);
  EXPECT_FALSE(read::has_suspicious_pointer(*blame.suspects.front()));
  EXPECT_TRUE(read::has_suspicious_pointer(*blame.suspects.back()));
}

}  // namespace
}  // namespace kerntap::test
