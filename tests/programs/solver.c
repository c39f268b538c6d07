// What the manual calls ./solver: two marked kernels at several sizes, and a dump.
#include <kerntap/trace.h>
#include <stddef.h>

static void launch(const char* name, int size) {
  kerntap_cpu_launch_begin(name, &(kerntap_facts){.m = size, .flops = size});
  for (volatile int step = 0; step < size; ++step) {
  }
  kerntap_cpu_launch_end(NULL);
}

int main(void) {
  for (int turn = 0; turn < 24; ++turn) {
    launch("gemm", 1000 << (turn % 8));
    launch("stencil", 100 << (turn % 8));
  }
  const double values[] = {0, 1, 2, 3};
  kerntap_dump("acc", KERNTAP_TYPE_FLOAT64, values, 4, 0, __FILE__, __LINE__);
  return 0;
}
