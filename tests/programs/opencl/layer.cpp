#include "programs/opencl/layer.hpp"

#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetLayerInfo(cl_layer_info /*name*/, size_t /*size*/, void* value, size_t* /*size_out*/) {
  *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint /*entries*/, const cl_icd_dispatch* target, cl_uint* entries_out,
                   const cl_icd_dispatch** table_out) {
  *entries_out = sizeof(cl_icd_dispatch) / sizeof(void*);
  *table_out = test::start_layer(target);
  return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
