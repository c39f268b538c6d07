// Preloaded, it makes a trace's files behave as on a network file system with a quota of 1 MiB:
// they have no locks, and it is `close` that tells of a write which did not fit. The file then ends
// at the quota, so that a store past it is a SIGBUS.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <string_view>

namespace {

constexpr off_t kQuotaBytes = 1 << 20;

bool is_process_file(int descriptor) {
  std::array<char, 64> link{};
  std::array<char, 4096> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  return readlink(link.data(), path.data(), path.size() - 1) > 0 &&
         std::string_view(path.data()).ends_with(".ktr");
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" int flock(int /*descriptor*/, int /*operation*/) {
  errno = ENOLCK;
  return -1;
}

extern "C" int close(int descriptor) {
  struct stat status{};
  const bool over = is_process_file(descriptor) && fstat(descriptor, &status) == 0 &&
                    status.st_size > kQuotaBytes && ftruncate(descriptor, kQuotaBytes) == 0;
  const auto result = static_cast<int>(syscall(SYS_close, descriptor));
  errno = over ? EDQUOT : errno;
  return over ? -1 : result;
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
