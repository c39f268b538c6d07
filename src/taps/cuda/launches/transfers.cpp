// The driver functions that copy and fill memory, one row each.
#include "taps/cuda/launches/transfers.hpp"

#include <array>
#include <numeric>
#include <span>

#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/common/transfer.hpp"
#include "taps/cuda/host_calls.hpp"
#include "taps/cuda/launches/issue.hpp"

namespace kerntap::cuda {
namespace {

struct TransferId {
  uint32_t id = 0;
};

Work describe_transfer(kerntap_kind kind, const char* name, uint64_t bytes) {
  auto& known = taps::immortal<taps::HandleMap<TransferId>>();
  Work work{.kernel = known.find(taps::key_of(name)).id, .empty = bytes == 0};
  if (work.kernel == 0) {
    work.kernel = taps::define_transfer(KERNTAP_BACKEND_CUDA, kind, name);
    known.assign(taps::key_of(name), {work.kernel});
  }
  work.facts.add(KERNTAP_FACT_BYTES, bytes);
  return work;
}

/// The type of host memory that the driver does not know.
constexpr unsigned kPageable = 0;

/// A CUmemorytype or kPageable. It is nothing if the driver cannot be asked.
std::optional<unsigned> memory_type(uint64_t address) {
  // Unlike cuPointerGetAttribute, this does not fail for pageable memory.
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = kPageable;
  void* answer = &type;
  const CUresult status = driver().pointer_attributes(1, &attribute, &answer, address);
  return status == CUDA_SUCCESS ? std::optional(type) : std::nullopt;
}

/// Whether a call keeps the thread until the copy is done, or its data is staged. One that is not
/// named Async does if it involves host memory, and the others do if that memory is pageable.
template <typename Parameters>
bool holds_up_host(const Parameters& given) {
  constexpr bool kIsAsync = requires { given.hStream; };
  const auto host_blocks = [](const void* host) {
    return !kIsAsync || memory_type(taps::key_of(host)) == kPageable;
  };
  const auto unified_blocks = [](CUdeviceptr address) {
    return kIsAsync ? memory_type(address) == kPageable
                    : memory_type(address) != unsigned{CU_MEMORYTYPE_DEVICE};
  };
  if constexpr (requires { given.srcHost; }) {
    return host_blocks(given.srcHost);
  } else if constexpr (requires { given.dstHost; }) {
    return host_blocks(given.dstHost);
  } else if constexpr (requires { given.src; }) {
    return unified_blocks(given.src) || unified_blocks(given.dst);
  } else if constexpr (requires { given.pCopy; }) {
    const auto side_blocks = [&](CUmemorytype type, const void* host, CUdeviceptr address) {
      return type == CU_MEMORYTYPE_HOST ? host_blocks(host)
                                        : type == CU_MEMORYTYPE_UNIFIED && unified_blocks(address);
    };
    const auto& box = *given.pCopy;
    return side_blocks(box.srcMemoryType, box.srcHost, box.srcDevice) ||
           side_blocks(box.dstMemoryType, box.dstHost, box.dstDevice);
  } else {
    return false;
  }
}

template <typename Parameters, typename Describe>
void issue_transfer(const Call& call, Describe describe) {
  const auto& given = call.parameters<Parameters>();
  Work work = describe(given);
  // The driver does nothing for zero bytes, and CUPTI has no record of it.
  if (const auto destination =
          work.empty ? std::nullopt : Destination::of(call, stream_in(given))) {
    if (kerntap_recorder_takes_launches() != 0 && holds_up_host(given)) {
      HostCall::of_thread().begin_copy(call, work.facts, destination->stream);
    }
    issue(*destination, work);
  }
}

template <typename Parameters, kerntap_direction Direction>
void copy(const Call& call) {
  issue_transfer<Parameters>(call, [&call](const Parameters& given) {
    return describe_copy(call.name, given.ByteCount, Direction);
  });
}

template <typename Parameters>
void copy_box(const Call& call) {
  if (call.parameters<Parameters>().pCopy != nullptr) {
    issue_transfer<Parameters>(call, [&call](const Parameters& given) {
      return describe_box_copy(call.name, *given.pCopy);
    });
  }
}

template <typename Parameters, uint64_t ElementBytes>
void fill(const Call& call) {
  issue_transfer<Parameters>(call, [&call](const Parameters& given) {
    if constexpr (requires { given.N; }) {
      return describe_fill(call.name, ElementBytes * given.N);
    } else {
      return describe_fill(call.name, ElementBytes * given.Width * given.Height);
    }
  });
}

/// The parameters of cuMemcpyBatchAsync, which the headers of CUDA 12.0 to 12.7 lack. Its second
/// version has one parameter less before the stream.
template <size_t Skipped>
struct BatchParameters {
  const void* destinations;
  const void* sources;
  const size_t* sizes;
  size_t count;
  std::array<uintptr_t, Skipped> skipped;
  CUstream hStream;  // NOLINT(readability-identifier-naming): as stream_in expects.
};

template <size_t Skipped>
void copy_batch(const Call& call) {
  using Parameters = BatchParameters<Skipped>;
  issue_transfer<Parameters>(call, [&call](const Parameters& given) {
    const std::span sizes(given.sizes, given.sizes != nullptr ? given.count : 0);
    return describe_copy(call.name, std::reduce(sizes.begin(), sizes.end()),
                         KERNTAP_DIRECTION_UNKNOWN);
  });
}

constexpr auto kIn = KERNTAP_DIRECTION_HOST_TO_DEVICE;
constexpr auto kOut = KERNTAP_DIRECTION_DEVICE_TO_HOST;
constexpr auto kWithin = KERNTAP_DIRECTION_DEVICE_TO_DEVICE;
constexpr auto kPeer = KERNTAP_DIRECTION_PEER_TO_PEER;
constexpr auto kUnified = KERNTAP_DIRECTION_UNKNOWN;

}  // namespace

Work describe_copy(const char* name, uint64_t bytes, kerntap_direction direction) {
  Work work = describe_transfer(KERNTAP_KIND_COPY, name, bytes);
  work.facts.add(KERNTAP_FACT_DIRECTION, direction);
  return work;
}

Work describe_fill(const char* name, uint64_t bytes) {
  return describe_transfer(KERNTAP_KIND_FILL, name, bytes);
}

kerntap_direction direction_between(CUmemorytype from, CUmemorytype to) {
  if (from == CU_MEMORYTYPE_UNIFIED || to == CU_MEMORYTYPE_UNIFIED) {
    return kUnified;
  }
  if (from == CU_MEMORYTYPE_HOST) {
    return to == CU_MEMORYTYPE_HOST ? KERNTAP_DIRECTION_HOST_TO_HOST : kIn;
  }
  return to == CU_MEMORYTYPE_HOST ? kOut : kWithin;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNTAP_ROW(function, handler, ...) \
  issuing_row<handler<function##_params __VA_OPT__(, ) __VA_ARGS__>>(#function)

void add_transfer_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(), {
                              KERNTAP_ROW(cuMemcpy, copy, kUnified),
                              KERNTAP_ROW(cuMemcpyAsync, copy, kUnified),
                              KERNTAP_ROW(cuMemcpyHtoD_v2, copy, kIn),
                              KERNTAP_ROW(cuMemcpyHtoDAsync_v2, copy, kIn),
                              KERNTAP_ROW(cuMemcpyHtoA_v2, copy, kIn),
                              KERNTAP_ROW(cuMemcpyHtoAAsync_v2, copy, kIn),
                              KERNTAP_ROW(cuMemcpyDtoH_v2, copy, kOut),
                              KERNTAP_ROW(cuMemcpyDtoHAsync_v2, copy, kOut),
                              KERNTAP_ROW(cuMemcpyAtoH_v2, copy, kOut),
                              KERNTAP_ROW(cuMemcpyAtoHAsync_v2, copy, kOut),
                              KERNTAP_ROW(cuMemcpyDtoD_v2, copy, kWithin),
                              KERNTAP_ROW(cuMemcpyDtoDAsync_v2, copy, kWithin),
                              KERNTAP_ROW(cuMemcpyDtoA_v2, copy, kWithin),
                              KERNTAP_ROW(cuMemcpyAtoD_v2, copy, kWithin),
                              KERNTAP_ROW(cuMemcpyAtoA_v2, copy, kWithin),
                              KERNTAP_ROW(cuMemcpyPeer, copy, kPeer),
                              KERNTAP_ROW(cuMemcpyPeerAsync, copy, kPeer),
                              KERNTAP_ROW(cuMemcpy2D_v2, copy_box),
                              KERNTAP_ROW(cuMemcpy2DUnaligned_v2, copy_box),
                              KERNTAP_ROW(cuMemcpy2DAsync_v2, copy_box),
                              KERNTAP_ROW(cuMemcpy3D_v2, copy_box),
                              KERNTAP_ROW(cuMemcpy3DAsync_v2, copy_box),
                              KERNTAP_ROW(cuMemcpy3DPeer, copy_box),
                              KERNTAP_ROW(cuMemcpy3DPeerAsync, copy_box),
                              issuing_row<copy_batch<4>>("cuMemcpyBatchAsync"),
                              issuing_row<copy_batch<3>>("cuMemcpyBatchAsync_v2"),
                              KERNTAP_ROW(cuMemsetD8_v2, fill, 1),
                              KERNTAP_ROW(cuMemsetD16_v2, fill, 2),
                              KERNTAP_ROW(cuMemsetD32_v2, fill, 4),
                              KERNTAP_ROW(cuMemsetD8Async, fill, 1),
                              KERNTAP_ROW(cuMemsetD16Async, fill, 2),
                              KERNTAP_ROW(cuMemsetD32Async, fill, 4),
                              KERNTAP_ROW(cuMemsetD2D8_v2, fill, 1),
                              KERNTAP_ROW(cuMemsetD2D16_v2, fill, 2),
                              KERNTAP_ROW(cuMemsetD2D32_v2, fill, 4),
                              KERNTAP_ROW(cuMemsetD2D8Async, fill, 1),
                              KERNTAP_ROW(cuMemsetD2D16Async, fill, 2),
                              KERNTAP_ROW(cuMemsetD2D32Async, fill, 4),
                          });
}

#undef KERNTAP_ROW

}  // namespace kerntap::cuda
