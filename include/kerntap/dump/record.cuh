// A CUDA dump under kerntap: a record in host memory, which outlasts a fault. Only the threads that
// are in the call together wait for one another.
#pragma once

#include "options.cuh"
#include "print.cuh"
#include "sources.cuh"

// Separately compiled files become one module, and otherwise each file is its own.
#ifdef __CUDACC_RDC__
#define KERNTAP_MODULE_VARIABLE inline __device__
#else
#define KERNTAP_MODULE_VARIABLE static __device__
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays)
extern "C" {
/// The address of a kerntap_dump_control. kerntap finds it by name, and sets it before a launch.
[[maybe_unused]] KERNTAP_MODULE_VARIABLE volatile unsigned long long kerntap_dump_port_1;
[[maybe_unused]] KERNTAP_MODULE_VARIABLE unsigned kerntap_dump_told_1[KERNTAP_DUMP_TOLD];
}
#undef KERNTAP_MODULE_VARIABLE

namespace kerntap::dump_detail {

using Control = volatile kerntap_dump_control;

/// What open_record gives in place of an address.
constexpr unsigned long long kPrintInstead = 0;
constexpr unsigned long long kLeftOut = 1;

/// Stores bytes 16 at a time, since each store to the host is a transfer of its own.
class Packer {
 public:
  __device__ explicit Packer(unsigned long long address)
      : next_(reinterpret_cast<ulonglong2*>(address)) {}

  /// A value starts at a multiple of its size.
  __device__ void add(Bits bits, unsigned bytes) {
    (used_ < 8 ? unit_.x : unit_.y) |= bits.low << (8 * (used_ % 8));
    unit_.y |= bits.high;
    used_ += bytes;
    if (used_ == KERNTAP_DUMP_UNIT) {
      finish();
    }
  }

  __device__ void add(const char* text, unsigned bytes) {
    for (unsigned index = 0; index < bytes; ++index) {
      add(Bits{static_cast<unsigned char>(text[index]), 0}, 1);
    }
  }

  __device__ void finish() {
    if (used_ > 0) {
      *next_++ = unit_;
      unit_ = {0, 0};
      used_ = 0;
    }
  }

 private:
  ulonglong2* next_;
  ulonglong2 unit_{0, 0};
  unsigned used_ = 0;
};

__device__ inline unsigned char text_bytes(const char* text) {
  unsigned char bytes = 0;
  while (bytes < KERNTAP_DUMP_MAX_TEXT && text[bytes] != '\0') {
    ++bytes;
  }
  return bytes;
}

__device__ inline const char* base_name(const char* path) {
  for (const char* next = path; *next != '\0'; ++next) {
    path = *next == '/' ? next + 1 : path;
  }
  return path;
}

/// A count that starts from zero in each epoch, so that the host never has to clear it.
class EpochCount {
 public:
  __device__ EpochCount(unsigned long long* word, unsigned epoch) : word_(word) {
    const unsigned long long seen = *static_cast<volatile unsigned long long*>(word);
    if (seen >> kBits != epoch) {
      atomicCAS(word, seen, static_cast<unsigned long long>(epoch) << kBits);
    }
  }

  [[nodiscard]] __device__ unsigned long long value() const {
    return *static_cast<volatile unsigned long long*>(word_) & kMask;
  }

  /// Returns the value before.
  __device__ unsigned long long add(unsigned long long amount) {
    return atomicAdd(word_, amount) & kMask;
  }

 private:
  static constexpr unsigned kBits = 40;
  static constexpr unsigned long long kMask = (1ULL << kBits) - 1;

  unsigned long long* word_;
};

/// Copies the running launches' tickets. Returns kPrintInstead if kerntap knows of none, and
/// kLeftOut if it records none.
__device__ inline unsigned long long take_tickets(Control& control, kerntap_dump_header& header) {
  const unsigned slots = control.slots_used;
  unsigned running = 0;
  unsigned muted = 0;
  for (unsigned slot = 0; slot < slots && slot < KERNTAP_DUMP_SLOTS; ++slot) {
    if (const unsigned state = control.slots[slot]; (state & KERNTAP_DUMP_RUNNING) != 0) {
      header.tickets[running++ % KERNTAP_DUMP_TICKETS] = state & ~3U;
      muted += (state & KERNTAP_DUMP_MUTED) != 0 ? 1 : 0;
    }
  }
  if (slots > KERNTAP_DUMP_SLOTS || running > KERNTAP_DUMP_TICKETS) {
    header.tickets[0] = KERNTAP_DUMP_CROWDED;
  }
  if (slots <= KERNTAP_DUMP_SLOTS && muted == running) {
    return running == 0 ? kPrintInstead : kLeftOut;
  }
  return reinterpret_cast<unsigned long long>(&control) + KERNTAP_DUMP_RECORDS_OFFSET;
}

__device__ inline void count_loss(Control& control, EpochCount lost, unsigned calls) {
  // An atomic on host memory is slow, so it is left to whoever has counted last.
  if (const unsigned long long total = lost.add(calls) + calls; lost.value() == total) {
    atomicMax(const_cast<unsigned long long*>(&control.lost), total);
    __threadfence_system();
  }
}

/// Completes the header, and stores all but its epoch. Returns the address for the values.
__device__ __noinline__ inline unsigned long long open_record(Control& control,
                                                              const DumpLabel& label,
                                                              kerntap_dump_header& header) {
  const unsigned epoch = control.epoch;
  const unsigned capacity = control.capacity;
  auto* counters = reinterpret_cast<unsigned long long*>(control.counters);
  const unsigned long long records = take_tickets(control, header);
  if (records <= kLeftOut) {
    return records;
  }
  const char* file = base_name(label.file);
  header.line = label.line;
  header.label_bytes = text_bytes(name_of(label));
  header.file_bytes = text_bytes(file);
  const auto threads = static_cast<unsigned>(__popc(header.lanes));
  const unsigned front = KERNTAP_DUMP_FRONT_UNITS(header);
  header.units =
      front + KERNTAP_DUMP_UNITS(threads * header.count * KERNTAP_TYPE_BYTES(header.type));
  asm("mov.u64 %0, %%gridid;" : "=l"(header.launch));

  EpochCount cursor(counters, epoch);
  const unsigned long long position =
      cursor.value() < capacity ? cursor.add(header.units) : capacity;
  if (position + header.units > capacity) {
    count_loss(control, {counters + 1, epoch}, header.kind != KERNTAP_DUMP_MISTAKE ? threads : 0);
    return kLeftOut;
  }
  header.position = static_cast<unsigned>(position);
  const unsigned long long address = records + (position * KERNTAP_DUMP_UNIT);
  Packer packer(address);
  for (unsigned unit = 0; unit < sizeof header / KERNTAP_DUMP_UNIT; ++unit) {
    packer.add(Memory{&header, 128, 128}(unit), KERNTAP_DUMP_UNIT);
  }
  packer.add(name_of(label), header.label_bytes);
  packer.add(file, header.file_bytes);
  packer.finish();
  header.epoch = epoch;
  return address + (1ULL * front * KERNTAP_DUMP_UNIT);
}

/// The lanes that are making this same call now. The compiler may have merged several.
__device__ inline unsigned lanes_in_call([[maybe_unused]] const DumpLabel& label,
                                         const kerntap_dump_header& header) {
#if __CUDA_ARCH__ >= 700
  const unsigned active = __activemask();
  const auto pair = [](unsigned long long high, unsigned low) { return high << 32 | low; };
  return __match_any_sync(active, reinterpret_cast<unsigned long long>(label.text)) &
         __match_any_sync(active, reinterpret_cast<unsigned long long>(label.file)) &
         __match_any_sync(active, pair(label.line, header.type)) &
         __match_any_sync(active, pair(header.count, header.stride));
#else
  return header.lanes;
#endif
}

__device__ inline void store(unsigned long long address, Bits bits, unsigned bytes) {
  if (bytes == 1) {
    *reinterpret_cast<unsigned char*>(address) = static_cast<unsigned char>(bits.low);
  } else if (bytes == 2) {
    *reinterpret_cast<unsigned short*>(address) = static_cast<unsigned short>(bits.low);
  } else if (bytes == 4) {
    *reinterpret_cast<unsigned*>(address) = static_cast<unsigned>(bits.low);
  } else if (bytes == 8) {
    *reinterpret_cast<unsigned long long*>(address) = bits.low;
  } else {
    *reinterpret_cast<ulonglong2*>(address) = {bits.low, bits.high};
  }
}

/// Returns kPrintInstead, kLeftOut, or else where the values went.
template <typename Source>
__device__ __noinline__ unsigned long long record_values(const DumpLabel& label,
                                                         kerntap_dump_header& header,
                                                         const Source& source) {
  auto* control = reinterpret_cast<Control*>(kerntap_dump_port_1);
  if (control == nullptr) {
    return kPrintInstead;
  }
  const unsigned own = header.lanes;
  const unsigned lanes = header.kind == KERNTAP_DUMP_FRAGMENT ? lanes_in_call(label, header) : own;
  const auto rank = static_cast<unsigned>(__popc(lanes & (own - 1)));
  header.lanes = lanes;
  const unsigned long long values =
      __shfl_sync(lanes, rank == 0 ? open_record(*control, label, header) : 0,
                  __ffs(static_cast<int>(lanes)) - 1);
  if (values <= kLeftOut) {
    return values;
  }
  const unsigned bytes = KERNTAP_TYPE_BYTES(header.type);
  const auto threads = static_cast<unsigned long long>(__popc(lanes));
  Packer alone(values);
#pragma unroll 1
  for (unsigned index = 0; index < header.count; ++index) {
    const Bits bits = source(index * header.stride);
    if (threads == 1) {
      alone.add(bits, bytes);
    } else {
      store(values + (((index * threads) + rank) * bytes), bits, bytes);
    }
  }
  alone.finish();
  __threadfence_system();
  __syncwarp(lanes);
  if (rank == 0) {
    const unsigned long long front_bytes =
        1ULL * KERNTAP_DUMP_FRONT_UNITS(header) * KERNTAP_DUMP_UNIT;
    reinterpret_cast<volatile kerntap_dump_header*>(values - front_bytes)->epoch = header.epoch;
    __threadfence_system();
  }
  __syncwarp(lanes);  // No lane goes on, perhaps to fault, until the record is whole.
  return values;
}

/// One caller of each mistake at each line gets the word that says it is told, and the others null.
__device__ inline unsigned* claim(const DumpLabel& label, long long subject) {
  const auto text = static_cast<unsigned>(reinterpret_cast<unsigned long long>(label.text));
  const unsigned key =
      ((label.line * 2654435761U) + (text * 40503U) + static_cast<unsigned>(subject)) | 1U << 31;
  for (unsigned tries = 0; tries < KERNTAP_DUMP_TOLD; ++tries) {
    unsigned* told = &kerntap_dump_told_1[(key + tries) % KERNTAP_DUMP_TOLD];
    unsigned seen = *static_cast<volatile unsigned*>(told);
    seen = seen != 0 ? seen : atomicCAS(told, 0, key);
    if (seen == 0 || seen == key) {
      return seen == 0 ? told : nullptr;
    }
  }
  return nullptr;
}

__device__ __noinline__ inline void complain(const DumpLabel& label,
                                             const kerntap_dump_caller& caller,
                                             const kerntap_dump_mistake& mistake) {
  unsigned* told = claim(label, mistake.subject);
  if (told == nullptr) {
    return;
  }
  const kerntap_dump_request request = kerntap_dump_complaint();
  kerntap_dump_header header = kerntap_dump_describe(&request, &caller);
  const unsigned long long outcome = record_values(label, header, Memory{&mistake, 64, 64});
  if (outcome == kPrintInstead) {
    print_mistake(label, mistake);
  } else if (outcome == kLeftOut) {
    atomicExch(told, 0);  // A later launch may be recorded, and find room.
  }
}

/// All that a dump does, kept out of line so that it changes the kernel little.
template <typename Source>
__device__ __noinline__ void dump(const DumpLabel& label, const kerntap_dump_request& request,
                                  const Source& source) {
  const long long plane = 1LL * gridDim.x * gridDim.y;
  const kerntap_dump_caller caller{
      (plane * blockIdx.z) + (1LL * gridDim.x * blockIdx.y) + blockIdx.x,
      plane * gridDim.z,
      gridDim.x,
      gridDim.y,
      (((threadIdx.z * blockDim.y) + threadIdx.y) * blockDim.x) + threadIdx.x,
      blockDim.x * blockDim.y * blockDim.z};
  if (const kerntap_dump_mistake mistake = kerntap_dump_check(&request, &caller);
      mistake.subject != KERNTAP_DUMP_SOUND) {
    complain(label, caller, mistake);
  } else if (kerntap_dump_has_block(&request, &caller) == 0) {
    return;
  } else if (kerntap_dump_has_thread(&request, &caller) != 0) {
    kerntap_dump_header header = kerntap_dump_describe(&request, &caller);
    if (record_values(label, header, source) == kPrintInstead) {
      print_values(label, header, caller.thread, source);
    }
  } else if (request.kind == KERNTAP_DUMP_TILE) {
    complain(label, caller, kerntap_dump_bystander(&request, &caller));
  }
}

}  // namespace kerntap::dump_detail
// NOLINTEND(modernize-avoid-c-arrays)
