#include "hardware/setup.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hardware/nvidia.hpp"
#include "read/support/hashing.hpp"
#include "read/tables/pastix.hpp"

namespace kerntap::tool {
namespace {

std::optional<double> product_of(const std::vector<uint64_t>& extents) {
  const auto times = [](double product, uint64_t extent) {
    return product * static_cast<double>(extent);
  };
  return extents.empty()
             ? std::nullopt
             : std::optional(std::accumulate(extents.begin(), extents.end(), 1.0, times));
}

}  // namespace

std::string precision_of(const read::Launch& launch) {
  if (const std::string* types = launch.text(KERNTAP_FACT_TYPES)) {
    // A stored trace may give single precision even where cuBLAS used TF32.
    const bool is_tf32 = *types == "f32" && nvidia::is_named_for_tf32(launch.kernel().symbol) &&
                         nvidia::is_nvidia(launch.device);
    return is_tf32 ? std::string(nvidia::kTf32Precision) : *types;
  }
  if (!traits_of(launch.kernel().backend).is_host || launch.text(KERNTAP_FACT_LIBRARY) == nullptr) {
    return "";
  }
  const std::string_view routine = launch.kernel().name;
  return std::string(
      read::pastix::precision_named(routine.substr(routine.starts_with('i') ? 1 : 0, 1)));
}

Geometry Geometry::of(const read::Launch& launch) {
  return {.grid = launch.extents(KERNTAP_FACT_GRID_X),
          .block = launch.extents(KERNTAP_FACT_BLOCK_X),
          .grid_is_in_threads = traits_of(launch.kernel().backend).grid_counts_threads};
}

std::optional<double> Geometry::threads() const {
  const auto extent = product_of(grid);
  return extent && !grid_is_in_threads ? *extent * group_threads().value_or(1) : extent;
}

std::optional<double> Geometry::group_threads() const {
  return product_of(block);
}

std::optional<double> Geometry::groups() const {
  const double size = group_threads().value_or(0);
  const auto all = threads();
  return all && size > 0 ? std::optional(std::ceil(*all / size)) : std::nullopt;
}

Resources Resources::of(const read::Launch& launch) {
  Resources resources{.registers = launch.fact(KERNTAP_FACT_REGISTERS),
                      .shared_bytes = launch.fact(KERNTAP_FACT_GROUP_MEMORY_BYTES),
                      .dynamic_shared_bytes = launch.fact(KERNTAP_FACT_DYNAMIC_SHARED_BYTES),
                      .private_bytes = launch.fact(KERNTAP_FACT_PRIVATE_BYTES),
                      .carveout = launch.fact(KERNTAP_FACT_CARVEOUT),
                      .warp_blocks = launch.fact(KERNTAP_FACT_WARP_BLOCKS),
                      .max_group_size = launch.fact(KERNTAP_FACT_MAX_GROUP_SIZE),
                      .preferred_multiple = launch.fact(KERNTAP_FACT_PREFERRED_MULTIPLE),
                      .required_group = launch.extents(KERNTAP_FACT_REQUIRED_GROUP_X),
                      .cluster = launch.extents(KERNTAP_FACT_CLUSTER_X)};
  if (const auto fixed = launch.fact(KERNTAP_FACT_STATIC_SHARED_BYTES)) {
    resources.shared_bytes = *fixed + resources.dynamic_shared_bytes.value_or(0);
  }
  std::erase(resources.required_group, 0);
  return resources;
}

Setup Setup::of(const read::Launch& launch) {
  const std::string* library = launch.text(KERNTAP_FACT_LIBRARY);
  Setup setup{.kernel = &launch.kernel(),
              .work = launch.is_member ? launch.work->definition : nullptr,
              .device = launch.device,
              .library = library != nullptr ? *library : std::string_view(),
              .sizes = Shape::of(launch),
              .geometry = Geometry::of(launch),
              .resources = Resources::of(launch),
              .bytes = launch.fact(KERNTAP_FACT_BYTES),
              .direction = launch.fact(KERNTAP_FACT_DIRECTION),
              .is_pageable = launch.fact(KERNTAP_FACT_PAGEABLE).has_value()};
  setup.sizes.grid.clear();
  setup.sizes.block.clear();
  return setup;
}

std::optional<uint64_t> Setup::device_fact(kerntap_fact_key key) const {
  return device != nullptr ? device->facts.find(key) : std::nullopt;
}

uint64_t Setup::hash() const {
  using Text = std::string_view;
  const Resources& uses = resources;
  return read::mix_all(0, Text(kernel->symbol), kernel->variant, uint64_t{kernel->backend},
                       work != nullptr ? Text(work->symbol) : Text(),
                       device != nullptr ? Text(device->name) : Text(), library, sizes.hash(),
                       geometry.grid, geometry.block, uses.registers, uses.shared_bytes,
                       uses.dynamic_shared_bytes, uses.private_bytes, uses.carveout,
                       uses.warp_blocks, uses.max_group_size, uses.preferred_multiple,
                       uses.required_group, uses.cluster, bytes, direction, uint64_t{is_pageable});
}

}  // namespace kerntap::tool
