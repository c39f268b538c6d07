// Fits a cost model to each group of samples, and measures its error on sizes that it has not seen.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "features/models/sample_sizes.hpp"
#include "features/models/samples.hpp"
#include "model/entry.hpp"
#include "read/support/in_parallel.hpp"
#include "read/support/meter.hpp"

namespace kerntap::tool {

struct ModelFit {
  /// With a shortfall it has no formula, and only describes the samples.
  model::Entry entry;
  std::optional<Shortfall> shortfall;
  UnusedLaunches unused;
};

/// A fit that only describes the samples, and has no formula yet.
ModelFit describe_samples(const SampleKey& key, const SampleGroup& group, const SampleSizes& sizes);

/// `sizes` holds the group's samples.
ModelFit fit_model(const SampleKey& key, const SampleGroup& group, const SampleSizes& sizes);

/// Calls `fit` with each job on all cores, shows the progress, and returns the results in order.
template <typename Job, typename Fit>
auto fit_in_parallel(const std::vector<Job>& jobs, const Fit& fit) {
  const read::Step step("fitting models", jobs.size());
  std::vector<std::invoke_result_t<Fit, const Job&>> results;
  read::in_parallel(
      jobs.size(), [&](size_t index) { return fit(jobs[index]); },
      [&results](auto result) {
        results.push_back(std::move(result));
        ++read::meter.done;
      });
  return results;
}

/// Fits one model for each subject.
std::vector<ModelFit> fit_models(SampleGroups groups);

/// The model file with the fits that succeeded, or nothing if none did.
std::optional<std::string> model_file_text(const std::vector<ModelFit>& fits);

}  // namespace kerntap::tool
