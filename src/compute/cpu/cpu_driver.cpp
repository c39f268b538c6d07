// The CPU as a back end. Its buffers are host memory, and its kernels are functions.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "compute/cpu/helper_threads.hpp"
#include "compute/cpu/team.hpp"
#include "compute/driver.hpp"
#include "compute/memory/host_memory.hpp"

namespace kerntap::compute {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostScratchBytes = size_t{1} << 30;

void fill_host(std::byte* target, const Transfer& transfer) {
  // The part that is already filled is copied over the rest, in pieces that stay in the cache.
  std::memcpy(target, transfer.pattern.data(), transfer.pattern_bytes);
  for (size_t done = transfer.pattern_bytes; done < transfer.bytes;) {
    const size_t piece = std::min({done, transfer.bytes - done, size_t{16384}});
    std::memcpy(target + done, target, piece);
    done += piece;
  }
}

class CpuStream final : public Stream {
 public:
  [[nodiscard]] void* native() const override { return nullptr; }
  std::shared_ptr<Marker> mark() override { return nullptr; }

  std::shared_ptr<Marker> issue(const Operation& operation, const Markers& /*waits*/) override {
    using enum Operation::Kind;
    const Transfer& transfer = operation.transfer;
    auto* target = static_cast<std::byte*>(transfer.target);
    if (operation.kind == kKernel) {
      run_on_team(operation);
    } else if (operation.kind == kRead) {
      std::memmove(target, static_cast<const std::byte*>(transfer.source) + transfer.offset,
                   transfer.bytes);
    } else if (operation.kind == kFill) {
      fill_host(target + transfer.offset, transfer);
    } else if (operation.kind != kNothing) {
      std::memmove(target + transfer.offset, transfer.source, transfer.bytes);
    }
    return nullptr;
  }
};

class CpuDriver final : public Driver {
 public:
  [[nodiscard]] void* native() const override { return nullptr; }
  std::unique_ptr<Stream> new_stream(QueueOptions /*options*/) override {
    return std::make_unique<CpuStream>();
  }

  Compiler& compiler() override {
    throw ComputeError("the cpu takes a C++ callable, through Device::kernel");
  }

  void* allocate(size_t bytes) override {
    void* block = nullptr;
    const bool is_large = bytes >= 2 * kHugePage;
    if (posix_memalign(&block, is_large ? kHugePage : 64, bytes) != 0) {
      return nullptr;
    }
    if (is_large) {
      madvise(block, bytes, MADV_HUGEPAGE);
    }
    return block;
  }

  void free(void* block) noexcept override { std::free(block); }
  Wrapped wrap_host(void* host, size_t /*bytes*/) override { return {host, false}; }
};

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name")) {
      return line.substr(std::min(line.find(':') + 2, line.size()));
    }
  }
  return "CPU";
}

std::vector<DeviceInfo> list_cpu() {
  static const std::string& name = *new std::string(processor_name());
  const size_t memory_bytes = host_memory_bytes();
  return {{.backend = Backend::kCpu,
           .name = name,
           .driver = "OpenMP",
           .compute_units = team_size(),
           .memory_bytes = memory_bytes,
           .max_buffer_bytes = memory_bytes,
           .max_local_bytes = kMostScratchBytes}};
}

}  // namespace

constexpr Platform kCpuPlatform = {
    "cpu", list_cpu,
    [](const DeviceInfo&) -> std::unique_ptr<Driver> { return std::make_unique<CpuDriver>(); }};

std::shared_ptr<Function> make_cpu_function(Callable callable) {
  auto function = std::make_shared<CpuFunction>();
  function->parameters = std::move(callable.parameters);
  function->call = std::move(callable.call);
  return function;
}

}  // namespace kerntap::compute
