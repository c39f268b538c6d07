#include "taps/hook/python_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <exception>
#include <mutex>

#include "taps/hook/loaded_object.hpp"
#include "taps/hook/redirect.hpp"

namespace kerntap::hook {
namespace {

constexpr size_t kMostNotedFiles = 4096;

struct FileWatch {
  std::string_view suffix;
  /// What the interpreter called before, which may be another tap's hook.
  int (*next_open)(const char*, int, ...) = nullptr;
  /// A forked child notes nothing, since a thread that it lacks may hold the mutex.
  pid_t owner = getpid();
  std::mutex mutex;
  std::deque<std::string> paths;
};

FileWatch& file_watch() {
  static FileWatch& watch = *new FileWatch;  // Files are still opened while the process exits.
  return watch;
}

void note_file(FileWatch& watch, const char* path) noexcept {
  const int saved_errno = errno;
  try {
    const std::scoped_lock lock(watch.mutex);
    watch.paths.emplace_back(path);
    if (watch.paths.size() > kMostNotedFiles) {
      watch.paths.pop_front();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only some names are lost.
  }
  errno = saved_errno;
}

/// On x86-64, the optional third argument of `open` is passed as a declared one is.
int open_and_note(const char* path, int flags, mode_t mode) {
  FileWatch& watch = file_watch();
  // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it is set before this hook is.
  const int file = watch.next_open(path, flags, mode);
  if (file >= 0 && (flags & O_ACCMODE) == O_RDONLY &&
      std::string_view(path).ends_with(watch.suffix) && getpid() == watch.owner) {
    note_file(watch, path);
  }
  return file;
}

/// The word through which `object` calls another library's function, or null.
uintptr_t* call_slot(const LoadedObject& object, std::string_view function) {
  uintptr_t* slot = nullptr;
  // The slots for calls come last. A program that was built with -fno-plt has only the others.
  for (const auto table : object.dynamic().relocations()) {
    for (const Elf64_Rela& relocation : table) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
          object.dynamic().name_of(relocation) == function) {
        slot = reinterpret_cast<uintptr_t*>(object.base() + relocation.r_offset);
      }
    }
  }
  return slot;
}

/// Whether the object has the interpreter's own module for files. A program that holds Python
/// exports that, and so does libpython.
bool is_interpreter(const LoadedObject& object) {
  return object.find_function("PyFile_OpenCode") != nullptr;
}

}  // namespace

void watch_python_files(std::string_view suffix) {
  uintptr_t* slot = nullptr;
  for_each_loaded_object([&slot](const LoadedObject& object) {
    slot = slot == nullptr && is_interpreter(object) ? call_slot(object, "open64") : slot;
  });
  if (slot != nullptr) {
    FileWatch& watch = file_watch();
    watch.suffix = suffix;
    watch.next_open = reinterpret_cast<decltype(watch.next_open)>(*slot);
    overwrite(slot, reinterpret_cast<uintptr_t>(&open_and_note));
  }
}

std::vector<std::string> take_python_files() {
  FileWatch& watch = file_watch();
  if (getpid() != watch.owner) {
    return {};
  }
  const std::scoped_lock lock(watch.mutex);
  std::vector<std::string> paths(watch.paths.begin(), watch.paths.end());
  watch.paths.clear();
  return paths;
}

}  // namespace kerntap::hook
