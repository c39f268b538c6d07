// A .npy file.
#include <functional>
#include <numeric>

#include "fuzz/target.hpp"
#include "read/dumps/npy.hpp"
#include "read/error.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap::read;
  try {
    const NpyFile array = read_npy(scratch_file("array.npy", input));
    expect(array.size() ==
           std::accumulate(array.shape.begin(), array.shape.end(), uint64_t{1}, std::multiplies()));
  } catch (const TraceError& error) {
    expect(error.what()[0] != '\0');
  }
}
