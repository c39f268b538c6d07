#include "features/models/pastix_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "output/text.hpp"
#include "read/tables/pastix.hpp"

namespace kerntap::tool {
namespace {

namespace pastix = read::pastix;

constexpr size_t kMaxTitleColumns = 60;

template <typename Names>
size_t number_of(const Names& names, std::string_view name) {
  return static_cast<size_t>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

std::string pastix_coefficients(const std::vector<PastixFit>& fits) {
  // A kernel's own samples go before those of its family.
  std::map<std::pair<size_t, size_t>, const PastixFit*> rows;
  for (const PastixFit& fit : fits) {
    const model::Subject& subject = fit.entry.subject;
    for (const std::string_view kernel : pastix_kernels(subject.kernel)) {
      const std::pair key(number_of(pastix::kPrecisionNames, subject.precision),
                          number_of(pastix::kKernelNames, kernel));
      if (!fit.shortfall && (kernel == subject.kernel || !rows.contains(key))) {
        rows[key] = &fit;
      }
    }
  }
  const std::string& device = fits.front().entry.subject.device;
  std::string out = fmt::format(
      "# Seconds as polynomials of the sizes, fitted by kerntap.\n"
      "# After the model's name, each line is precision;kernel;a0;a1;...\n"
      "kerntap{}{}\n",
      device.empty() ? "" : " ", elide_end(printable(device), kMaxTitleColumns));
  for (const auto& [key, fit] : rows) {
    out += fmt::format("{};{};{:.9e}\n", key.first, pastix::kKernelNames.at(key.second),
                       fmt::join(fit->coefficients, ";"));
  }
  return out;
}

std::string pastix_sample_file(const SampleGroups& samples) {
  constexpr std::array<std::string_view, 4> kWords = {"single real", "double real",
                                                      "single complex", "double complex"};
  const auto& [first_key, first_group] = *samples.begin();
  const size_t precision = number_of(pastix::kPrecisionNames, first_key.subject.precision);
  std::string out = fmt::format("# {} Model data\n# Precision: {} - {} - {}\nKernel;M;N;K;Time\n",
                                first_group.on_cpu ? "CPU" : "GPU", precision,
                                pastix::kPrecisionLetters.at(precision), kWords.at(precision));
  for (const auto& [key, group] : samples) {
    const size_t id = number_of(pastix::kKernelNames, pastix_kernels(key.subject.kernel).front());
    for (const Sample& sample : group.samples) {
      out += fmt::format("{};{:.0f};{:e}\n", id, fmt::join(sample.sizes, ";"), sample.seconds);
    }
  }
  return out;
}

}  // namespace kerntap::tool
