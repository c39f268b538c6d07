// Dumps of CUTLASS's and CuTe's own types. The dump's header comes first, before they are defined.
#include <kerntap/dump.cuh>
//
#include <cutlass/array.h>
#include <cutlass/complex.h>
#include <cutlass/numeric_types.h>

#include <cute/tensor.hpp>

#include "gpu/programs/check.hpp"

namespace kt = kerntap;

namespace {

/// -3, -2, -1, 0, 1, 2, 3, 4, which every signed type holds.
template <typename Array>
__device__ void dump_ramp(const char* label, int first = -3) {
  Array values;
  for (int index = 0; index < 8; ++index) {
    values[index] = typename Array::Element(first + index);
  }
  kt::dump_fragment(label, values);
}

__global__ void arrays() {
  using namespace cutlass;
  dump_ramp<Array<half_t, 8>>("float16");
  dump_ramp<AlignedArray<bfloat16_t, 8>>("bfloat16");
  dump_ramp<Array<tfloat32_t, 8>>("tfloat32");
  dump_ramp<Array<float_e4m3_t, 8>>("float8_e4m3");
  dump_ramp<Array<float_e5m2_t, 8>>("float8_e5m2");
  dump_ramp<Array<float_e2m1_t, 8>>("float4_e2m1");
  dump_ramp<Array<int4b_t, 8>>("int4");
  dump_ramp<Array<uint4b_t, 8>>("uint4", 8);
  kt::dump_fragment("complex64", complex<float>(1, -2));
}

template <typename Tensor>
__device__ void number_by_coordinates(Tensor& tensor, int modulus = 2048) {
  if (threadIdx.x == 0) {
    for (int row = 0; row < cute::size<0>(tensor); ++row) {
      for (int column = 0; column < cute::size<1>(tensor); ++column) {
        tensor(row, column) = typename Tensor::value_type(((row * 100) + column) % modulus);
      }
    }
  }
  __syncthreads();
}

__global__ void tensors(int rows) {
  using namespace cute;
  __shared__ array_aligned<half_t, size_t{16} * 64, 1024> storage;
  const Layout<Shape<_16, _64>, Stride<_64, _1>> row_major;
  auto swizzled =
      make_tensor(make_smem_ptr(storage.data()), composition(Swizzle<3, 3, 3>{}, row_major));
  number_by_coordinates(swizzled);
  kt::dump_shared("swizzled", swizzled);
  kt::dump_shared("stored", storage.data(), size(swizzled), {.row_length = _64{}});

  auto column = swizzled(_, threadIdx.x);
  auto registers = make_fragment_like(column);
  copy(column, registers);
  kt::dump_fragment("registers", registers);
  __syncthreads();

  auto dynamic = make_tensor(make_smem_ptr(storage.data()), make_shape(rows, 5));
  number_by_coordinates(dynamic);
  kt::dump_shared("dynamic", dynamic);
  kt::dump_fragment("dynamic_column", dynamic(_, 2), {.threads = 1});
  __syncthreads();

  auto nibbles = make_tensor(make_smem_ptr<uint4b_t>(storage.data()), Shape<_4, _8>{});
  number_by_coordinates(nibbles, 16);
  kt::dump_shared("nibbles", nibbles);
}

}  // namespace

int main() {
  arrays<<<1, 1>>>();
  tensors<<<1, 32>>>(3);
  test::check(cudaDeviceSynchronize());
}
