#include "features/models/model_fit.hpp"

#include "features/models/formula_search.hpp"
#include "query/sums/quantile.hpp"

namespace kerntap::tool {
namespace {

/// A sample that is this many times slower or faster than its prediction is an outlier.
constexpr double kOutlierFactor = 3;
/// The interval takes only so many samples of each size, so that no one size decides it.
constexpr size_t kMaxSamplesOfSize = 16;

SearchSpace space_for(const model::Entry& entry, double wave) {
  SearchSpace space;
  for (size_t axis = 0; axis < space.variables.size(); ++axis) {
    space.variables.at(axis) = entry.domain.axes.at(axis).is_free() ? 1 : 0;
  }
  if (entry.input == model::Input::kSizes) {
    space.tiles = {8, 16, 32, 64, 128, 256};
  } else if (wave > 1 && wave < model::kMaxSize) {
    space.tiles = {wave};
  }
  return space;
}

/// Measures the error at sizes that a fit has not seen. It repeats the whole search without each
/// fold, so that not even the choice of a form has seen them.
model::HeldOut judge(std::span<const Point> points, const SampleSizes& sizes,
                     const SearchSpace& space) {
  std::vector<double> errors;
  std::vector<double> ratios = {1};
  for (size_t fold = 0; fold < kFolds; ++fold) {
    const auto [seen, unseen] = hold_out(points, fold);
    const model::Formula formula = search_formula(seen, space);
    for (const Point& point : unseen) {
      const double predicted = formula.at(point.variables);
      errors.push_back(std::abs((predicted / point.seconds) - 1));
      const std::span<const Sample> samples = sizes.at(point.source);
      const size_t taken = std::min(samples.size(), kMaxSamplesOfSize);
      for (size_t index = 0; index < taken; ++index) {
        ratios.push_back(samples[((2 * index) + 1) * samples.size() / (2 * taken)].seconds /
                         predicted);
      }
    }
  }
  return {.median_error = median(errors),
          .p90_error = quantile(errors, 0.9),
          .low_factor = std::min(1.0, quantile(ratios, 0.05)),
          .high_factor = std::max(1.0, quantile(ratios, 0.95))};
}

}  // namespace

ModelFit fit_model(const SampleKey& key, const SampleGroup& group, const SampleSizes& sizes) {
  ModelFit fit = describe_samples(key, group, sizes);
  if (fit.shortfall) {
    return fit;
  }
  model::Entry& entry = fit.entry;
  Points points = sizes.points();
  for (Point& point : points) {
    point.variables = entry.domain.variables(point.variables);
  }
  const SearchSpace space = space_for(entry, group.wave);
  entry.formula = search_formula(points, space);
  entry.held_out = judge(points, sizes, space);
  for (size_t index = 0; index < sizes.count(); ++index) {
    const double predicted = entry.predict(sizes.at(index).front().sizes).seconds;
    for (const Sample& sample : sizes.at(index)) {
      const double ratio = sample.seconds / predicted;
      entry.outliers += ratio > kOutlierFactor || ratio < 1 / kOutlierFactor ? 1 : 0;
    }
  }
  return fit;
}

ModelFit describe_samples(const SampleKey& key, const SampleGroup& group,
                          const SampleSizes& sizes) {
  return {.entry = {.subject = key.subject,
                    .input = key.input,
                    .domain = sizes.domain(),
                    .samples = sizes.all().size(),
                    .distinct_sizes = sizes.count()},
          .shortfall = sizes.shortfall(),
          .unused = group.unused};
}

std::vector<ModelFit> fit_models(SampleGroups groups) {
  keep_best_inputs(groups);
  std::vector<SampleGroups::value_type*> jobs;
  for (auto& job : groups) {
    jobs.push_back(&job);
  }
  return fit_in_parallel(jobs, [](SampleGroups::value_type* job) {
    auto& [key, group] = *job;
    return fit_model(key, group, SampleSizes(std::move(group.samples)));
  });
}

std::optional<std::string> model_file_text(const std::vector<ModelFit>& fits) {
  std::vector<model::Entry> entries;
  for (const ModelFit& fit : fits) {
    if (!fit.shortfall) {
      entries.push_back(fit.entry);
    }
  }
  return entries.empty() ? std::nullopt : std::optional(model::file_text(entries));
}

}  // namespace kerntap::tool
