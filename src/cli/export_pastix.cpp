// `kerntap export --to pastix`: writes cost models or their samples for the solver PaStiX.
#include "cli/export_pastix.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/support/output.hpp"
#include "cli/support/output_file.hpp"
#include "features/models/models.hpp"
#include "output/units.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {
namespace {

void require_one(const SampleGroups& samples, std::string model::Subject::* part,
                 std::string_view name) {
  std::set<std::string_view> all;
  for (const auto& [key, group] : samples) {
    all.insert(key.subject.*part);
  }
  if (all.size() > 1) {
    throw Failure(fmt::format("this file of PaStiX's is for one {0}; choose with --{0} from: {1}",
                              name, fmt::join(all, "; ")));
  }
}

void require_exportable(const SampleGroups& samples) {
  if (samples.empty()) {
    throw Failure(
        "there are no samples for PaStiX, which takes gemm, trsm, getrf, hetrf, potrf and sytrf "
        "with their sizes, in the precisions s, d, c and z");
  }
  require_one(samples, &model::Subject::device, "device");
  for (const auto& [key, group] : samples) {
    if (key.subject.precision.empty()) {
      throw Failure(fmt::format("the precision of {} is unknown; give --precision s, d, c or z",
                                key.subject.kernel));
    }
  }
}

void tell_if_thinned(const SampleGroups& samples) {
  UnusedLaunches unused;
  for (const auto& [key, group] : samples) {
    unused.add(group.unused);
  }
  if (unused.thinned > 0) {
    tell(fmt::format("to bound memory, {} launches at the commonest sizes were skipped at random",
                     count_text(unused.thinned)));
  }
}

std::string coefficient_file(const SampleGroups& samples) {
  const std::vector<PastixFit> fits = fit_pastix(samples);
  tell(shortfalls_text({fits.begin(), fits.end()}));
  if (std::ranges::all_of(fits, [](const auto& fit) { return fit.shortfall.has_value(); })) {
    throw Failure("no kernel has enough samples, so nothing was written");
  }
  for (const PastixFit& fit : fits) {
    if (fit.is_narrow) {
      tell(
          fmt::format("{} {} holds only for {}, and PaStiX will use it at all sizes; vary each "
                      "size by itself",
                      fit.entry.subject.kernel, fit.entry.subject.precision, fit.entry.coverage()));
    }
  }
  return pastix_coefficients(fits);
}

}  // namespace

int export_to_pastix(const ExportOptions& options) {
  OutputFile file(options.output, OutputFile::Readers::kUsual);
  const SampleGroups samples = pastix_samples(
      read_samples(options.inputs, options.samples, options.output), options.variant.choice());
  require_exportable(samples);
  if (options.writes_samples) {
    require_one(samples, &model::Subject::precision, "precision");
    tell_if_thinned(samples);
  }
  file.write(options.writes_samples ? pastix_sample_file(samples) : coefficient_file(samples));
  file.finish();
  return 0;
}

}  // namespace kerntap::tool
