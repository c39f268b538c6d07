// A second source file of cuda_dumps.
#include <kerntap/dump.cuh>

__global__ void other_tagged(int tag) {
  kerntap::dump_fragment("tag", tag);
  kerntap::dump_fragment("tag", tag);
}

void launch_from_other_file(int tag, cudaStream_t stream) {
  other_tagged<<<1, 32, 0, stream>>>(tag);
}
