#include "replay/opencl/objects.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace kerntap::replay::opencl {
namespace {

using capture::Argument;
using capture::Region;

constexpr std::array<size_t, 3> kOrigin{};

/// A sub-buffer may begin at this offset on any device.
constexpr uint64_t kMarginBytes = uint64_t{64} << 10;

/// Host memory that ends just before a gigabyte of addresses that cannot be touched, and has as
/// many in front of it. It is aligned for OpenCL's largest type.
void* guarded_memory(uint64_t bytes) {
  constexpr uint64_t kGuardBytes = uint64_t{1} << 30;
  constexpr uint64_t kAlignment = 128;
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t pages_bytes = (bytes + page - 1) / page * page;
  auto* whole = static_cast<char*>(mmap(nullptr, pages_bytes + (2 * kGuardBytes), PROT_NONE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (whole == MAP_FAILED ||
      mprotect(whole + kGuardBytes, pages_bytes, PROT_READ | PROT_WRITE) != 0) {
    return nullptr;
  }
  return whole + kGuardBytes + ((pages_bytes - bytes) / kAlignment * kAlignment);
}

}  // namespace

Objects::Objects(const read::Capture& capture, const Session& session)
    : capture_(capture), start_(capture.start), session_(session) {
  // On a CPU device, whether an access out of bounds crashes depends on what happens to lie there.
  // If the launch killed the program, guards make sure that nothing does.
  const bool is_guarded =
      capture.end.kind == capture::End::Kind::kMissing &&
      (answer<cl_device_type>(api().clGetDeviceInfo, session.device, CL_DEVICE_TYPE) &
       CL_DEVICE_TYPE_CPU) != 0;
  for (const Region& region : start_.regions) {
    if (const Memory& memory = memories_.emplace_back(allocate(region, is_guarded));
        memory.shared != nullptr) {
      translation_.add(region.address, reinterpret_cast<uintptr_t>(memory.shared) + memory.margin,
                       region.bytes());
    }
  }
  require(api().clFinish(session_.queue), "clearing its memory");
}

Objects::Memory Objects::allocate(const Region& region, bool is_guarded) const {
  const std::string activity = fmt::format("allocating {} bytes for its memory", region.bytes());
  constexpr char kZero = 0;
  const bool is_shared = region.kind == Region::Kind::kShared;
  void* host = is_guarded && !is_shared ? guarded_memory(region.bytes()) : nullptr;
  const auto most_bytes =
      answer<cl_ulong>(api().clGetDeviceInfo, session_.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  // Not every driver can make an image from a sub-buffer.
  const bool has_image = std::ranges::any_of(start_.arguments, [&](const Argument& argument) {
    return argument.form == Argument::Form::kImage && &start_.regions[argument.region] == &region;
  });
  const bool has_margins =
      host == nullptr && !has_image && region.bytes() + (2 * kMarginBytes) <= most_bytes;
  Memory memory{.margin = has_margins ? kMarginBytes : 0};
  const uint64_t bytes = region.bytes() + (2 * memory.margin);
  if (is_shared) {
    memory.shared =
        static_cast<char*>(more().clSVMAlloc(session_.context, CL_MEM_READ_WRITE, bytes, 0));
    if (memory.shared == nullptr) {
      throw ReplayError(activity + " failed; the device must have shared virtual memory");
    }
    require(more().clEnqueueSVMMemFill(session_.queue, memory.shared, &kZero, 1, bytes, 0, nullptr,
                                       nullptr),
            activity);
    return memory;
  }
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (host != nullptr ? CL_MEM_USE_HOST_PTR : 0);
  memory.buffer = make(activity, api().clCreateBuffer, session_.context, flags, bytes, host);
  // A long pattern fills much faster on a CPU device.
  constexpr std::array<char, 128> kZeros{};
  require(api().clEnqueueFillBuffer(session_.queue, memory.buffer, kZeros.data(),
                                    bytes % kZeros.size() == 0 ? kZeros.size() : 1, 0, bytes, 0,
                                    nullptr, nullptr),
          activity);
  return memory;
}

void Objects::write(size_t region, uint64_t offset, std::span<const char> bytes) const {
  write(memories_[region], memories_[region].margin + offset, bytes);
}

void Objects::read(size_t region, uint64_t offset, std::span<char> out) const {
  read(memories_[region], memories_[region].margin + offset, out);
}

void Objects::write(const Memory& memory, uint64_t offset, std::span<const char> bytes) const {
  require(memory.shared != nullptr
              ? more().clEnqueueSVMMemcpy(session_.queue, CL_TRUE, memory.shared + offset,
                                          bytes.data(), bytes.size(), 0, nullptr, nullptr)
              : api().clEnqueueWriteBuffer(session_.queue, memory.buffer, CL_TRUE, offset,
                                           bytes.size(), bytes.data(), 0, nullptr, nullptr),
          "restoring its memory");
}

void Objects::read(const Memory& memory, uint64_t offset, std::span<char> out) const {
  require(memory.shared != nullptr
              ? more().clEnqueueSVMMemcpy(session_.queue, CL_TRUE, out.data(),
                                          memory.shared + offset, out.size(), 0, nullptr, nullptr)
              : api().clEnqueueReadBuffer(session_.queue, memory.buffer, CL_TRUE, offset,
                                          out.size(), out.data(), 0, nullptr, nullptr),
          "reading the results");
}

uint64_t Objects::take_stray_write() const {
  uint64_t first = 0;
  std::string bytes(kMarginBytes, '\0');
  for (size_t index = 0; index < memories_.size(); ++index) {
    const Memory& memory = memories_[index];
    if (memory.margin == 0) {
      continue;
    }
    for (const uint64_t offset : {uint64_t{0}, memory.margin + start_.regions[index].bytes()}) {
      read(memory, offset, bytes);
      if (!capture::is_zero(bytes)) {
        const uint64_t address = capture_.address_of(index) - memory.margin + offset;
        first = first != 0 ? first : address + first_written(bytes);
        std::ranges::fill(bytes, 0);
        write(memory, offset, bytes);
      }
    }
  }
  return first;
}

cl_mem Objects::object_for(const Argument& argument) {
  const Region& region = start_.regions[argument.region];
  Memory& memory = memories_[argument.region];
  cl_mem buffer = memory.buffer;
  if (const cl_buffer_region part{memory.margin + argument.offset, argument.bytes};
      part.origin != 0 || part.size != region.bytes()) {
    buffer = make("making a sub-buffer", more().clCreateSubBuffer, buffer, cl_mem_flags{0},
                  cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &part);
  }
  if (argument.form == Argument::Form::kBuffer || memory.image != nullptr) {
    return argument.form == Argument::Form::kBuffer ? buffer : memory.image;
  }
  const capture::Image& image = argument.image;
  const bool has_own_pixels = region.kind == Region::Kind::kImage;
  const cl_image_format format{static_cast<cl_channel_order>(image.channel_order),
                               static_cast<cl_channel_type>(image.channel_type)};
  cl_image_desc shape{static_cast<cl_mem_object_type>(image.type),
                      image.width,
                      image.height,
                      image.depth,
                      image.array_size,
                      image.row_pitch};
  shape.buffer = has_own_pixels ? nullptr : buffer;  // NOLINT(*-union-access)
  cl_mem made = make("making an image", more().clCreateImage, session_.context,
                     cl_mem_flags{CL_MEM_READ_WRITE}, &format, &shape, nullptr);
  if (has_own_pixels) {
    memory.image = made;
    memory.extents = image.extents();
  }
  return made;
}

cl_int Objects::set_argument(cl_kernel kernel, cl_uint index) {
  const Argument& argument = start_.arguments[index];
  const auto set_handle = [=](const void* handle) {
    return api().clSetKernelArg(kernel, index, sizeof handle, static_cast<const void*>(&handle));
  };
  std::string value = argument.value;
  translation_.to_replay(value);
  switch (argument.form) {
    case Argument::Form::kValue:
      return api().clSetKernelArg(kernel, index, value.size(), value.data());
    case Argument::Form::kPointer: {
      const void* pointer = nullptr;
      std::memcpy(static_cast<void*>(&pointer), value.data(), sizeof pointer);
      return more().clSetKernelArgSVMPointer(kernel, index, pointer);
    }
    case Argument::Form::kLocal:
      return api().clSetKernelArg(kernel, index, argument.bytes, nullptr);
    case Argument::Form::kSampler:
      return set_handle(make("making a sampler", more().clCreateSampler, session_.context,
                             static_cast<cl_bool>(argument.sampler[0]),
                             static_cast<cl_addressing_mode>(argument.sampler[1]),
                             static_cast<cl_filter_mode>(argument.sampler[2])));
    default:
      return set_handle(object_for(argument));
  }
}

void Objects::set_arguments(cl_kernel kernel) {
  if (const auto count = answer<cl_uint>(api().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
      count != start_.arguments.size()) {
    throw ReplayError(
        fmt::format("the edited kernel has {} parameters, but the captured launch has {}", count,
                    start_.arguments.size()));
  }
  for (cl_uint index = 0; index < start_.arguments.size(); ++index) {
    require(set_argument(kernel, index),
            fmt::format("giving the kernel the captured argument {}", index));
  }
  std::vector<void*> shared;
  for (const Memory& memory : memories_) {
    if (memory.shared != nullptr) {
      shared.push_back(memory.shared);
    }
  }
  // A driver that needs no such list may refuse it.
  if (!shared.empty()) {
    more().clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, shared.size() * sizeof(void*),
                               static_cast<const void*>(shared.data()));
  }
}

void Objects::copy_to_images() const {
  for (const Memory& memory : memories_) {
    if (memory.image != nullptr) {
      require(more().clEnqueueCopyBufferToImage(session_.queue, memory.buffer, memory.image, 0,
                                                kOrigin.data(), memory.extents.data(), 0, nullptr,
                                                nullptr),
              "restoring an image");
    }
  }
}

void Objects::copy_from_images() const {
  for (const Memory& memory : memories_) {
    if (memory.image != nullptr) {
      require(more().clEnqueueCopyImageToBuffer(session_.queue, memory.image, memory.buffer,
                                                kOrigin.data(), memory.extents.data(), 0, 0,
                                                nullptr, nullptr),
              "reading an image");
    }
  }
}

}  // namespace kerntap::replay::opencl
