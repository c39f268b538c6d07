// Connects the kernels that include dump.cuh to a buffer, and collects what they write.
#pragma once

#include <cstdint>
#include <span>

#include "taps/cuda/api.hpp"
#include "taps/cuda/streams.hpp"

namespace kerntap::cuda {

/// The address of the variable through which a kernel finds its buffer, or 0 if its module has
/// none. `kernel` is a CUfunction or a CUkernel.
CUdeviceptr find_dump_port(const void* kernel);

/// A launch whose kernel may dump. Its id is 0 if it is not being recorded.
struct Dumper {
  CUdeviceptr port;
  uint64_t launch;
};

/// Stands for one call's dumpers: a kernel, or the nodes of a graph. It is false if they will
/// print.
struct DumpTicket {
  CUcontext context = nullptr;
  CUstream handle = nullptr;
  CUdeviceptr slot = 0;
  uint32_t number = 0;

  explicit operator bool() const { return number != 0; }
};

/// Call these just before and after the driver takes the launches.
DumpTicket begin_dumping(const Call& call, const Stream* stream, CUstream handle,
                         std::span<const Dumper> dumpers);
void end_dumping(const DumpTicket& ticket);

/// Copies new records into the trace. It costs one load in a program with no dumps.
void collect_dumps();

/// The same when no more will come, after a fault or at exit. Returns whether there are dumps.
bool collect_last_dumps();

void forget_dump_buffer(CUcontext context);

}  // namespace kerntap::cuda
