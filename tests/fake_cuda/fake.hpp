// Stand-ins for the driver and CUPTI, which let a test program play their part towards the tap.
// It checks the tap's logic. Only the tests in tests/gpu say anything of the real ones.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cupti.h>

#include <cstdint>
#include <vector>

namespace fake {

/// What a CUfunction points to.
struct Kernel {
  const char* symbol;
  size_t parameter_count = 1;
  bool includes_dump_header = false;
  uint64_t dump_port = 0;  ///< The variable that its module then has. A CUmodule points here too.
  const size_t* parameter_sizes = nullptr;  ///< Without these, its parameters are all ints.
};

/// What a CUstream points to.
struct Stream {
  uint32_t id;
  bool capturing = false;
  bool halted = false;  ///< Until it is, what is sent to it runs at once.
  uint32_t device = 0;
  bool refuses_writes = false;
  CUgraphNode last_node = nullptr;  ///< What a launch becomes while the stream is being captured.

  /// CUPTI does not count a stream of its own, which comes before those of the program.
  [[nodiscard]] uint32_t number_in_records() const { return id - 1; }
};

/// The only address of pinned memory. The driver takes all others for pageable.
inline void* const kPinned = reinterpret_cast<void*>(0x20000);

/// What a CUgraphNode points to. A CUgraph points to a vector of them, which run in a row.
struct Node {
  uint64_t id;
  CUDA_KERNEL_NODE_PARAMS kernel;
};
using Graph = std::vector<Node>;

/// A call's parameters, as in CUPTI's struct for its function.
struct Parameters {
  // NOLINTBEGIN(google-explicit-constructor)
  Parameters(std::nullptr_t) {}
  template <typename Struct>
  Parameters(const Struct* given)
      : address(static_cast<const void*>(given)), bytes(sizeof(Struct)) {}
  // NOLINTEND(google-explicit-constructor)

  const void* address = nullptr;
  size_t bytes = 0;
};

/// Looks a function of the driver up and calls it. The driver makes CUPTI's callbacks, runs
/// `inside` between them, and answers with `result`. This returns the call's correlation id.
uint32_t call(const char* name, Parameters parameters, CUresult result = CUDA_SUCCESS,
              void (*inside)() = nullptr);

/// Tells CUPTI's subscriber that instantiating a graph has copied a node.
void clone_node(Node& original, uint64_t id);

/// Whether CUPTI has been asked for records.
bool has_records_on();

/// Queues a record for the next flush, if records are on.
void add_record(const void* record, size_t bytes);

/// Skips correlation ids, as calls that the tap does not watch do.
void skip_calls(uint32_t count);

void drop_records(size_t count);

/// Stands for CUPTI's _v2 interface, which headers before CUDA 13.2 lack. It fails once the older
/// interface has been used.
CUptiResult enable_with_v2() __asm__("cuptiActivityEnable_v2");

}  // namespace fake
#pragma GCC visibility pop
