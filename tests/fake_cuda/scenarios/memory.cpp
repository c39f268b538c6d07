// Allocations and frees.
#include <utility>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

/// The peak is 0x3000 only if the frees that succeed count, and no others.
void allocations(Arguments /*arguments*/) {
  inject();
  const auto allocate = [](CUdeviceptr address, size_t bytes) {
    const cuMemAlloc_v2_params call{&address, bytes};
    fake::call("cuMemAlloc_v2", &call);
  };
  const cuMemFree_v2_params release{0x10000};
  allocate(0x10000, 0x1000);
  fake::call("cuMemFree_v2", &release, CUDA_ERROR_INVALID_VALUE);
  allocate(0x20000, 0x2000);
  fake::call("cuMemFree_v2", &release);
  fake::call("cuMemFree_v2", &release, CUDA_ERROR_INVALID_VALUE);
  allocate(0x30000, 0x800);
}

/// Device 0 is current throughout. Each size is a bit of its own, so a peak shows what is in it.
void other_devices(Arguments /*arguments*/) {
  inject();
  second.device = 1;
  CUdeviceptr address = 0x10000;
  const cuMemAllocAsync_params in_stream{&address, 1, handle<CUstream>(second)};
  fake::call("cuMemAllocAsync", &in_stream);

  auto* pool = handle<CUmemoryPool>(address);
  const auto allocate_from_pool = [&](size_t bytes) {
    address += 0x10000;
    const cuMemAllocFromPoolAsync_params call{&address, bytes, pool, handle<CUstream>(first)};
    fake::call("cuMemAllocFromPoolAsync", &call);
  };
  const cuDeviceGetDefaultMemPool_params usual{&pool, 2};
  fake::call("cuDeviceGetDefaultMemPool", &usual);
  allocate_from_pool(2);
  for (const auto& [type, bytes] : {std::pair(CU_MEM_LOCATION_TYPE_DEVICE, size_t{4}),
                                    std::pair(CU_MEM_LOCATION_TYPE_HOST_NUMA, size_t{8})}) {
    const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {type, 1}};
    const cuMemPoolCreate_params create{&pool, &properties};
    fake::call("cuMemPoolCreate", &create);
    allocate_from_pool(bytes);
  }

  CUmemGenericAllocationHandle own = 5;
  const CUmemAllocationProp properties{.location = {CU_MEM_LOCATION_TYPE_DEVICE, 2}};
  const cuMemCreate_params create{&own, 16, &properties};
  fake::call("cuMemCreate", &create);
  const cuMemMap_params map_own{.ptr = 0x100000, .size = 16, .handle = own};
  const cuMemMap_params map_imported{.ptr = 0x200000, .size = 32, .handle = own + 1};
  fake::call("cuMemMap", &map_own);
  fake::call("cuMemMap", &map_imported);
  address += 0x10000;
  const cuMemAlloc_v2_params plain{&address, 64};
  fake::call("cuMemAlloc_v2", &plain);
}

}  // namespace

std::vector<Scenario> memory_scenarios() {
  return {{"allocations", allocations}, {"other_devices", other_devices}};
}

}  // namespace test
