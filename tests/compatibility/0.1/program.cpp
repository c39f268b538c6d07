// Marks, dumps, a launch and a fused sum, on the first OpenCL device.
#include <cstdio>
#include <exception>
#include <kerntap/array.hpp>
#include <kerntap/compute.hpp>
#include <kerntap/flops.hpp>
#include <kerntap/trace.hpp>
#include <vector>

namespace kt = kerntap;

constexpr const char* kSource = R"(
kernel void saxpy(global float* y, global const float* x, float a) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
})";

int main() try {
  const int n = 256;
  const kt::Range phase("solve");
  const std::vector<float> ones(n, 1);
  {
    kt::CpuLaunch gemm("gemm", {.m = 4, .n = 4, .group = "panel"});
    gemm.set({.k = 2, .flops = kt::flops::gemm(4, 4, 2).real()});
    kt::dump("tile", std::vector{1.5, -2.0, 0.25, 8.0}, 2);
  }
  const kt::Device device = kt::Device::open("opencl");
  const kt::Kernel saxpy = device.compile(kSource).kernel("saxpy");
  const kt::Buffer<float> x = device.buffer<float>(n);
  const kt::Buffer<float> y = device.buffer<float>(n);
  const kt::Event copied = x.write(ones, {.queue = device.new_queue()});
  y.fill(3);
  {
    const kt::DeviceWork work("axpy", {.m = n, .flops = 2.0 * n, .bytes = 12.0 * n});
    saxpy.launch({.grid = {n / 64}, .block = {64}, .after = {copied}}, y, x, 2.0F).wait();
  }
  kt::set_device(device);
  kt::set_max_jit_length(20);
  const kt::Array a = kt::Array::from(y.to_vector());
  std::printf("%g\n", kt::sum(a * a + 1.0F).item<float>());
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
