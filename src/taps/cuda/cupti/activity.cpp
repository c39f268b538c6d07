#include "taps/cuda/cupti/activity.hpp"

#include "probes/hooks.hpp"
#include "taps/common/fact_list.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/capture/own_calls.hpp"
#include "taps/cuda/cupti/pending.hpp"
#include "taps/cuda/cupti/record_buffers.hpp"
#include "taps/cuda/cupti/stream_numbers.hpp"
#include "taps/cuda/cupti/timing.hpp"
#include "taps/cuda/devices.hpp"
#include "taps/cuda/graphs/graphs.hpp"

namespace kerntap::cuda {
namespace {

// Each version of CUPTI writes its own newest record layouts. Those only ever grow, so the structs
// of CUDA 12.0 can read them all.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using PeerCopyRecord = CUpti_ActivityMemcpyPtoP4;
using FillRecord = CUpti_ActivityMemset4;

kerntap_direction direction_of(uint8_t copy_kind) {
  switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return KERNTAP_DIRECTION_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return KERNTAP_DIRECTION_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
      return KERNTAP_DIRECTION_DEVICE_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return KERNTAP_DIRECTION_HOST_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return KERNTAP_DIRECTION_PEER_TO_PEER;
    default:
      return KERNTAP_DIRECTION_UNKNOWN;
  }
}

void add_own_facts(const KernelRecord& record, bool incomplete, taps::FactList& facts) {
  const auto wide = [](int32_t value) { return static_cast<uint64_t>(value); };
  if (incomplete) {
    facts.add_extents(KERNTAP_FACT_GRID_X, wide(record.gridX), wide(record.gridY),
                      wide(record.gridZ));
    facts.add_extents(KERNTAP_FACT_BLOCK_X, wide(record.blockX), wide(record.blockY),
                      wide(record.blockZ));
    facts.add(KERNTAP_FACT_STATIC_SHARED_BYTES, wide(record.staticSharedMemory));
    facts.add(KERNTAP_FACT_DYNAMIC_SHARED_BYTES, wide(record.dynamicSharedMemory));
    facts.add(KERNTAP_FACT_PRIVATE_BYTES, record.localMemoryPerThread);
    facts.add(KERNTAP_FACT_REGISTERS, record.registersPerThread);
  }
  // A cluster size that was fixed at compile time appears only in the record, and not in the call.
  if (record.clusterX != 0) {
    facts.add_extents(KERNTAP_FACT_CLUSTER_X, record.clusterX, record.clusterY, record.clusterZ);
  }
  if (record.isSharedMemoryCarveoutRequested != 0) {
    facts.add(KERNTAP_FACT_CARVEOUT, record.sharedMemoryCarveoutRequested);
  } else if (record.cacheConfig.config.requested == CU_FUNC_CACHE_PREFER_L1) {
    facts.add(KERNTAP_FACT_CARVEOUT, 0);
  } else if (record.cacheConfig.config.requested == CU_FUNC_CACHE_PREFER_EQUAL) {
    facts.add(KERNTAP_FACT_CARVEOUT, 50);
  }
}

/// The driver may split a transfer, and only the record resolves unified addresses.
template <typename Record>
void add_own_facts(const Record& record, bool /*incomplete*/, taps::FactList& facts) {
  facts.add(KERNTAP_FACT_BYTES, record.bytes);
  if constexpr (requires { record.copyKind; }) {
    facts.add(KERNTAP_FACT_DIRECTION, direction_of(record.copyKind));
    if (record.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
        record.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE) {
      facts.add(KERNTAP_FACT_PAGEABLE, 1);
    }
  }
}

template <typename Record>
taps::FactList facts_of(const Record& record, const PendingLaunch& pending) {
  taps::FactList facts;
  if (record.deviceId != pending.ordinal) {
    facts.add(KERNTAP_FACT_DEVICE, device_id(record.deviceId, DriverAccess::kForbidden));
  }
  if (record.streamId != pending.stream) {
    facts.add(KERNTAP_FACT_STREAM, stream_of_record(record.streamId));
  }
  add_own_facts(record, pending.incomplete, facts);
  return facts;
}

uint64_t write_late_launch(kerntap_kind kind, const char* symbol, taps::FactList facts) {
  facts.add(KERNTAP_FACT_SEEN_LATE, 1);
  if (kind == KERNTAP_KIND_KERNEL) {
    facts.add(KERNTAP_FACT_NO_ARGS, 1);
  }
  const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CUDA, .kind = kind, .symbol = symbol};
  const Work work{.kernel = kerntap_recorder_kernel(&kernel)};
  return work.write(facts, kerntap_recorder_now_ns(), {});
}

template <typename Record>
void write_record(const Record& record, kerntap_kind kind, const char* symbol) {
  const std::optional<PendingLaunch> pending =
      record.graphNodeId != 0
          ? take_graph_launch(record.correlationId,
                              {.node_id = record.graphNodeId,
                               .symbol = kind == KERNTAP_KIND_KERNEL ? symbol : nullptr})
          : taps::immortal<PendingLaunches>().take(record.correlationId);
  // In light mode, such a record is of a launch that was issued as the records went on or off.
  if (!pending && (is_light() || OwnCalls::includes(record.correlationId))) {
    return;
  }
  const taps::FactList facts =
      facts_of(record, pending.value_or(PendingLaunch{.incomplete = true}));
  const uint64_t launch = pending ? pending->launch : write_late_launch(kind, symbol, facts);
  if constexpr (requires { record.gridId; }) {
    if (pending && pending->dumps && launch != 0) {
      kerntap_recorder_dump_grid(launch, static_cast<uint64_t>(record.gridId));
    }
  }
  // Zero times mean that it had not ended when it was collected, or that the device had faulted.
  if (record.start != 0 && record.end != 0) {
    const kerntap_outcome outcome{.launch = launch,
                                  .start_ns = static_cast<int64_t>(record.start),
                                  .end_ns = static_cast<int64_t>(record.end),
                                  .facts = facts.data(),
                                  .fact_count = pending ? facts.size() : 0};
    kerntap_recorder_outcome(&outcome);
  }
}

void write_activity(const CUpti_Activity* activity) {
  switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& record = *reinterpret_cast<const KernelRecord*>(activity);
      write_record(record, KERNTAP_KIND_KERNEL, record.name != nullptr ? record.name : "(unnamed)");
      break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      write_record(*reinterpret_cast<const CopyRecord*>(activity), KERNTAP_KIND_COPY, "memcpy");
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      write_record(*reinterpret_cast<const PeerCopyRecord*>(activity), KERNTAP_KIND_COPY, "memcpy");
      break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      write_record(*reinterpret_cast<const FillRecord*>(activity), KERNTAP_KIND_FILL, "memset");
      break;
    default:
      break;
  }
}

}  // namespace

void CUPTIAPI provide_buffer(uint8_t** buffer, size_t* bytes, size_t* max_records) {
  *buffer = take_record_buffer();
  *bytes = *buffer != nullptr ? kRecordBufferBytes : 0;
  *max_records = 0;
}

void CUPTIAPI receive_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*bytes*/,
                             size_t used_bytes) {
  // This comes first, so that a reader who finds a launch's outcome finds its dumps too.
  probes::collect();
  CUpti_Activity* activity = nullptr;
  while (used_bytes > 0 &&
         cupti().cuptiActivityGetNextRecord(buffer, used_bytes, &activity) == CUPTI_SUCCESS) {
    taps::or_count(KERNTAP_COUNTER_LOST_OUTCOMES, [activity] { write_activity(activity); });
  }
  return_record_buffer(buffer);
  if (size_t dropped = 0;
      cupti().cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS &&
      dropped > 0) {
    kerntap_recorder_count(KERNTAP_COUNTER_DRIVER_DROPPED, dropped);
  }
}

}  // namespace kerntap::cuda
