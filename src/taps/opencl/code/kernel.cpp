#include "taps/opencl/code/kernel.hpp"

#include <array>
#include <span>
#include <string>
#include <vector>

#include "taps/common/survive.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/registry.hpp"
#include "taps/opencl/twins/twins.hpp"

namespace kerntap::opencl {
namespace {

Registry<Kernel>& known_kernels() {
  return taps::immortal<Registry<Kernel>>();
}

void remember(const Dispatch& next, cl_kernel handle, cl_kernel original = nullptr) {
  if (handle == nullptr) {
    return;
  }
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    const auto count = query<cl_uint>(next.clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS);
    const CodeByDevice code =
        code_of(query<cl_program>(next.clGetKernelInfo, handle, CL_KERNEL_PROGRAM));
    Kernel& kernel = known_kernels().assign(
        handle, [&](Kernel& known) { known.reset(next, handle, count, code); });
    if (Kernel* source = Kernel::of(original)) {
      kernel.copy_arguments_from(*source);
    }
    add_twin_kernel(next, handle, original);
  });
}

cl_kernel create_kernel(const Dispatch& next, cl_program program, const char* name, cl_int* error) {
  cl_kernel handle = next.clCreateKernel(program, name, error);
  remember(next, handle);
  return handle;
}

cl_int create_kernels(const Dispatch& next, cl_program program, cl_uint room, cl_kernel* handles,
                      cl_uint* count_out) {
  cl_uint own_count = 0;
  cl_uint* count = count_out != nullptr || handles == nullptr ? count_out : &own_count;
  const cl_int status = next.clCreateKernelsInProgram(program, room, handles, count);
  if (status == CL_SUCCESS && handles != nullptr) {
    for (cl_kernel handle : std::span(handles, std::min(room, *count))) {
      remember(next, handle);
    }
  }
  return status;
}

cl_kernel clone_kernel(const Dispatch& next, cl_kernel original, cl_int* error) {
  cl_kernel handle = next.clCloneKernel(original, error);
  remember(next, handle, original);
  return handle;
}

void keep_argument(cl_kernel handle, cl_uint index, kerntap_arg_form form, size_t size,
                   const void* bytes) {
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    if (Kernel* kernel = Kernel::of(handle)) {
      kernel->set_argument(index, form, size, bytes);
    }
  });
}

cl_int set_argument(const Dispatch& next, cl_kernel handle, cl_uint index, size_t size,
                    const void* value) {
  const cl_int status = next.clSetKernelArg(handle, index, size, value);
  if (status == CL_SUCCESS) {
    keep_argument(handle, index, value != nullptr ? KERNTAP_ARG_VALUE : KERNTAP_ARG_LOCAL, size,
                  value);
    if (const auto twin = twin_kernels().find(handle)) {
      next.clSetKernelArg(twin->handle, index, size, value);
    }
  }
  return status;
}

cl_int set_pointer_argument(const Target& target, cl_kernel handle, cl_uint index,
                            const void* pointer) {
  const cl_int status = target.call(handle, index, pointer);
  if (status == CL_SUCCESS) {
    keep_argument(handle, index, KERNTAP_ARG_POINTER, sizeof pointer,
                  static_cast<const void*>(&pointer));
    if (const auto twin = twin_kernels().find(handle)) {
      target.call(twin->handle, index, pointer);
    }
  }
  return status;
}

/// Handles an unknown function that changes a kernel. The tap cannot repeat the change, so it stops
/// using the kernel's twin.
uintptr_t set_unknown(const ExtensionCall& call) {
  auto* handle = call.argument<cl_kernel>(0);
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    Kernel* kernel = Kernel::of(handle);
    if (kernel != nullptr && std::string_view(call.target.name).starts_with("clSetKernelArg")) {
      kernel->mark_arguments_unreadable();
    }
    if (twin_kernels().erase(handle)) {
      note_missing_dumps(std::string("kerntap does not know ") + call.target.name);
    }
  });
  return call.forward();
}

/// What the driver says counts most, but it gives a typedef's name in place of its type.
Parameter best_of(const Parameter& drivers, const Parameter& sources) {
  const bool resolves_typedef =
      drivers.name == sources.name && !sources.type.empty() && !is_built_in(drivers.type);
  return drivers.type.empty() || resolves_typedef ? sources : drivers;
}

}  // namespace

Kernel* Kernel::of(cl_kernel handle) {
  return known_kernels().find(handle);
}

void Kernel::reset(const Dispatch& next, cl_kernel handle, size_t argument_count,
                   CodeByDevice code) {
  next_ = &next;
  handle_ = handle;
  name_and_count_ = {query_text(next.clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME),
                     argument_count};
  code_ = std::move(code);
  arguments_ = Arguments(argument_count);
  id_ = 0;
}

void Kernel::copy_arguments_from(Kernel& original) {
  const std::scoped_lock lock(original.mutex_);
  arguments_ = Arguments(original.arguments_);
}

void Kernel::mark_arguments_unreadable() {
  const std::scoped_lock lock(mutex_);
  arguments_.mark_unreadable();
}

/// The parameters as the source declares them, or none if that is not known.
std::span<const Parameter> Kernel::declared_parameters(cl_device_id device) const {
  const Code* code = code_.find(device);
  if (code == nullptr || !code->signatures) {
    return {};
  }
  const auto found = code->signatures->find(name_and_count_);
  return found != code->signatures->end() ? found->second : std::span<const Parameter>();
}

/// Whether a pointer is known not to be one to local memory.
bool Kernel::is_buffer(size_t index) const {
  const auto space = next_->clGetKernelArgInfo == nullptr
                         ? 0
                         : query<cl_kernel_arg_address_qualifier>(
                               next_->clGetKernelArgInfo, handle_, static_cast<cl_uint>(index),
                               CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  if (space != 0) {
    return space != CL_KERNEL_ARG_ADDRESS_LOCAL;
  }
  const std::span<const Parameter> declared = declared_parameters(nullptr);
  return index < declared.size() && declared[index].space == AddressSpace::kOther;
}

void Kernel::set_argument(size_t index, kerntap_arg_form form, size_t size, const void* bytes) {
  // A null value of a pointer's size is either a null buffer or that much local memory.
  static constexpr const void* kNull = nullptr;
  if (form == KERNTAP_ARG_LOCAL && size == sizeof(cl_mem) && is_buffer(index)) {
    form = KERNTAP_ARG_POINTER;
    bytes = static_cast<const void*>(&kNull);
  }
  const std::scoped_lock lock(mutex_);
  if (form == KERNTAP_ARG_LOCAL && index < arguments_.all().size() &&
      arguments_.all()[index].size != size) {
    local_memory_bytes_.reset();
  }
  arguments_.set(index, {.form = form, .size = size, .bytes = bytes});
}

Kernel::State Kernel::state_on(cl_device_id device) {
  const std::scoped_lock lock(mutex_);
  prepare_for(device);
  return {.id = id_,
          .local_memory_bytes = local_memory_bytes_,
          .arguments = arguments_,
          .candidate = candidate_};
}

probes::Candidate* Kernel::write_launch(Enqueue& enqueue, taps::FactList& facts) {
  const std::scoped_lock lock(mutex_);
  prepare_for(enqueue.queue() != nullptr ? enqueue.queue()->device_handle : nullptr);
  if (local_memory_bytes_) {
    facts.add(KERNTAP_FACT_GROUP_MEMORY_BYTES, *local_memory_bytes_);
  }
  enqueue.write(id_, facts, arguments_.for_launch(facts));
  return candidate_;
}

void Kernel::prepare_for(cl_device_id device) {
  if (id_ == 0 || device != device_) {
    define_for(device);
  }
  if (cl_ulong bytes = 0;
      !local_memory_bytes_ &&
      next_->clGetKernelWorkGroupInfo(handle_, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes,
                                      &bytes, nullptr) == CL_SUCCESS) {
    local_memory_bytes_ = bytes;
  }
}

void Kernel::define_for(cl_device_id device) {
  taps::FactList facts;
  const auto add = [&](kerntap_fact_key key, cl_kernel_work_group_info name, size_t count = 1) {
    std::array<uint64_t, 3> values{};
    if (next_->clGetKernelWorkGroupInfo(handle_, device, name, count * sizeof values[0],
                                        values.data(), nullptr) == CL_SUCCESS) {
      facts.add_extents(key, std::span(values).first(count));
    }
  };
  add(KERNTAP_FACT_MAX_GROUP_SIZE, CL_KERNEL_WORK_GROUP_SIZE);
  add(KERNTAP_FACT_REQUIRED_GROUP_X, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 3);
  add(KERNTAP_FACT_PREFERRED_MULTIPLE, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
  add(KERNTAP_FACT_PRIVATE_BYTES, CL_KERNEL_PRIVATE_MEM_SIZE);
  if (const Code* code = code_.find(device)) {
    facts.add(KERNTAP_FACT_CODE, code->hash);
    facts.add(KERNTAP_FACT_BUILD_NS, static_cast<uint64_t>(code->build_ns));
  }

  const std::span<const Parameter> declared = declared_parameters(device);
  std::vector<Parameter> known(arguments_.all().size());
  std::vector<kerntap_parameter> parameters;
  for (cl_uint index = 0; index < known.size(); ++index) {
    known[index] = best_of(
        {.name = query_text(next_->clGetKernelArgInfo, handle_, index, CL_KERNEL_ARG_NAME),
         .type = query_text(next_->clGetKernelArgInfo, handle_, index, CL_KERNEL_ARG_TYPE_NAME)},
        index < declared.size() ? declared[index] : Parameter());
    parameters.push_back({.name = known[index].name.c_str(), .type = known[index].type.c_str()});
  }

  const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_OPENCL,
                              .kind = KERNTAP_KIND_KERNEL,
                              .symbol = name_and_count_.first.c_str(),
                              .facts = facts.data(),
                              .fact_count = facts.size(),
                              .parameters = parameters.data(),
                              .parameter_count = parameters.size()};
  id_ = kerntap_recorder_kernel(&kernel);
  candidate_ = probes::Candidate::of(KERNTAP_BACKEND_OPENCL, id_, name_and_count_.first);
  device_ = device;
  local_memory_bytes_.reset();
}

void add_kernel_handlers(Handlers& handlers) {
  Dispatch& table = handlers.table;
  table.clCreateKernel = kEntry<create_kernel>;
  table.clCreateKernelsInProgram = kEntry<create_kernels>;
  table.clCloneKernel = kEntry<clone_kernel>;
  table.clSetKernelArg = kEntry<set_argument>;
  add_core<&Dispatch::clSetKernelArgSVMPointer, set_pointer_argument>(table);
  handlers.add({{"clSetKernelArgSVMPointerARM", kTyped<set_pointer_argument>},
                {"clSetKernelArgMemPointerINTEL", kTyped<set_pointer_argument>},
                // Its argument is a 64-bit integer, which is passed as a pointer is.
                {"clSetKernelArgDevicePointerEXT", kTyped<set_pointer_argument>},
                names_from("clSetKernel", set_unknown)});
}

}  // namespace kerntap::opencl
