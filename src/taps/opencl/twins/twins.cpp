#include "taps/opencl/twins/twins.hpp"

#include <algorithm>
#include <span>

#include "probes/dumps/dumps.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/opencl/code/binary_cache.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/error_name.hpp"
#include "taps/opencl/twins/dump_include.hpp"

namespace kerntap::opencl {
namespace {

constexpr cl_uint kExtraArguments = 3;

/// The compiler's first error, or else the status.
std::string failure_text(const Dispatch& next, cl_program program, cl_int status) {
  for (cl_device_id device :
       query_array<cl_device_id>(next.clGetProgramInfo, program, CL_PROGRAM_DEVICES)) {
    const std::string log =
        query_text(next.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    if (const size_t error = log.find("error"); error != std::string::npos) {
      const size_t start = log.rfind('\n', error) + 1;
      return log.substr(start, log.find('\n', error) - start);
    }
  }
  return error_name(status);
}

void make_from_source(TwinProgram& twin, cl_program original, const std::string& source) {
  const char* text = source.c_str();
  auto* context = query<cl_context>(twin.next.clGetProgramInfo, original, CL_PROGRAM_CONTEXT);
  twin.handle = twin.next.clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
}

void build(TwinProgram& twin, const Compilation& given, const char* options) {
  const Dispatch& next = twin.next;
  const cl_int status = given.only_compiles
                            ? next.clCompileProgram(twin.handle, given.device_count, given.devices,
                                                    options, given.header_count, given.headers,
                                                    given.header_names, nullptr, nullptr)
                            : next.clBuildProgram(twin.handle, given.device_count, given.devices,
                                                  options, nullptr, nullptr);
  twin.failure = status != CL_SUCCESS ? failure_text(next, twin.handle, status) : "";
}

std::vector<std::string> binaries_of(const Dispatch& next, cl_program program) {
  std::vector<std::string> binaries;
  for (const size_t size :
       query_array<size_t>(next.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES)) {
    binaries.emplace_back(size, '\0');
  }
  std::vector<char*> starts(binaries.size());
  std::ranges::transform(binaries, starts.begin(),
                         [](std::string& binary) { return binary.data(); });
  const cl_int status =
      next.clGetProgramInfo(program, CL_PROGRAM_BINARIES, starts.size() * sizeof(char*),
                            static_cast<void*>(starts.data()), nullptr);
  return status == CL_SUCCESS ? binaries : std::vector<std::string>();
}

cl_int get_build_info(const Dispatch& next, cl_program program, cl_device_id device,
                      cl_program_build_info name, size_t size, void* value, size_t* size_out) {
  const auto twin = name == CL_PROGRAM_BUILD_OPTIONS ? twin_programs().find(program) : nullptr;
  if (size_t ignored = 0;
      !twin || !twin->given_options ||
      next.clGetProgramBuildInfo(program, device, name, 0, nullptr, &ignored) != CL_SUCCESS) {
    return next.clGetProgramBuildInfo(program, device, name, size, value, size_out);
  }
  return answer(std::span(twin->given_options->c_str(), twin->given_options->size() + 1), size,
                value, size_out);
}

cl_int retain_program(const Dispatch& next, cl_program program) {
  twin_programs().retain(program);
  return next.clRetainProgram(program);
}

cl_int release_program(const Dispatch& next, cl_program program) {
  twin_programs().release(program);
  return next.clReleaseProgram(program);
}

cl_int retain_kernel(const Dispatch& next, cl_kernel kernel) {
  twin_kernels().retain(kernel);
  return next.clRetainKernel(kernel);
}

cl_int release_kernel(const Dispatch& next, cl_kernel kernel) {
  twin_kernels().release(kernel);
  return next.clReleaseKernel(kernel);
}

cl_int set_execution_info(const Target& target, cl_kernel kernel, cl_kernel_exec_info name,
                          size_t size, const void* value) {
  if (const auto twin = twin_kernels().find(kernel)) {
    target.call(twin->handle, name, size, value);
  }
  return target.call(kernel, name, size, value);
}

}  // namespace

CountedMap<TwinProgram>& twin_programs() {
  return taps::immortal<CountedMap<TwinProgram>>();
}

CountedMap<TwinKernel>& twin_kernels() {
  return taps::immortal<CountedMap<TwinKernel>>();
}

void note_missing_dumps(const std::string& cause) {
  probes::note_missing_dumps(KERNTAP_BACKEND_OPENCL, cause);
}

std::optional<std::string> build_twin(const Dispatch& next, const Compilation& given) {
  if (const auto twin = twin_programs().find(given.program); twin && twin->from_binary) {
    build(*twin, given, given.options);
    return std::nullopt;
  }
  const std::string options = given.options != nullptr ? given.options : "";
  std::vector<std::string> sources = {
      query_text(next.clGetProgramInfo, given.program, CL_PROGRAM_SOURCE)};
  for (cl_program header :
       std::span(given.headers, given.headers != nullptr ? given.header_count : 0)) {
    sources.push_back(query_text(next.clGetProgramInfo, header, CL_PROGRAM_SOURCE));
  }
  const DumpInclude include = find_dump_include(sources, options);
  if (include == DumpInclude::kNone) {
    return std::nullopt;
  }
  const auto twin = std::make_shared<TwinProgram>(next);
  make_from_source(*twin, given.program, sources.front());
  build(*twin, given, (options + dump_include_option() + " -DKERNTAP_DUMP_TWIN").c_str());
  twin->given_options = include == DumpInclude::kMissing ? std::optional(options) : std::nullopt;
  twin_programs().assign(
      given.program, twin,
      query<cl_uint>(next.clGetProgramInfo, given.program, CL_PROGRAM_REFERENCE_COUNT));
  if (include == DumpInclude::kOwn) {
    return std::nullopt;
  }
  // Untraced, the program would have had no header. So a binary that the host caches must not print
  // its dumps.
  return options + dump_include_option() + " -DKERNTAP_DISABLE";
}

void save_twin_binaries(cl_program program, std::span<const std::string_view> binaries) {
  const auto twin = twin_programs().find(program);
  if (!twin || !twin->failure.empty()) {
    return;
  }
  const std::vector<std::string> twins = binaries_of(twin->next, twin->handle);
  for (size_t index = 0; index < std::min(binaries.size(), twins.size()); ++index) {
    if (!binaries[index].empty()) {
      save_for_binary(binaries[index], CacheEntry::kTwinBinary, twins[index]);
    }
  }
}

void load_twin_binaries(const Dispatch& next, cl_program program, cl_context context,
                        const cl_device_id* devices, std::span<const std::string_view> binaries) {
  std::vector<std::string> twins(binaries.size());
  std::vector<size_t> sizes;
  std::vector<const unsigned char*> starts;
  for (size_t index = 0; index < twins.size(); ++index) {
    twins[index] = load_for_binary(binaries[index], CacheEntry::kTwinBinary);
    if (twins[index].empty()) {
      return;
    }
    sizes.push_back(twins[index].size());
    starts.push_back(reinterpret_cast<const unsigned char*>(twins[index].data()));
  }
  const auto twin = std::make_shared<TwinProgram>(next);
  twin->from_binary = true;
  twin->handle =
      next.clCreateProgramWithBinary(context, static_cast<cl_uint>(twins.size()), devices,
                                     sizes.data(), starts.data(), nullptr, nullptr);
  if (twin->handle != nullptr) {
    twin_programs().assign(program, twin);
  }
}

bool would_build(const Dispatch& next, const Compilation& given, const std::string& options) {
  const std::string source = query_text(next.clGetProgramInfo, given.program, CL_PROGRAM_SOURCE);
  if (source.empty()) {
    return true;
  }
  TwinProgram trial(next);
  make_from_source(trial, given.program, source);
  build(trial, given, options.c_str());
  return trial.failure.empty();
}

std::shared_ptr<TwinProgram> link_twin(const Dispatch& next, cl_context context,
                                       const Compilation& given, std::vector<cl_program> inputs) {
  std::shared_ptr<TwinProgram> linked;
  for (cl_program& input : inputs) {
    if (const auto twin = twin_programs().find(input)) {
      linked = linked ? linked : std::make_shared<TwinProgram>(next);
      linked->failure = linked->failure.empty() ? twin->failure : linked->failure;
      input = twin->handle;
    }
  }
  if (linked && linked->failure.empty()) {
    cl_int status = CL_SUCCESS;
    linked->handle = next.clLinkProgram(context, given.device_count, given.devices, given.options,
                                        static_cast<cl_uint>(inputs.size()), inputs.data(), nullptr,
                                        nullptr, &status);
    linked->failure = status != CL_SUCCESS ? "clLinkProgram gave " + error_name(status) : "";
  }
  return linked;
}

void add_twin_kernel(const Dispatch& next, cl_kernel kernel, cl_kernel original) {
  const auto count = query<cl_uint>(next.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  cl_kernel handle = nullptr;
  if (original != nullptr) {
    const auto source = twin_kernels().find(original);
    handle = source ? next.clCloneKernel(source->handle, nullptr) : nullptr;
  } else if (const auto program = twin_programs().find(
                 query<cl_program>(next.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM))) {
    if (!program->failure.empty()) {
      note_missing_dumps(
          "with them it does not build, as when a function lacks KERNTAP_DUMP_ARG: " +
          program->failure);
      return;
    }
    const std::string name = query_text(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    handle = next.clCreateKernel(program->handle, name.c_str(), nullptr);
  }
  if (handle != nullptr) {
    const auto twin = std::make_shared<TwinKernel>(next, handle);
    const auto twins_count = query<cl_uint>(next.clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS);
    twin->first_extra = twins_count != count ? std::optional(count) : std::nullopt;
    if (twins_count == count || twins_count == count + kExtraArguments) {
      probes::turn_on_argument_dumps();
      twin_kernels().assign(kernel, twin);
    }
  }
}

void add_twin_handlers(Handlers& handlers) {
  Dispatch& table = handlers.table;
  table.clGetProgramBuildInfo = kEntry<get_build_info>;
  table.clRetainProgram = kEntry<retain_program>;
  table.clReleaseProgram = kEntry<release_program>;
  table.clRetainKernel = kEntry<retain_kernel>;
  table.clReleaseKernel = kEntry<release_kernel>;
  add_core<&Dispatch::clSetKernelExecInfo, set_execution_info>(table);
  handlers.add({{"clSetKernelExecInfoARM", kTyped<set_execution_info>}});
}

}  // namespace kerntap::opencl
