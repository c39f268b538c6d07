// Moves this process's own mappings away from the addresses that a capture needs.
//
// Linux puts a process's mappings near the top of its address space, unless its stack has no limit.
// Then they lie about a hundred terabytes lower. So changing that limit and starting afresh takes
// the libraries and the driver's own memory out of the way.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "compute/whole_file.hpp"
#include "replay/replay.hpp"

namespace kerntap::replay {
namespace {

/// It holds the user's own limit on the stack, and so also says that the process has moved.
constexpr const char* kMovedVariable = "KERNTAP_REPLAY_STACK";

constexpr uint64_t kSafeDistance = uint64_t{2} << 40;
constexpr rlim_t kUsualStackBytes = rlim_t{8} << 20;

bool is_near_own_mappings(const capture::Region& region) {
  const auto own = reinterpret_cast<uintptr_t>(stdin);  // It lies in the C library.
  return region.kind <= capture::Region::Kind::kVariable &&
         std::max(own, region.address) - std::min(own, region.address) < kSafeDistance;
}

}  // namespace

void make_room_for(std::span<const read::Capture* const> captures) {
  rlimit stack{};
  getrlimit(RLIMIT_STACK, &stack);
  if (const char* users_limit = std::getenv(kMovedVariable)) {
    stack.rlim_cur = std::strtoull(users_limit, nullptr, 10);
    setrlimit(RLIMIT_STACK, &stack);
    unsetenv(kMovedVariable);
    return;
  }
  const rlimit other{stack.rlim_cur == RLIM_INFINITY ? kUsualStackBytes : RLIM_INFINITY,
                     stack.rlim_max};
  const auto is_in_danger = [](const read::Capture* capture) {
    return std::ranges::any_of(capture->start.regions, is_near_own_mappings);
  };
  // Where the limit cannot change, the replay usually finds its addresses free all the same.
  if (std::ranges::none_of(captures, is_in_danger) || setrlimit(RLIMIT_STACK, &other) != 0) {
    return;
  }
  std::string line = compute::whole_file("/proc/self/cmdline");
  std::vector<char*> words;
  for (size_t at = 0; at < line.size(); at = line.find('\0', at) + 1) {
    words.push_back(&line[at]);
  }
  words.push_back(nullptr);
  setenv(kMovedVariable, std::to_string(stack.rlim_cur).c_str(), 1);
  std::error_code ignored;
  execv(std::filesystem::read_symlink("/proc/self/exe", ignored).c_str(), words.data());
  setrlimit(RLIMIT_STACK, &stack);
  unsetenv(kMovedVariable);
}

}  // namespace kerntap::replay
