// The memory manager that devices start with, and the driver's allocator under it.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

#include "compute/device_state.hpp"
#include "kerntap/compute/memory.hpp"

namespace kerntap {
namespace {

constexpr size_t kSmallestBlock = 256;
constexpr size_t kCoarsestStep = size_t{2} << 20;
constexpr size_t kSlackBytes = size_t{64} << 20;

class Pool final : public MemoryManager {
 public:
  Pool(DriverMemory memory, size_t limit_bytes) : memory_(memory), limit_bytes_(limit_bytes) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() override { free_cache(); }

  void* allocate(size_t bytes) override {
    const size_t size = class_of(bytes);
    SizeClass& blocks = classes_[size];
    void* block = nullptr;
    if (blocks.cached.empty()) {
      block = grow(size);
      if (block == nullptr) {
        return nullptr;
      }
      // Room is reserved now, so that `release` never allocates.
      blocks.cached.reserve(std::bit_ceil(blocks.in_use + 1));
    } else {
      block = blocks.cached.back();
      blocks.cached.pop_back();
      cached_bytes_ -= size;
      ++hits_;
    }
    ++blocks.in_use;
    used_bytes_ += size;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
    return block;
  }

  void release(void* block, size_t bytes) noexcept override {
    auto& [size, blocks] = *classes_.find(class_of(bytes));
    blocks.cached.push_back(block);
    --blocks.in_use;
    used_bytes_ -= size;
    cached_bytes_ += size;
  }

  void free_cache() override {
    for (auto& [size, blocks] : classes_) {
      for (void* block : blocks.cached) {
        memory_.free(block, size);
      }
      blocks.cached.clear();
    }
    cached_bytes_ = 0;
  }

  [[nodiscard]] std::string describe() const override {
    using compute::size_text;
    std::string text = fmt::format(
        "pool: {} in use of {}, at most {}; {} cached; {} of {} requests reused a block\n",
        size_text(used_bytes_), size_text(capacity_bytes()), size_text(peak_bytes_),
        size_text(cached_bytes_), hits_, hits_ + misses_);
    for (const auto& [size, blocks] : classes_) {
      if (blocks.in_use + blocks.cached.size() > 0) {
        text += fmt::format("  {:>10}: {} in use, {} cached\n", size_text(size), blocks.in_use,
                            blocks.cached.size());
      }
    }
    return text;
  }

  [[nodiscard]] double pressure() const override {
    const size_t capacity = capacity_bytes();
    return used_bytes_ < capacity ? static_cast<double>(used_bytes_) / static_cast<double>(capacity)
                                  : 1;
  }

 private:
  struct SizeClass {
    std::vector<void*> cached;
    size_t in_use = 0;
  };

  [[nodiscard]] size_t capacity_bytes() const {
    return std::min(limit_bytes_, memory_.usable_bytes());
  }

  /// There are eight size classes for each doubling, which wastes at most an eighth.
  [[nodiscard]] size_t class_of(size_t bytes) const {
    const size_t step = std::clamp(std::bit_floor(bytes) / 8, kSmallestBlock, kCoarsestStep);
    return std::max(bytes, std::min((bytes + step - 1) & ~(step - 1), largest_bytes_));
  }

  void* grow(size_t size) {
    if (size > limit_bytes_ - used_bytes_) {
      return nullptr;
    }
    // A host's allocator refuses nothing, so sizes that have gone out of use would stay for ever.
    const size_t room = compute::less_or_zero(capacity_bytes(), used_bytes_ + size);
    if (cached_bytes_ > std::min(room, (2 * peak_bytes_) + kSlackBytes)) {
      free_cache();
    }
    void* block = memory_.allocate(size);
    misses_ += block != nullptr ? 1 : 0;
    return block;
  }

  DriverMemory memory_;
  size_t limit_bytes_;
  size_t largest_bytes_ = std::min(limit_bytes_, memory_.max_block_bytes());
  std::map<size_t, SizeClass> classes_;
  size_t used_bytes_ = 0;
  size_t cached_bytes_ = 0;
  size_t peak_bytes_ = 0;
  size_t hits_ = 0;
  size_t misses_ = 0;
};

}  // namespace

std::shared_ptr<MemoryManager> make_pool(DriverMemory memory, std::optional<Size> limit_bytes) {
  return std::make_shared<Pool>(memory, limit_bytes.value_or(memory.capacity_bytes()).value);
}

void* DriverMemory::allocate(Size bytes) const {
  if (!device_->info.is_gpu && !device_->host_budget.admits(bytes.value, device_->driver_bytes)) {
    return nullptr;
  }
  const auto subject = [&] {
    return fmt::format("allocating {} bytes on {}", bytes.value, device_->info.id);
  };
  void* block = compute::on_behalf_of(
      subject, [&] { return device_->driver->allocate(std::max<size_t>(bytes.value, 1)); });
  device_->driver_bytes += block != nullptr ? bytes.value : 0;
  return block;
}

void DriverMemory::free(void* block, Size bytes) const noexcept {
  if (block != nullptr && !device_->is_inherited()) {
    device_->allocator.trace(KERNTAP_EVENT_POOL_FREE, block, bytes.value);
    device_->driver->free(block);
    device_->driver_bytes -= bytes.value;
  }
}

size_t DriverMemory::capacity_bytes() const {
  return device_->info.memory_bytes;
}

size_t DriverMemory::usable_bytes() const {
  return device_->host_budget.usable_bytes();
}

size_t DriverMemory::max_block_bytes() const {
  return device_->info.max_buffer_bytes;
}

}  // namespace kerntap
