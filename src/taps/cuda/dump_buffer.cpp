#include "taps/cuda/dump_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "record/recorder.h"

namespace kerntap::cuda {

std::unique_ptr<DumpBuffer> DumpBuffer::create(const char*& function, CUresult& status) {
  const uint32_t capacity = kerntap_recorder_dump_capacity();
  const size_t bytes = KERNTAP_DUMP_RECORDS_OFFSET + (size_t{capacity} * KERNTAP_DUMP_UNIT);
  // The tap's own memory, so that it is still there after its context.
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  function = "mmap";
  status = CUDA_ERROR_OUT_OF_MEMORY;
  if (memory == MAP_FAILED) {
    return nullptr;
  }
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::unique_ptr<DumpBuffer> buffer(new DumpBuffer(memory, bytes));
  const RelaxedCapture relaxed;
  CUdeviceptr counters = 0;
  function = "cuMemAlloc";
  status = driver().allocate(&counters, 2 * sizeof(uint64_t));
  if (status == CUDA_SUCCESS) {
    function = "cuMemHostRegister";
    status = driver().register_host(memory, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
  }
  if (status == CUDA_SUCCESS) {
    status = driver().device_address(&buffer->address_, memory, 0);
  }
  buffer->control_ = {
      .epoch = kerntap_recorder_new_dump_epoch(), .capacity = capacity, .counters = counters};
  return status == CUDA_SUCCESS ? std::move(buffer) : nullptr;
}

DumpBuffer::~DumpBuffer() {
  munmap(&control_, bytes_);
}

bool DumpBuffer::is_idle(size_t slot) const {
  return !slots_[slot].open && std::atomic_ref(control_.slots[slot]).load() == slots_[slot].ticket;
}

CUdeviceptr DumpBuffer::open_slot(uint32_t stream, uint32_t ticket) {
  // A stream's launches follow one another, unless two threads are issuing them.
  const auto is_own = [stream](const Slot& slot) { return slot.stream == stream && !slot.open; };
  auto index = static_cast<size_t>(std::ranges::find_if(slots_, is_own) - slots_.begin());
  for (size_t other = 0; other < slots_.size() && index == slots_.size(); ++other) {
    index = is_idle(other) ? other : index;
  }
  std::atomic_ref(control_.slots_used)
      .store(std::max(control_.slots_used, static_cast<unsigned>(index + 1)));
  if (index == slots_.size()) {
    return 0;
  }
  slots_[index] = {
      .stream = stream, .ticket = ticket, .earlier_ticket = slots_[index].ticket, .open = true};
  return address_ + offsetof(kerntap_dump_control, slots) + (index * sizeof(uint32_t));
}

void DumpBuffer::close_slot(uint32_t ticket, bool started) {
  if (auto* slot = std::ranges::find(slots_, ticket, &Slot::ticket); slot != slots_.end()) {
    slot->open = false;
    slot->ticket = started ? ticket : slot->earlier_ticket;
  }
}

void DumpBuffer::collect(bool is_last) {
  bool all_idle = control_.slots_used <= slots_.size();
  for (size_t slot = 0; all_idle && slot < control_.slots_used; ++slot) {
    all_idle = is_idle(slot);
  }
  const char* records = reinterpret_cast<char*>(&control_) + KERNTAP_DUMP_RECORDS_OFFSET;
  collected_ = kerntap_recorder_dumps(records, control_.capacity, control_.epoch, collected_,
                                      is_last && !all_idle ? 1 : 0);
  const uint64_t lost = std::atomic_ref(control_.lost).load();
  if (lost > counted_loss_) {
    kerntap_recorder_count(KERNTAP_COUNTER_DUMPS_PAST_BUFFER,
                           lost - std::exchange(counted_loss_, lost));
  }
  if (all_idle && (collected_ > 0 || lost > 0)) {
    collected_ = 0;
    counted_loss_ = 0;
    std::atomic_ref(control_.lost).store(0);
    std::atomic_ref(control_.epoch).store(kerntap_recorder_new_dump_epoch());
  }
}

}  // namespace kerntap::cuda
