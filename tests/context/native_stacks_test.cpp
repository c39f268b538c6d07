// A remembered stack must always be the one that unwinding finds.
#include "record/context/native_stacks.hpp"

#include <alloca.h>
#include <gtest/gtest.h>

#include <csignal>
#include <random>
#include <set>

namespace kerntap::record {
namespace {

bool never(uintptr_t /*address*/) {
  return false;
}

class RandomCalls {
 public:
  /// Goes down a random path of calls, some of whose frames vary in size.
  // NOLINTBEGIN(misc-no-recursion)
  [[gnu::noinline]] void descend(int depth) {
    if (depth == 0) {
      compare();
    } else if (random_() % 3 == 0) {
      with_varying_frame(depth - 1);
    } else if (random_() % 2 == 0) {  // NOLINT(bugprone-branch-clone): the two calls are two sites.
      descend(depth - 1);
    } else {
      descend(depth - 1);
    }
  }

  [[gnu::noinline]] void with_varying_frame(int depth) {
    // It is left as it is, so it holds the return addresses of earlier paths.
    void* room = alloca(16 * (1 + (random_() % 8)));
    asm volatile("" : : "r"(room) : "memory");
    descend(depth);
  }
  // NOLINTEND(misc-no-recursion)

  [[gnu::noinline]] void compare() {
    NativeStacks fresh(never);
    std::vector<std::vector<uintptr_t>> found;
    for (NativeStacks* stacks : {&remembered_, &fresh}) {
      const NativeStack& stack = stacks->current();
      found.push_back(stack.calls);
      if (stacks == &remembered_) {
        distinct.insert(&stack);
      }
    }
    mismatches += found[0] != found[1] || found[0].size() < 3 ? 1 : 0;
  }

  int mismatches = 0;
  std::set<const NativeStack*> distinct;

 private:
  std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed)
  NativeStacks remembered_{never};
};

TEST(NativeStacks, FramesOfVaryingSizeNeverGiveAnotherStack) {
  RandomCalls calls;
  for (int turn = 0; turn < 20'000; ++turn) {
    calls.descend(turn % 5);
  }
  EXPECT_EQ(calls.mismatches, 0);
  EXPECT_LT(calls.distinct.size(), 10'000) << "few stacks were recognized";
}

TEST(NativeStacks, StaysRightPastItsLimitOnMemory) {
  RandomCalls calls;
  for (int turn = 0; turn < 8000; ++turn) {
    calls.descend(30);
  }
  EXPECT_EQ(calls.mismatches, 0);
}

TEST(NativeStacks, SignalHandlerHasItsWholeStack) {
  static RandomCalls calls;
  const auto before = std::signal(SIGUSR1, [](int /*signal*/) { calls.descend(1); });
  for (int turn = 0; turn < 20; ++turn) {
    std::raise(SIGUSR1);
  }
  std::signal(SIGUSR1, before);
  EXPECT_EQ(calls.mismatches, 0);
  EXPECT_FALSE(calls.distinct.empty());
}

}  // namespace
}  // namespace kerntap::record
