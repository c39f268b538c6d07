// Fits cost models for the page, and chooses the samples that it draws beside them.
#include <algorithm>
#include <cmath>
#include <set>

#include "features/models/models.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kMostPlots = 48;
constexpr size_t kMostPlottedSizes = 150;
constexpr size_t kMostPlottedSamples = 5;

/// Up to `most` indices below `count`, evenly spread, with the first and the last.
std::vector<size_t> spread_over(size_t count, size_t most) {
  std::vector<size_t> indices(std::min(count, most));
  for (size_t place = 1; place < indices.size(); ++place) {
    indices[place] = place * (count - 1) / (indices.size() - 1);
  }
  return indices;
}

/// Chooses the sizes to draw. Half are spread evenly over the sizes that ran. The other half are
/// spread over their orders of magnitude, because a few large sizes often take most of the time.
std::set<size_t> plotted_sizes(const SampleSizes& sizes) {
  const std::vector<size_t> even = spread_over(sizes.count(), kMostPlottedSizes / 2);
  std::set<size_t> chosen(even.begin(), even.end());
  std::map<double, size_t> by_magnitude;
  for (size_t index = 0; index < sizes.count(); ++index) {
    const auto [m, n, k] = sizes.at(index).front().sizes;
    by_magnitude.emplace(std::log((m + 1) * (n + 1) * (k + 1)), index);
  }
  const double least = by_magnitude.begin()->first;
  const double step = 2 * (by_magnitude.rbegin()->first - least) / kMostPlottedSizes;
  for (auto next = by_magnitude.begin(); next != by_magnitude.end();
       next = by_magnitude.upper_bound(next->first + step)) {
    chosen.insert(next->second);
  }
  return chosen;
}

ModelPlot plot_of(const SampleKey& key, const SampleGroup& group, const SampleSizes& sizes) {
  ModelPlot plot{.entry = fit_model(key, group, sizes).entry};
  plot.one_in = 1 + ((group.unused.thinned + (plot.entry.samples / 2)) / plot.entry.samples);
  for (const size_t index : plotted_sizes(sizes)) {
    const std::span<const Sample> samples = sizes.at(index);
    ModelPlot::Size& size =
        plot.sizes.emplace_back(samples.front().sizes, plot.entry.predict(samples.front().sizes));
    for (const size_t place : spread_over(samples.size(), kMostPlottedSamples)) {
      size.seconds.push_back(samples[place].seconds);
    }
  }
  return plot;
}

}  // namespace

ModelPlots plot_models(SampleCollector&& samples) {
  SampleGroups groups = std::move(samples).finish();
  keep_best_inputs(groups);
  std::multimap<double, SampleGroups::value_type*, std::greater<>> by_time;
  for (auto& group : groups) {
    by_time.emplace(group.second.seconds, &group);
  }
  ModelPlots result;
  std::vector<std::pair<const SampleGroups::value_type*, SampleSizes>> chosen;
  for (const auto& [seconds, group] : by_time) {
    if (SampleSizes sizes(std::move(group->second.samples)); sizes.shortfall()) {
      ++result.unfitted;
    } else if (chosen.size() == kMostPlots) {
      ++result.left_out;
    } else {
      chosen.emplace_back(group, std::move(sizes));
    }
  }
  result.plots = fit_in_parallel(chosen, [](const auto& job) {
    const auto& [group, sizes] = job;
    return plot_of(group->first, group->second, sizes);
  });
  return result;
}

}  // namespace kerntap::tool
