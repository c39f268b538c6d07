// Tiny OpenCL launches with three arguments. measure.hpp describes its arguments.
#include "measure.hpp"
#include "programs/opencl/opencl.hpp"

int main(int argc, char** argv) {
  const test::OpenCl cl;
  cl_command_queue queue = cl.queue();
  cl_kernel kernel =
      cl.kernel("kernel void tiny(global float* x, int n, float a) { x[n] += a; }", "tiny");
  test::set_args(kernel, cl.buffer(64), 3, 0.5F);
  bench::measure(
      argc, argv, [&] { test::launch(queue, kernel); }, [&] { test::check(clFinish(queue)); });
}
