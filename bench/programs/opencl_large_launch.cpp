// large_launch.hpp describes it.
#include "large_launch.hpp"
#include "programs/opencl/opencl.hpp"

int main(int argc, char** argv) {
  test::require(argc > 1);
  std::vector<float> values = bench::random_floats(argv);
  const size_t count = values.size();
  const test::OpenCl cl;
  cl_command_queue queue = cl.queue();
  cl_mem x = cl.buffer(count * sizeof(float));
  test::check(clEnqueueWriteBuffer(queue, x, CL_TRUE, 0, count * sizeof(float), values.data(), 0,
                                   nullptr, nullptr));
  cl_kernel kernel =
      cl.kernel("kernel void scale(global float* x) { x[get_global_id(0)] *= 1.5f; }", "scale");
  test::set_args(kernel, x);
  bench::measure_large_launch(
      argc, argv, values,
      [&] {
        test::check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr,
                                           nullptr));
        test::check(clFinish(queue));
      },
      [&] {
        test::check(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, count * sizeof(float), values.data(),
                                        0, nullptr, nullptr));
      });
}
