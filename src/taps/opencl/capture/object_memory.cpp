#include "taps/opencl/capture/object_memory.hpp"

#include <array>

#include "taps/opencl/error_name.hpp"

namespace kerntap::opencl {

void require_success(const char* function, cl_int status) {
  if (status != CL_SUCCESS) {
    throw probes::Refused(std::string(function) + " gave " + error_name(status));
  }
}

ObjectMemory::ObjectMemory(const Dispatch& next, cl_context context, cl_device_id device,
                           std::vector<Source> sources)
    : next_(next),
      context_(context),
      sources_(std::move(sources)),
      copy_unified_(reinterpret_cast<CopyFunction>(next.clGetExtensionFunctionAddressForPlatform(
          query<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM),
          "clEnqueueMemcpyINTEL"))),
      queue_(nullptr, next.clReleaseCommandQueue) {
  cl_int status = CL_SUCCESS;
  queue_.reset(next_.clCreateCommandQueue(context, device, 0, &status));
  require_success("clCreateCommandQueue", status);
}

void ObjectMemory::refresh(const std::vector<capture::Region>& regions) {
  copies_.clear();
  for (size_t index = 0; index < sources_.size(); ++index) {
    const auto& [object, offset, image] = sources_[index];
    const bool is_image = regions[index].kind == capture::Region::Kind::kImage;
    Buffer& copy = copies_.emplace_back(nullptr, next_.clReleaseMemObject);
    if (!is_image && (query<cl_mem_flags>(next_.clGetMemObjectInfo, object, CL_MEM_FLAGS) &
                      (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) == 0) {
      continue;
    }
    const size_t bytes = regions[index].bytes();
    cl_int status = CL_SUCCESS;
    copy.reset(next_.clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status));
    require_success("clCreateBuffer", status);
    if (is_image) {
      const std::array<size_t, 3> origin{};
      require_success(
          "clEnqueueCopyImageToBuffer",
          next_.clEnqueueCopyImageToBuffer(queue_.get(), object, copy.get(), origin.data(),
                                           image.extents().data(), 0, 0, nullptr, nullptr));
    } else {
      require_success("clEnqueueCopyBuffer",
                      next_.clEnqueueCopyBuffer(queue_.get(), object, copy.get(), offset, 0, bytes,
                                                0, nullptr, nullptr));
    }
  }
  require_success("clFinish", next_.clFinish(queue_.get()));
}

void ObjectMemory::read(size_t index, const capture::Region& region, uint64_t offset,
                        std::span<char> out) {
  if (index < sources_.size()) {
    cl_mem copy = copies_[index].get();
    const Source& source = sources_[index];
    require_success(
        "clEnqueueReadBuffer",
        next_.clEnqueueReadBuffer(queue_.get(), copy != nullptr ? copy : source.object, CL_TRUE,
                                  (copy != nullptr ? 0 : source.offset) + offset, out.size(),
                                  out.data(), 0, nullptr, nullptr));
    return;
  }
  const auto copy_with = [&](CopyFunction copy) {
    return copy == nullptr ? CL_INVALID_OPERATION
                           : copy(queue_.get(), CL_TRUE, out.data(),
                                  reinterpret_cast<const void*>(region.address + offset),
                                  out.size(), 0, nullptr, nullptr);
  };
  // Intel's function takes both kinds of pointer, where a driver has it.
  if (copy_with(copy_unified_) != CL_SUCCESS) {
    require_success("clEnqueueSVMMemcpy", copy_with(next_.clEnqueueSVMMemcpy));
  }
}

}  // namespace kerntap::opencl
