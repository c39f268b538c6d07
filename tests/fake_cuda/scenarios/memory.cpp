// Allocations, frees and refusals.
#include <string_view>
#include <utility>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

/// The peak is 0x3000 only if the frees that succeed count, and no others.
void allocations(Arguments /*arguments*/) {
  start_driver();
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
  start_driver();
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

constexpr size_t kGigabyte = 1'000'000'000;

void try_allocating(size_t bytes, CUresult result = CUDA_SUCCESS) {
  static CUdeviceptr next = kGigabyte;
  CUdeviceptr address = std::exchange(next, next + bytes);
  const cuMemAlloc_v2_params call{&address, bytes};
  fake::call("cuMemAlloc_v2", &call, result);
}

void be_refused(const char* function) {
  constexpr size_t kBytes = 2 * kGigabyte;
  const std::string_view name = function;
  const auto refuse = [function](auto parameters) {
    fake::call(function, &parameters, CUDA_ERROR_OUT_OF_MEMORY);
  };
  const CUmemAllocationProp on_second{.location = {CU_MEM_LOCATION_TYPE_DEVICE, 1}};
  if (name == "cuMemCreate") {
    refuse(cuMemCreate_params{.size = kBytes, .prop = &on_second});
  } else if (name == "cuDevicePrimaryCtxRetain") {
    refuse(cuDevicePrimaryCtxRetain_params{.dev = 1});
  } else if (name == "cuLaunchKernel") {
    launch(2, first, mark, CUDA_ERROR_OUT_OF_MEMORY);
  } else {
    // The other functions' parameters begin like these.
    refuse(cuMemAllocFromPoolAsync_params{.bytesize = kBytes});
  }
}

/// It holds 9 GB, and is then refused memory by the function that the first argument names. The
/// second says what it does next, and the third is its exit status.
void refusal(Arguments arguments) {
  start_driver();
  for (int count = 0; count < 3; ++count) {
    try_allocating(3 * kGigabyte);
  }
  launch(1);
  be_refused(arguments[0]);
  const std::string_view next = arguments[1];
  if (next == "retry") {
    try_allocating(kGigabyte);
  } else if (next == "launch") {
    launch(3);
  } else if (next == "fault") {
    launch(3);
    synchronize(first, CUDA_ERROR_ILLEGAL_ADDRESS);
  } else if (next == "abort") {
    std::abort();
  }
  std::exit(static_cast<int>(number(arguments[2])));
}

}  // namespace

std::vector<Scenario> memory_scenarios() {
  return {{"allocations", allocations}, {"other_devices", other_devices}, {"refusal", refusal}};
}

}  // namespace test
