#include "features/models/sample_sizes.hpp"

#include <algorithm>
#include <limits>
#include <random>
#include <unordered_map>

namespace kerntap::tool {
namespace {

constexpr size_t kMaxPoints = 30'000;
/// For a model, some size must span this factor from its smallest value to its largest.
constexpr double kLeastSpan = 2;
/// One size is proportional to another if their ratio varies by no more than this factor.
constexpr double kMaxRatioSpan = 1.25;
constexpr std::array<size_t, 4> kNeededSizes = {5, 5, 8, 12};  ///< By the number of variables.

bool spans_enough(const model::Axis& axis) {
  return axis.is_free() && axis.max >= kLeastSpan * axis.min;
}

}  // namespace

SampleSizes::SampleSizes(std::vector<Sample> samples) : samples_(std::move(samples)) {
  std::ranges::sort(samples_, {},
                    [](const Sample& one) { return std::tie(one.sizes, one.seconds); });
  for (size_t index = 0; index < samples_.size(); ++index) {
    if (index == 0 || samples_[index].sizes != samples_[index - 1].sizes) {
      starts_.push_back(index);
    }
  }
  starts_.push_back(samples_.size());
  for (size_t axis = 0; axis < domain_.axes.size() && !samples_.empty(); ++axis) {
    const auto size_of = [axis](const Sample& sample) { return sample.sizes.at(axis); };
    const auto [smallest, largest] = std::ranges::minmax(samples_, {}, size_of);
    domain_.axes.at(axis) = {.min = size_of(smallest), .max = size_of(largest)};
    find_leader(axis);
  }
}

/// Looks for an earlier size to which this one is proportional in all samples.
void SampleSizes::find_leader(size_t axis) {
  model::Axis& own = domain_.axes.at(axis);
  for (size_t leader = 0; leader < axis && own.is_free(); ++leader) {
    double low = std::numeric_limits<double>::infinity();
    double high = 0;
    for (const Sample& sample : samples_) {
      if (sample.sizes.at(axis) > 0 || sample.sizes.at(leader) > 0) {
        low = std::min(low, sample.sizes.at(axis) / sample.sizes.at(leader));
        high = std::max(high, sample.sizes.at(axis) / sample.sizes.at(leader));
      }
    }
    const model::Axis& other = domain_.axes.at(leader);
    if (std::isfinite(high) && low > 0 && other.is_free() &&
        high <= (spans_enough(other) ? kMaxRatioSpan : 1) * low) {
      own = {
          .min = own.min, .max = own.max, .follows = leader, .min_ratio = low, .max_ratio = high};
    }
  }
}

std::optional<Shortfall> SampleSizes::shortfall() const {
  const size_t needed = kNeededSizes.at(
      static_cast<size_t>(std::ranges::count_if(domain_.axes, &model::Axis::is_free)));
  if (samples_.empty()) {
    return Shortfall{Shortfall::Kind::kNoSamples, needed};
  }
  if (std::ranges::none_of(domain_.axes, spans_enough)) {
    return Shortfall{Shortfall::Kind::kTooAlike, needed};
  }
  return count() < needed ? std::optional(Shortfall{Shortfall::Kind::kTooFew, needed})
                          : std::nullopt;
}

Points SampleSizes::points() const {
  Points all;
  all.reserve(count());
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same samples, the same fit.
  std::mt19937_64 random;
  for (size_t index = 0; index < count(); ++index) {
    // Of two middle samples it takes the faster, because noise only adds time.
    const Sample& middle = at(index)[(at(index).size() - 1) / 2];
    all.push_back({middle.sizes, middle.seconds, index});
    std::swap(all.back(), all[random() % all.size()]);
  }
  std::unordered_map<uint32_t, size_t> in_octaves;
  std::vector<size_t> turns(count());
  for (const Point& point : all) {
    turns[point.source] = in_octaves[octaves_of(point.variables)]++;
  }
  std::ranges::stable_sort(all, {}, [&turns](const Point& point) { return turns[point.source]; });
  all.resize(std::min(all.size(), kMaxPoints));
  return all;
}

}  // namespace kerntap::tool
