// One kernel on every device of this machine.
#include <iostream>
#include <kerntap/compute.hpp>
#include <vector>

namespace kt = kerntap;

namespace {

constexpr const char* kCuda = R"(
__global__ void saxpy(float* y, const float* x, float a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += a * x[i];
})";

constexpr const char* kOpenCl = R"(
kernel void saxpy(global float* y, global const float* x, float a) {
  size_t i = get_global_id(0);
  y[i] += a * x[i];
})";

kt::Kernel saxpy_for(const kt::Device& device) {
  if (device.backend() != kt::Backend::kCpu) {
    return device.compile(device.backend() == kt::Backend::kCuda ? kCuda : kOpenCl).kernel("saxpy");
  }
  return device.kernel("saxpy", [](kt::IndexRange range, float* y, const float* x, float a) {
    for (const size_t i : range) {
      y[i] += a * x[i];
    }
  });
}

}  // namespace

int main() try {
  const int n = 1 << 22;
  const std::vector<float> ones(n, 1);
  for (const kt::DeviceInfo& info : kt::Device::list()) {
    const kt::Device device = kt::Device::open(info.id);
    const kt::Kernel saxpy = saxpy_for(device);
    const kt::Buffer<float> x = device.buffer<float>(n);
    const kt::Buffer<float> y = device.buffer<float>(n);
    const kt::Event copied = x.write(ones, {.queue = device.new_queue()});
    y.fill(3);
    const kt::Event done =
        saxpy.launch({.grid = {n / 256}, .block = {256}, .after = {copied}}, y, x, 2.0F);
    std::cout << info.id << ", " << info.name << ": y[0] = " << y.to_vector()[0] << " in "
              << done.duration().count() / 1000 << " us\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
