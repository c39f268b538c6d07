// What a replay needs of a back end. Each one has a folder of its own beside this file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/captures/capture.hpp"
#include "replay/request.hpp"
#include "replay/translation.hpp"

namespace kerntap::replay {

enum class Variant : uint8_t { kCaptured, kEdited };

struct Run {
  int64_t time_ns = 0;
  std::string error;  ///< It is empty if the kernel finished, or if it is still running.
  bool is_running = false;
};

/// A device that has a capture's code and room for its regions, which begin as zeros. Its functions
/// throw an exception whose message is for the user.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Chooses the kernel that the functions below are about.
  virtual void select(Variant variant) = 0;
  [[nodiscard]] virtual const Translation& translation() const = 0;

  // Several threads call these two at once.
  virtual void write(size_t region, uint64_t offset, std::span<const char> bytes) = 0;
  virtual void read(size_t region, uint64_t offset, std::span<char> out) = 0;

  /// Returns an address outside all regions that has been written since the last call, or 0.
  virtual uint64_t take_stray_write() = 0;

  /// Launches the kernel once, and waits for it for at most that long.
  virtual Run run(int64_t timeout_ns) = 0;
};

/// All that a back end is opened with.
struct Job {
  const read::Capture& capture;
  const read::BlockFile& blocks;
  const Request& request;
};

std::unique_ptr<Device> open_cuda(const Job& job);
std::unique_ptr<Device> open_opencl(const Job& job);

/// Asks again and again, and returns false if the answer is still false after that long.
bool poll(int64_t timeout_ns, const std::function<bool()>& has_ended);

/// The offset of the first number in memory that was all zeros. A number's first bytes may be zero
/// too, so this is rounded down to where a float begins.
inline uint64_t first_written(std::string_view bytes) {
  return bytes.find_first_not_of('\0') / 4 * 4;
}

/// The file of an edit. Text loses its byte-order mark.
std::string read_code(const std::filesystem::path& path);

}  // namespace kerntap::replay
