#include "run/lingering_locks.hpp"

#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "read/error.hpp"
#include "read/file/file.hpp"
#include "read/process.hpp"
#include "run/own_files.hpp"

namespace kerntap::tool {
namespace {

bool lingers(const std::filesystem::path& file) {
  try {
    const auto header =
        read::File(file).is_locked() ? read::Process::read_header(file) : std::nullopt;
    return header && kill(static_cast<pid_t>(header->pid), 0) != 0 && errno == ESRCH;
  } catch (const read::TraceError&) {
    return false;  // Whoever reads the file will say so.
  }
}

}  // namespace

void wait_for_lingering_locks(const std::filesystem::path& folder) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  for (const std::filesystem::path& file : own_process_files(folder)) {
    while (lingers(file) && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(2ms);
    }
  }
}

}  // namespace kerntap::tool
