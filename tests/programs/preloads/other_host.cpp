// Preloaded, it makes a process seem to run on the host TEST_HOST, with the pid TEST_PID.
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int gethostname(char* name, size_t size) noexcept {
  std::snprintf(name, size, "%s", std::getenv("TEST_HOST"));
  return 0;
}

extern "C" [[gnu::visibility("default")]] pid_t getpid() noexcept {
  const char* pid = std::getenv("TEST_PID");
  return static_cast<pid_t>(pid != nullptr ? std::strtol(pid, nullptr, 10) : syscall(SYS_getpid));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
