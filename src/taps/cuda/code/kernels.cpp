#include "taps/cuda/code/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "probes/capture/chooser.hpp"
#include "probes/dumps/dumps.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/common/looked_up.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/api.hpp"
#include "taps/cuda/capture/cubins.hpp"
#include "taps/cuda/code/loaded_code.hpp"
#include "taps/cuda/host_calls.hpp"
#include "taps/cuda/streams/unseen.hpp"

namespace kerntap::cuda {
namespace {

struct Kernel {
  uint32_t id = 0;
  std::string symbol;
  bool has_resources = false;
  std::optional<std::vector<ParameterSlot>> parameters;  ///< Drivers before CUDA 12.4 do not tell.
};

/// It has a copy of what a launch needs of its Kernel, which saves the launch a miss in the caches.
struct KnownHandle {
  uint64_t generation = 0;
  const std::string* symbol = nullptr;
  std::span<const ParameterSlot> parameters;
  probes::Candidate* candidate = nullptr;
  uint32_t id = 0;
  bool has_resources = false;
  bool has_parameters = false;
  bool dumps = false;  ///< Whether its module includes dump.cuh.
};

/// Rises whenever a handle may have changed its meaning.
std::atomic<uint64_t> handle_generation = 1;

struct Kernels {
  taps::HandleMap<KnownHandle> by_handle;
  std::mutex mutex;
  std::map<std::pair<uint32_t, std::string>, Kernel> distinct;  ///< Entries are never removed.
};

/// Asks the driver about a handle, through the functions for its type.
class Inquiry {
 public:
  Inquiry(const void* handle, uint32_t ordinal)
      : handle_(handle), device_(static_cast<CUdevice>(ordinal)) {
    is_function_ = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS).has_value();
  }

  [[nodiscard]] std::optional<uint64_t> attribute(CUfunction_attribute which) const {
    int value = 0;
    const CUresult status = is_function_
                                ? driver().function_attribute(&value, which, handle_)
                                : driver().kernel_attribute(&value, which, handle_, device_);
    return status == CUDA_SUCCESS ? std::optional(static_cast<uint64_t>(value)) : std::nullopt;
  }

  /// Asks how many blocks of one warp fit on a multiprocessor. Only that reveals limits that no
  /// attribute gives, such as the one on named barriers. A small shared-memory carve-out would
  /// lower the answer, and the program can raise the carve-out at any time.
  [[nodiscard]] std::optional<uint64_t> warp_blocks() const {
    const void* function = handle_;
    int blocks = 0;
    const bool known =
        attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT).value_or(100) >= 100 &&
        (is_function_ || driver().kernel_function(&function, handle_) == CUDA_SUCCESS) &&
        driver().active_blocks(&blocks, function, 32, 0) == CUDA_SUCCESS && blocks > 0;
    return known ? std::optional(static_cast<uint64_t>(blocks)) : std::nullopt;
  }

  [[nodiscard]] std::string symbol() const {
    const char* name = nullptr;
    (is_function_ ? driver().function_name : driver().kernel_name)(&name, handle_);
    return name != nullptr ? name : looked_up_name(handle_);
  }

  [[nodiscard]] std::optional<std::vector<ParameterSlot>> parameters() const {
    const auto& parameter = is_function_ ? driver().function_parameter : driver().kernel_parameter;
    std::vector<ParameterSlot> slots;
    while (true) {
      ParameterSlot slot;
      const CUresult status = parameter(handle_, slots.size(), &slot.offset, &slot.size);
      if (status != CUDA_SUCCESS) {
        // An index past the last parameter is an invalid value.
        return status == CUDA_ERROR_INVALID_VALUE ? std::optional(std::move(slots)) : std::nullopt;
      }
      slots.push_back(slot);
    }
  }

 private:
  const void* handle_;
  CUdevice device_;
  bool is_function_ = true;
};

void add_code_facts(const Code& code, taps::FactList& facts) {
  if (code.hash != 0) {
    facts.add(KERNTAP_FACT_CODE, code.hash);
  }
  if (code.build_ns != 0) {
    facts.add(KERNTAP_FACT_BUILD_NS, static_cast<uint64_t>(code.build_ns));
  }
}

/// Names the parameters, provided that the driver's account of them agrees with Triton's.
void add_triton_names(const TritonSignature& triton, const std::string& symbol,
                      std::vector<kerntap_parameter>& parameters) {
  const auto fits = [](const TritonParameter& named, const kerntap_parameter& real) {
    return named.size == 0 || named.size == real.size;
  };
  if (triton.kernel == symbol && std::ranges::equal(triton.parameters, parameters, fits)) {
    for (size_t index = 0; index < parameters.size(); ++index) {
      parameters[index].name = triton.parameters[index].name.c_str();
      parameters[index].type = triton.parameters[index].type.c_str();
    }
  }
}

Kernel inquire(const void* handle, uint32_t ordinal) {
  Kernel kernel;
  taps::FactList facts;
  std::vector<kerntap_parameter> parameters;
  const Code code = code_of(handle);
  if (handle != nullptr) {
    const Inquiry inquiry(handle, ordinal);
    kernel.symbol = inquiry.symbol();
    for (const auto& [key, attribute] :
         {std::pair(KERNTAP_FACT_REGISTERS, CU_FUNC_ATTRIBUTE_NUM_REGS),
          std::pair(KERNTAP_FACT_STATIC_SHARED_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
          std::pair(KERNTAP_FACT_PRIVATE_BYTES, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)}) {
      if (const auto value = inquiry.attribute(attribute)) {
        facts.add(key, *value);
        kernel.has_resources = true;
      }
    }
    add_code_facts(code, facts);
    if (kernel.has_resources) {
      kernel.parameters = inquiry.parameters();
      if (const auto blocks = inquiry.warp_blocks()) {
        facts.add(KERNTAP_FACT_WARP_BLOCKS, *blocks);
      }
    }
  }
  for (const ParameterSlot& slot : kernel.parameters.value_or(std::vector<ParameterSlot>())) {
    parameters.push_back({.size = slot.size});
  }
  if (code.triton) {
    add_triton_names(*code.triton, kernel.symbol, parameters);
  }
  const kerntap_kernel record{
      .backend = KERNTAP_BACKEND_CUDA,
      .kind = KERNTAP_KIND_KERNEL,
      .symbol = kernel.symbol.empty() ? "(invalid kernel)" : kernel.symbol.c_str(),
      .facts = facts.data(),
      .fact_count = facts.size(),
      .parameters = parameters.data(),
      .parameter_count = parameters.size()};
  kernel.id = kerntap_recorder_kernel(&record);
  if (kernel.id == KERNTAP_FILTERED_KERNEL || kernel.id == 0) {
    kernel.parameters.reset();  // Kernels with other parameters share these two ids.
  }
  return kernel;
}

/// The address of the variable through which a kernel finds its dump buffer, or 0 if its module
/// does not include dump.cuh.
[[gnu::noinline]] CUdeviceptr find_dump_port(const void* handle) {
  return find_module_variable(handle, "kerntap_dump_port_1", sizeof(uint64_t));
}

[[gnu::noinline]] KnownHandle look_up(uint64_t key, uint64_t generation, const void* handle,
                                      uint32_t ordinal) {
  auto& kernels = taps::immortal<Kernels>();
  if (const KnownHandle known = kernels.by_handle.find(key); known.generation == generation) {
    return known;
  }
  // The first question about a kernel makes the driver load it, as its launch would have.
  HostCall::of_thread().expect_loading();
  const int64_t begin_ns = kerntap_recorder_now_ns();
  Kernel fresh = inquire(handle, ordinal);
  const int64_t loaded_ns = kerntap_recorder_now_ns();
  if (loaded_ns - begin_ns >= taps::kSlowCallNs) {
    taps::HostFunction{KERNTAP_BACKEND_CUDA, KERNTAP_KIND_LOAD, "lazy loading"}.write(begin_ns,
                                                                                      loaded_ns);
  }
  const bool dumps = fresh.has_resources && find_dump_port(handle) != 0;
  if (dumps) {
    probes::turn_on_ticket_dumps();
  }
  if (fresh.has_resources && has_device_runtime(handle)) {
    note_device_launches("the device runtime");
  }
  probes::Candidate* candidate =
      probes::Candidate::of(KERNTAP_BACKEND_CUDA, fresh.id, fresh.symbol);
  if (candidate != nullptr) {
    claim_cubins_for(code_of(handle).image);
  }
  taps::note_overhead(KERNTAP_BACKEND_CUDA, "examining a new kernel", loaded_ns);
  auto identity = std::pair(fresh.id, fresh.symbol);
  const std::scoped_lock lock(kernels.mutex);
  const Kernel& kernel =
      kernels.distinct.emplace(std::move(identity), std::move(fresh)).first->second;
  const KnownHandle known{
      .generation = generation,
      .symbol = &kernel.symbol,
      .parameters = kernel.parameters ? *kernel.parameters : std::span<const ParameterSlot>(),
      .candidate = candidate,
      .id = kernel.id,
      .has_resources = kernel.has_resources,
      .has_parameters = kernel.parameters.has_value(),
      .dumps = dumps};
  kernels.by_handle.assign(key, known);
  return known;
}

const KnownHandle& handle_of(const void* handle, uint32_t ordinal) {
  struct Recent {
    uint64_t key;
    KnownHandle handle;
  };
  // These spare most launches a lock. A handle may be in either place of its pair.
  thread_local std::array<std::array<Recent, 2>, 128> recents{};
  const uint64_t key = taps::key_of(handle) ^ (uint64_t{ordinal} << 56);
  const uint64_t generation = handle_generation.load(std::memory_order_acquire);
  auto& [recent, older] = taps::looked_up(recents)[taps::spread(key) % recents.size()];
  if (recent.key != key) {
    std::swap(recent, older);
  }
  if (recent.key != key || recent.handle.generation != generation) [[unlikely]] {
    recent = {.key = key, .handle = look_up(key, generation, handle, ordinal)};
  }
  return recent.handle;
}

/// The block in which a launch through `extra` packs its arguments.
std::span<const char> packed_arguments(void** extra) {
  const char* block = nullptr;
  const size_t* size = nullptr;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      block = static_cast<const char*>(extra[1]);
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      size = static_cast<const size_t*>(extra[1]);
    } else {
      break;
    }
  }
  return block != nullptr && size != nullptr ? std::span(block, *size) : std::span<const char>();
}

}  // namespace

Work describe_kernel(const KernelCall& call, uint32_t ordinal) {
  const KnownHandle& handle = handle_of(call.function, ordinal);
  __builtin_prefetch(handle.parameters.data());
  Work work;  // With braces, the compiler would first clear all the room for its facts.
  work.kernel = handle.id;
  work.symbol = handle.symbol;
  work.function = call.function;
  work.candidate = handle.candidate;
  work.incomplete = !handle.has_resources;
  // A CUkernel has a different dump port in each context, so the address is not cached.
  work.dump_port = handle.dumps ? find_dump_port(call.function) : 0;
  work.facts.add_extents(KERNTAP_FACT_GRID_X, call.grid);
  work.facts.add_extents(KERNTAP_FACT_BLOCK_X, call.block);
  work.facts.add(KERNTAP_FACT_DYNAMIC_SHARED_BYTES, call.dynamic_shared_bytes);
  if (handle.has_parameters) {
    work.arguments = {.slots = handle.parameters,
                      .pointers = call.parameters,
                      .packed = packed_arguments(call.extra)};
  } else {
    work.facts.add(KERNTAP_FACT_NO_ARGS, 1);
  }
  return work;
}

Work describe_legacy_kernel(const void* function, uint32_t ordinal) {
  const KnownHandle& handle = handle_of(function, ordinal);
  Work work{.kernel = handle.id,
            .symbol = handle.symbol,
            .function = function,
            .candidate = handle.candidate,
            .incomplete = true};
  work.facts.add(KERNTAP_FACT_NO_ARGS, 1);
  return work;
}

/// Kernels launch others through the device runtime, which is linked only into modules that call
/// it.
bool has_device_runtime(const void* handle) {
  return find_module_variable(handle, "__CNPRT_VERSION_NUMBER__", sizeof(uint32_t)) != 0;
}

std::string symbol_of(const void* function, uint32_t ordinal) {
  return function != nullptr ? Inquiry(function, ordinal).symbol() : "";
}

void forget_kernel_handles() {
  ++handle_generation;
}

}  // namespace kerntap::cuda
