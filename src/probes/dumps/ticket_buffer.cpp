#include "probes/dumps/ticket_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

namespace kerntap::probes {

std::unique_ptr<TicketBuffer> TicketBuffer::create(const Stream& stream) {
  const std::shared_ptr<Device> device = stream.device();
  kerntap_dump_control control = new_control(*device);
  const size_t bytes = whole_buffer_bytes(control.capacity);
  // The memory is not the driver's, so that it is still there after its context.
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    note_refusal(stream, {"the host has no memory for their buffer"});
    return nullptr;
  }
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::unique_ptr<TicketBuffer> buffer(new TicketBuffer(memory, bytes));
  Memory counters = 0;
  Memory mapped = 0;
  Result refusal = device->allocate(2 * sizeof(uint64_t), counters);
  if (!refusal) {
    refusal = device->map(memory, bytes, mapped);
  }
  if (refusal) {
    note_refusal(stream, *refusal);
    return nullptr;
  }
  control.counters = counters;
  buffer->control_ = control;
  buffer->address_ = mapped;
  return buffer;
}

TicketBuffer::~TicketBuffer() {
  munmap(&control_, bytes_);
}

bool TicketBuffer::is_idle(size_t slot) const {
  return !slots_[slot].open && std::atomic_ref(control_.slots[slot]).load() == slots_[slot].ticket;
}

Memory TicketBuffer::open_slot(uint64_t stream, uint32_t ticket) {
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

void TicketBuffer::close_slot(uint32_t ticket, bool started) {
  if (auto* slot = std::ranges::find(slots_, ticket, &Slot::ticket); slot != slots_.end()) {
    slot->open = false;
    slot->ticket = started ? ticket : slot->earlier_ticket;
  }
}

void TicketBuffer::collect(bool is_last) {
  bool all_idle = control_.slots_used <= slots_.size();
  for (size_t slot = 0; all_idle && slot < control_.slots_used; ++slot) {
    all_idle = is_idle(slot);
  }
  copier_.copy(control_, records_behind(control_), control_.capacity, is_last && !all_idle);
  if (all_idle && copier_.has_seen_any()) {
    copier_ = {};
    std::atomic_ref(control_.lost).store(0);
    std::atomic_ref(control_.epoch).store(kerntap_recorder_new_dump_epoch());
  }
}

}  // namespace kerntap::probes
