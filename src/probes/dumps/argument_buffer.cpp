#include "probes/dumps/argument_buffer.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "record/recorder.h"
#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

/// The buffers in the trace that no stream is using.
class IdleBuffers {
 public:
  /// Null if the trace has no room for another.
  kerntap_dump_control* take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (const pid_t own = getpid(); std::exchange(owner_, own) != own) {
      idle_.clear();  // A forked child does not have its parent's mappings.
    }
    if (idle_.empty()) {
      idle_.reserve(++made_);
      return static_cast<kerntap_dump_control*>(kerntap_recorder_dump_buffer(bytes));
    }
    kerntap_dump_control* last = idle_.back();
    idle_.pop_back();
    return last;
  }

  void give_back(kerntap_dump_control* buffer) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(buffer);
  }

 private:
  std::mutex mutex_;
  pid_t owner_ = 0;
  size_t made_ = 0;
  std::vector<kerntap_dump_control*> idle_;
};

uint32_t used_units(const kerntap_dump_control& control) {
  return std::min(control.cursor, control.capacity);
}

}  // namespace

ArgumentBuffer::ArgumentBuffer(std::shared_ptr<Device> device) : device_(std::move(device)) {
  const kerntap_dump_control fresh = new_control(*device_);
  const size_t bytes = bytes_of_units(fresh.capacity);
  if (device_->is_host()) {
    // They all have the full size, so that any device can take any of them.
    on_host_ =
        taps::immortal<IdleBuffers>().take(whole_buffer_bytes(kerntap_recorder_dump_capacity()));
  }
  if (on_host_ != nullptr) {
    *on_host_ = fresh;
    refusal_ = device_->map(on_host_, KERNTAP_DUMP_RECORDS_OFFSET, control_);
    refusal_ = refusal_ ? refusal_ : device_->map(records_behind(*on_host_), bytes, records_);
  } else {
    refusal_ = device_->allocate_copy(&fresh, sizeof fresh, control_);
    refusal_ = refusal_ ? refusal_ : device_->allocate(bytes, records_);
  }
}

ArgumentBuffer::~ArgumentBuffer() {
  for (const Memory memory : {control_, records_}) {
    if (memory != 0) {
      device_->release(memory);
    }
  }
  if (on_host_ != nullptr) {
    std::atomic_ref(on_host_->epoch).store(0);
    taps::immortal<IdleBuffers>().give_back(on_host_);
  }
}

void ArgumentBuffer::count_launch() {
  if (on_host_ == nullptr) {
    ++unread_launches_;
    kerntap_recorder_count(KERNTAP_COUNTER_UNREAD_DUMPS, 1);
  }
}

void ArgumentBuffer::collect() {
  if (on_host_ != nullptr) {
    RecordCopier().copy(*on_host_, records_behind(*on_host_), used_units(*on_host_), true);
  } else if (unread_launches_ > 0 && collect_from_device()) {
    kerntap_recorder_count(KERNTAP_COUNTER_UNREAD_DUMPS, 0 - unread_launches_);
  }
}

bool ArgumentBuffer::collect_from_device() {
  struct Copy {
    kerntap_dump_control control;
    std::vector<char> records;
  };
  auto copy = std::make_unique<Copy>();
  bool whole = device_->read(control_, sizeof copy->control, &copy->control);
  if (whole && copy->control.cursor > 0) {
    copy->records.resize(bytes_of_units(used_units(copy->control)));
    whole = device_->read(records_, copy->records.size(), copy->records.data());
  }
  if (!whole) {
    [[maybe_unused]] const Copy* left_to_the_driver = copy.release();
    return false;
  }
  RecordCopier().copy(copy->control, copy->records.data(), used_units(copy->control), true);
  return true;
}

}  // namespace kerntap::probes
