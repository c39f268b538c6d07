#include "replay/cuda/loaded_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "replay/cuda/edited_code.hpp"

namespace kerntap::replay::cuda {
namespace {

using capture::Region;
using capture::Setting;

/// The extents of the edit, or else the captured ones.
std::array<unsigned, 3> extents_of(const std::vector<uint64_t>& edited,
                                   const std::vector<uint64_t>& captured) {
  std::array<unsigned, 3> extents = {1, 1, 1};
  std::ranges::transform(edited.empty() ? captured : edited, extents.begin(), [](uint64_t extent) {
    return static_cast<unsigned>(std::min<uint64_t>(extent, UINT32_MAX));
  });
  return extents;
}

}  // namespace

LoadedKernel::LoadedKernel(const Job& job, Variant variant, int capability)
    : module_(nullptr, api().unload_module) {
  const capture::Start& start = job.capture.start;
  const Edit edit = variant == Variant::kEdited ? job.request.edit : Edit();
  const std::string image =
      edit.changes_code() ? image_of_edit(edit, capability) : job.blocks.whole(start.binary);
  CUmodule module = nullptr;
  require(api().load_module(&module, image.data()),
          edit.changes_code() ? "loading " + edit.code.string() : "loading its code");
  module_.reset(module);
  if (edit.changes_code()) {
    function_ = find_edited_kernel(module, job);
  } else {
    require(api().function(&function_, module, start.symbol.c_str()), "looking up its kernel");
  }
  const auto [grid_x, grid_y, grid_z] = extents_of(edit.grid, start.grid);
  const auto [block_x, block_y, block_z] = extents_of(edit.block, start.block);
  const uint64_t shared_bytes = edit.shared_bytes.value_or(start.dynamic_shared_bytes);
  config_ = {grid_x,
             grid_y,
             grid_z,
             block_x,
             block_y,
             block_z,
             static_cast<unsigned>(std::min<uint64_t>(shared_bytes, INT32_MAX))};
  apply_settings(start, edit.changes_code());
  find_variables(job);
  for (const capture::Argument& argument : start.arguments) {
    translation_.to_replay(arguments_.emplace_back(argument.value));
  }
  for (std::string& argument : arguments_) {
    pointers_.push_back(argument.data());
  }
}

/// If the driver refuses a setting that the launch needs, it then refuses the launch and says why.
void LoadedKernel::apply_settings(const capture::Start& start, bool has_own_code) {
  const auto set_attribute = [this](CUfunction_attribute which, int wanted, bool only_raises) {
    if (int value = 0; api().function_attribute(&value, which, function_) == CUDA_SUCCESS &&
                       (only_raises ? value < wanted : value != wanted)) {
      api().set_function_attribute(function_, which, wanted);
    }
  };
  for (const Setting& setting : start.settings) {
    std::array<int, 4> values{};
    std::ranges::transform(setting.values, values.begin(),
                           [](int64_t value) { return static_cast<int>(value); });
    if (setting.kind == Setting::Kind::kFunctionAttribute) {
      set_attribute(static_cast<CUfunction_attribute>(setting.id), values[0], has_own_code);
    } else if (setting.kind == Setting::Kind::kLaunchAttribute) {
      CUlaunchAttribute& attribute = attributes_.emplace_back();
      attribute.id = static_cast<CUlaunchAttributeID>(setting.id);
      std::memcpy(&attribute.value, values.data(), sizeof values);
    } else if (size_t limit = 0;
               more().cuCtxGetLimit(&limit, static_cast<CUlimit>(setting.id)) == CUDA_SUCCESS &&
               std::cmp_less(limit, setting.values[0])) {
      more().cuCtxSetLimit(static_cast<CUlimit>(setting.id),
                           static_cast<size_t>(setting.values[0]));
    }
  }
  set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                static_cast<int>(config_.sharedMemBytes), true);
  config_.attrs = attributes_.data();
  config_.numAttrs = static_cast<unsigned>(attributes_.size());
}

void LoadedKernel::find_variables(const Job& job) {
  for (const Region& region : job.capture.start.regions) {
    CUdeviceptr& address = addresses_.emplace_back(region.address);
    if (region.kind != Region::Kind::kVariable) {
      continue;
    }
    size_t bytes = 0;
    if (more().cuModuleGetGlobal_v2(&address, &bytes, module_.get(), region.name.c_str()) !=
        CUDA_SUCCESS) {
      address = 0;
    } else if (bytes < region.bytes()) {
      throw ReplayError(fmt::format("the variable {} has {} bytes, but the captured one has {}",
                                    region.name, bytes, region.bytes()));
    } else {
      translation_.add(region.address, address, region.bytes());
      translate_functions(job, addresses_.size() - 1);
    }
  }
}

/// Where the driver has put an address into a variable, the captured value shows the same thing's
/// address in the program. If that lies in no region, the thing is a function or a text.
void LoadedKernel::translate_functions(const Job& job, size_t region) {
  const std::vector<Region>& regions = job.capture.start.regions;
  for (const uint64_t offset : regions[region].loaded_addresses) {
    uint64_t captured = 0;
    uint64_t loaded = 0;
    if (offset + sizeof captured > regions[region].bytes()) {
      continue;
    }
    job.blocks.part(regions[region].before, offset, sizeof captured)
        .copy(reinterpret_cast<char*>(&captured), sizeof captured);
    require(more().cuMemcpyDtoH_v2(&loaded, addresses_[region] + offset, sizeof loaded),
            "reading a variable");
    // A small number cannot be told from data, so it is left alone.
    if (captured > UINT32_MAX && loaded > UINT32_MAX &&
        std::ranges::none_of(regions, [=](const Region& one) { return one.holds(captured); })) {
      translation_.add(captured, loaded, 0);
    }
  }
}

CUresult LoadedKernel::launch() {
  return more().cuLaunchKernelEx(&config_, function_, pointers_.data(), nullptr);
}

}  // namespace kerntap::replay::cuda
