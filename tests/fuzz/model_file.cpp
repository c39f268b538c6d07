// A model file.
#include <kerntap/model.hpp>

#include "fuzz/target.hpp"

void fuzz(std::string_view input) {
  try {
    const auto costs = kerntap::CostModel::load(scratch_file("model.json", input));
    for (const kerntap::KernelModel& kernel : costs.kernels()) {
      for (const uint64_t size : {uint64_t{0}, uint64_t{100}, UINT64_MAX}) {
        const kerntap::Prediction answer = kernel.predict(size, 64, size);
        expect(0 <= answer.low && answer.low <= answer.seconds && answer.seconds <= answer.high);
      }
    }
  } catch (const kerntap::ModelError& error) {
    expect(error.what()[0] != '\0');
  }
}
