// Preloaded, it makes each malloc change errno, as any call that succeeds may.
#include <cerrno>
#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t bytes);

extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t bytes) {
  void* block = __libc_malloc(bytes);
  errno = block != nullptr ? EAGAIN : errno;
  return block;
}
