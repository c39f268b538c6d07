// The entry points that a loader calls in a library named by OPENCL_LAYERS.
#include <cstdlib>
#include <span>

#include "format/settings.hpp"
#include "record/recorder.h"
#include "taps/common/survive.hpp"
#include "taps/opencl/entry/path_list.hpp"
#include "taps/opencl/entry/routes.hpp"

namespace kerntap::opencl {
namespace {

constexpr cl_uint kLayerApiVersionQuery = 0x4240;
constexpr cl_uint kLayerNameQuery = 0x4241;
constexpr cl_uint kLayerApiVersion = 100;

/// The loader may have cut OPENCL_LAYERS short. Child processes must get this layer, which is first
/// in the list, and the one that they would get untraced.
void repair_layer_list() {
  const PathList layers("OPENCL_LAYERS", format::kOpenClLayersVariable);
  if (layers.was_split && layers.entries.size() > 1) {
    setenv("OPENCL_LAYERS", (layers.entries[0] + ':' + layers.entries[1]).c_str(), 1);
  }
}

}  // namespace
}  // namespace kerntap::opencl

// NOLINTBEGIN(readability-identifier-naming): the loader looks these names up.
#pragma GCC visibility push(default)
extern "C" {

cl_int clGetLayerInfo(cl_uint name, size_t size, void* value, size_t* size_out) {
  using namespace kerntap::opencl;
  if (name == kLayerApiVersionQuery) {
    return answer(std::span(&kLayerApiVersion, 1), size, value, size_out);
  }
  if (name == kLayerNameQuery) {
    return answer(std::span("kerntap"), size, value, size_out);
  }
  return CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* next, cl_uint* entries_out,
                   const cl_icd_dispatch** table_out) {
  if (next == nullptr || entries_out == nullptr || table_out == nullptr ||
      kerntap_recorder_enabled() == 0) {
    return CL_INVALID_VALUE;
  }
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  kerntap::taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
    kerntap::opencl::repair_layer_list();
    const std::span<void* const> table = kerntap::opencl::attach_as_layer(*next, entries);
    *table_out = reinterpret_cast<const cl_icd_dispatch*>(table.data());
    *entries_out = static_cast<cl_uint>(table.size());
    status = CL_SUCCESS;
  });
  return status;
}

cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* next, cl_uint* entries_out,
                                 const cl_icd_dispatch** table_out,
                                 const cl_ulong* /*properties*/) {
  return clInitLayer(entries, next, entries_out, table_out);
}

/// There is nothing to undo: the library stays loaded, and the trace is whole at every instant.
cl_int clDeinitLayer() {
  return CL_SUCCESS;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
