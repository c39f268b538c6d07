#include <cstdio>
#include <exception>
#include <kerntap/model.hpp>

int main(int /*argc*/, char** argv) try {
  const kerntap::CostModel costs = kerntap::CostModel::load(argv[1]);
  const kerntap::Prediction cost = costs.predict("scale", 4500);
  std::printf("%.0f us\n", 1e6 * cost.seconds);
  return cost.covered && cost.low <= cost.high ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
