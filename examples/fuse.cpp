// A softmax over the rows of a matrix, as fused arrays on the best device.
// Try: kerntap run --live=kernel,jit -- build/examples/fuse
#include <iostream>
#include <kerntap/array.hpp>

namespace kt = kerntap;

int main() try {
  const kt::Array scores =
      kt::sin(kt::arange(512 * 1024, kt::DType::kFloat32)).reshape({512, 1024});
  kt::eval(scores);

  const kt::Array weights = kt::exp(scores - kt::max(scores, 1, true));
  const kt::Array softmax = weights / kt::sum(weights, 1, true);
  std::cout << kt::explain(softmax);
  std::cout << "On " << softmax.device().info().id << ", the first row adds up to "
            << kt::sum(softmax[0]).item<float>() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
