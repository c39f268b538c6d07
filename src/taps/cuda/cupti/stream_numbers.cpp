#include "taps/cuda/cupti/stream_numbers.hpp"

#include <algorithm>
#include <atomic>

#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::cuda {
namespace {

struct DriverNumbers : taps::HandleMap<uint32_t> {};

/// How far CUPTI's numbers have fallen behind.
std::atomic<uint32_t> lag = 0;

[[gnu::noinline]] uint32_t look_up(Stream& stream, CUstream handle) {
  const bool is_default = handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
  uint32_t number = stream.number();
  cupti().cuptiGetStreamIdEx(stream.context(), is_default ? nullptr : handle,
                             handle == CU_STREAM_PER_THREAD ? 1 : 0, &number);
  taps::immortal<DriverNumbers>().assign(number, stream.number());
  lag = std::max(lag.load(), stream.number() - std::min(number, stream.number()));
  stream.cupti_number.store(number, std::memory_order_relaxed);
  return number;
}

}  // namespace

uint32_t number_in_records(Stream& stream, CUstream handle) {
  const uint32_t known = stream.cupti_number.load(std::memory_order_relaxed);
  return known != 0 ? known : look_up(stream, handle);
}

// The program never names the streams on which the driver runs a graph's branches.
uint32_t stream_of_record(uint32_t number) {
  const uint32_t known = taps::immortal<DriverNumbers>().find(number);
  return known != 0 ? known : number + lag;
}

}  // namespace kerntap::cuda
