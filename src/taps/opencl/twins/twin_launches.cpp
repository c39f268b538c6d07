#include "taps/opencl/twins/twin_launches.hpp"

#include "taps/common/survive.hpp"
#include "taps/opencl/error_name.hpp"

namespace kerntap::opencl {
namespace {

cl_int set_extra_arguments(const TwinKernel& twin, const DumpBuffer& buffer, cl_ulong launch) {
  if (!twin.first_extra) {
    return CL_SUCCESS;
  }
  cl_int status = CL_SUCCESS;
  cl_uint index = *twin.first_extra;
  const auto set = [&](const void* value) {
    static_assert(sizeof(void*) == sizeof launch);
    status = status == CL_SUCCESS
                 ? twin.next.clSetKernelArg(twin.handle, index++, sizeof launch, value)
                 : status;
  };
  set(static_cast<const void*>(&buffer.control));
  set(static_cast<const void*>(&buffer.records));
  set(&launch);
  return status;
}

cl_int launch_twin(TwinKernel& twin, const DumpBuffer& buffer, uint64_t launch,
                   const ForwardKernel& forward) {
  const std::scoped_lock lock(twin.launching);
  cl_int status = set_extra_arguments(twin, buffer, launch);
  status = status == CL_SUCCESS ? forward(twin.handle) : status;
  // Some versions of PoCL replay a command buffer with its kernels' current arguments.
  if (twin.is_in_command_buffer) {
    set_extra_arguments(twin, {}, 0);
  }
  return status;
}

}  // namespace

cl_int enqueue_probed_kernel(Enqueue& enqueue, cl_kernel kernel, probes::Launch launch,
                             const ForwardKernel& forward) {
  const auto between_probes = [&](const auto& call) {
    return call_between_probes(enqueue, {&launch, 1}, std::cref(call));
  };
  const auto own_kernel = [&](const DumpBuffer& /*unused*/) { return forward(kernel); };
  const std::shared_ptr<TwinKernel> twin = twin_kernels().find(kernel);
  if (!twin) {
    return between_probes(own_kernel);
  }
  launch.takes_dump_buffer = twin->first_extra.has_value();
  bool lacks_buffer = false;  // The probe has then noted why.
  const cl_int twins_status = between_probes([&](const DumpBuffer& buffer) {
    lacks_buffer = launch.takes_dump_buffer && launch.id != 0 && buffer.control == nullptr;
    return lacks_buffer ? CL_OUT_OF_RESOURCES : launch_twin(*twin, buffer, launch.id, forward);
  });
  if (twins_status == CL_SUCCESS) {
    return CL_SUCCESS;
  }
  // The twin failed, perhaps because its dump buffer left the device without enough memory. So the
  // buffer is released before the program's own kernel is tried.
  probes::collect();
  launch.takes_dump_buffer = false;
  const cl_int status = between_probes(own_kernel);
  if (status == CL_SUCCESS && !lacks_buffer) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [twins_status] {
      note_missing_dumps("with them its launch gives " + error_name(twins_status));
    });
  }
  return status;
}

cl_int record_twin(TwinKernel& twin, const ForwardKernel& forward) {
  const std::scoped_lock lock(twin.launching);
  twin.is_in_command_buffer = true;
  const cl_int status = set_extra_arguments(twin, {}, 0);
  return status == CL_SUCCESS ? forward(twin.handle) : status;
}

}  // namespace kerntap::opencl
