#include "replay/device.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "compute/whole_file.hpp"

namespace kerntap::replay {

#ifndef KERNTAP_HAS_CUDA
std::unique_ptr<Device> open_cuda(const Job& /*job*/) {
  throw ReplayError("this kerntap was built without CUDA; `kerntap doctor` says how to get it");
}
#endif

#ifndef KERNTAP_HAS_OPENCL
std::unique_ptr<Device> open_opencl(const Job& /*job*/) {
  throw ReplayError("this kerntap was built without OpenCL; `kerntap doctor` says how to get it");
}
#endif

bool poll(int64_t timeout_ns, const std::function<bool()>& has_ended) {
  using namespace std::chrono;
  for (const steady_clock::time_point begin = steady_clock::now(); !has_ended();) {
    const nanoseconds waited = steady_clock::now() - begin;
    if (waited.count() > timeout_ns) {
      return false;
    }
    // On a CPU device, each look takes a core from the kernel for a moment.
    std::this_thread::sleep_for(std::clamp<nanoseconds>(waited / 2, 100us, 20ms));
  }
  return true;
}

std::string read_code(const std::filesystem::path& path) {
  std::string bytes = read::is_plain_file(path) ? compute::whole_file(path) : "";
  if (bytes.empty()) {
    throw ReplayError(path.string() + ": is missing, empty or unreadable");
  }
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    throw ReplayError(path.string() +
                      ": is in UTF-16, which compilers do not read; save it as UTF-8");
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return bytes.erase(0, bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace kerntap::replay
