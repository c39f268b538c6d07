#include "taps/cuda/capture/description.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "probes/capture/kernel_name.hpp"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/capture/cubins.hpp"
#include "taps/cuda/capture/own_calls.hpp"
#include "taps/cuda/catching/entry_points.hpp"
#include "taps/cuda/code/kernels.hpp"
#include "taps/cuda/code/loaded_code.hpp"

namespace kerntap::cuda {
namespace {

using capture::Setting;
using probes::Refused;

/// The attributes that can change what a kernel computes or how fast it is. The others tie the
/// launch to other work, which a replay does not have. 11 is the preferred size of a cluster and 14
/// the carve-out of shared memory, and the headers of CUDA 12.0 lack both.
constexpr auto kLaunchAttributes =
    std::to_array<int>({CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                        CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 11, 14});

constexpr std::array kFunctionAttributes = {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
                                            CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};

/// The handles of the program's texture and surface objects.
struct Textures : taps::HandleMap<bool> {};

bool is_texture(uint64_t word) {
  return taps::immortal<Textures>().find(word);
}

void created_texture(const Call& call) {
  taps::immortal<Textures>().assign(*call.parameters<const uint64_t*>(), true);
}

void destroyed_texture(const Call& call) {
  taps::immortal<Textures>().take(call.parameters<uint64_t>());
}

std::optional<uint64_t> fact_of(const Work& work, int key) {
  const std::span facts(work.facts.data(), work.facts.size());
  const auto found = std::ranges::find(facts, key, &kerntap_fact::key);
  return found != facts.end() ? std::optional(found->value) : std::nullopt;
}

std::vector<uint64_t> extents_of(const Work& work, int x) {
  return {fact_of(work, x).value_or(1), fact_of(work, x + 1).value_or(1),
          fact_of(work, x + 2).value_or(1)};
}

void add_device(capture::Start& start) {
  CUdevice device = 0;
  require_success("cuCtxGetDevice", driver().context_device(&device));
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, device);
  int major = 0;
  int minor = 0;
  driver().device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  driver().device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  start.device = name.data();
  start.architecture = "sm_" + std::to_string((10 * major) + minor);
}

/// The handle of a texture is a small integer. So only an argument of the handles' own type is
/// taken for one, and any other match gets a caveat.
void add_arguments(const Work& work, capture::Start& start) {
  const std::string name = probes::demangled(start.symbol);
  const bool may_take_handles =
      name == start.symbol || name.find("unsigned long long") != std::string::npos;
  bool may_use_texture = false;
  for (size_t index = 0; index < work.arguments.slots.size(); ++index) {
    const kerntap_arg argument = work.arguments[index];
    if (argument.bytes == nullptr) {
      throw Refused("the program gave it too few arguments");
    }
    const std::string_view value(static_cast<const char*>(argument.bytes), argument.size);
    capture::for_each_word(value, [&](size_t /*offset*/, uint64_t word) {
      if (is_texture(word) && value.size() == sizeof word && may_take_handles) {
        throw Refused("it takes a texture or surface object, whose contents kerntap cannot save");
      }
      may_use_texture = may_use_texture || is_texture(word);
    });
    start.arguments.push_back({.value = std::string(value)});
  }
  if (may_use_texture) {
    start.caveats.emplace_back(
        "An argument may hold a texture or surface object, which a capture does not have.");
  }
}

void add_settings(const Work& work, const void* function, capture::Start& start) {
  for (const CUfunction_attribute attribute : kFunctionAttributes) {
    if (int value = 0; driver().function_attribute(&value, attribute, function) == CUDA_SUCCESS) {
      start.settings.push_back({Setting::Kind::kFunctionAttribute, attribute, {value}});
    }
  }
  for (const CUlaunchAttribute& attribute : work.attributes) {
    std::array<int, 4> values{};
    std::memcpy(values.data(), &attribute.value, sizeof values);
    if (std::ranges::count(kLaunchAttributes, attribute.id) > 0) {
      start.settings.push_back(
          {Setting::Kind::kLaunchAttribute, attribute.id, {values.begin(), values.end()}});
    }
  }
  for (const CUlimit limit : {CU_LIMIT_STACK_SIZE, CU_LIMIT_MALLOC_HEAP_SIZE}) {
    if (size_t value = 0; driver().context_limit(&value, limit) == CUDA_SUCCESS) {
      start.settings.push_back(
          {Setting::Kind::kContextLimit, limit, {static_cast<int64_t>(value)}});
    }
  }
}

void add_variables(const Cubin& cubin, const void* function, capture::Start& start) {
  CUmodule module = nullptr;
  require_success("cuFuncGetModule", driver().function_module(&module, function));
  for (const Cubin::Variable& variable : cubin.variables) {
    CUdeviceptr address = 0;
    if (size_t bytes = 0;
        driver().module_global(&address, &bytes, module, variable.name.c_str()) == CUDA_SUCCESS) {
      start.regions.push_back({.kind = capture::Region::Kind::kVariable,
                               .address = address,
                               .before = {.bytes = bytes},
                               .name = variable.name,
                               .loaded_addresses = variable.loaded_addresses});
    }
  }
  if (std::ranges::binary_search(cubin.functions, "malloc")) {
    start.caveats.emplace_back(
        "Its module calls malloc on the device, and a capture does not have that heap.");
  }
}

}  // namespace

void require_capturable(const Work& work) {
  const std::string& symbol = *work.symbol;
  if (fact_of(work, KERNTAP_FACT_COLLECTIVE_GROUP) || symbol.find("ncclDev") != std::string::npos ||
      symbol.find("ncclKernel") != std::string::npos ||
      symbol.find("nvshmem") != std::string::npos) {
    throw Refused("it is a collective, which cannot run without the other ranks");
  }
  if (!has_entry_points()) {
    throw Refused("the process has lost kerntap's LD_PRELOAD, which a capture needs");
  }
  if (fact_of(work, KERNTAP_FACT_NO_ARGS)) {
    throw Refused(
        "its arguments are unknown, which takes a driver for CUDA 12.4 and a launch function "
        "newer than cuLaunchGrid");
  }
  if (has_device_runtime(work.function)) {
    throw Refused("its module can launch other kernels from the device");
  }
}

void describe_for_capture(CUcontext context, const Work& work, probes::LaunchCapture& capture) {
  const OwnCalls own(context);
  capture::Start& start = capture.start();
  add_device(start);
  start.grid = extents_of(work, KERNTAP_FACT_GRID_X);
  start.block = extents_of(work, KERNTAP_FACT_BLOCK_X);
  start.dynamic_shared_bytes = fact_of(work, KERNTAP_FACT_DYNAMIC_SHARED_BYTES).value_or(0);
  add_arguments(work, start);
  const void* function = function_of_kernel(work.function);
  add_settings(work, function, start);
  const uint64_t image = code_of(work.function).image;
  claim_cubins_for(image);
  const std::shared_ptr<const Cubin> cubin = cubin_of(context, image, start.symbol);
  add_variables(*cubin, function, start);
  start.binary = capture.store(cubin->bytes);
}

std::vector<CUlaunchAttribute> attributes_of_node(CUgraphNode node) {
  std::vector<CUlaunchAttribute> attributes;
  for (const int id : kLaunchAttributes) {
    CUlaunchAttribute attribute{.id = static_cast<CUlaunchAttributeID>(id)};
    // A node answers for every attribute, and gives 0 or less for one that was never set.
    if (driver().node_attribute(node, id, &attribute.value) == CUDA_SUCCESS &&
        attribute.value.cooperative > 0) {
      attributes.push_back(attribute);
    }
  }
  return attributes;
}

void add_texture_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(), {on_success<created_texture>("cuTexObjectCreate"),
                           on_success<created_texture>("cuSurfObjectCreate"),
                           on_success<destroyed_texture>("cuTexObjectDestroy"),
                           on_success<destroyed_texture>("cuSurfObjectDestroy")});
}

}  // namespace kerntap::cuda
