#include "read/tables/unread_columns.hpp"

#include <algorithm>
#include <cmath>

#include "read/tables/typed_number.hpp"

namespace kerntap::read {
namespace {

constexpr size_t kMostSamples = 10'000;
constexpr size_t kMostColumns = 64;
/// A setting has few values, each in several rows. A column with more is another measurement.
constexpr size_t kLeastRowsOfValue = 3;
constexpr size_t kMostValues = 32;
constexpr double kLeastFactor = 1.25;

struct Mean {
  double sum = 0;
  double count = 0;

  void add(double value) {
    sum += value;
    ++count;
  }
  [[nodiscard]] double value() const { return sum / count; }
};

}  // namespace

void UnreadColumns::begin(const SampleHeader& header, std::span<const std::string> cells) {
  *this = {};
  for (size_t place = 0; place < header.width && columns_.size() < kMostColumns; ++place) {
    if (std::ranges::count(header.places, std::optional(place)) == 0 && !cells[place].empty()) {
      columns_.emplace_back(place, trimmed(cells[place]));
    }
  }
}

void UnreadColumns::add(const void* kernel, const SampleTable::Row& row,
                        std::span<const std::string> cells) {
  if (columns_.empty() || samples_.size() == kMostSamples || row.seconds <= 0) {
    return;
  }
  const size_t problem = problems_.try_emplace({kernel, row.sizes}, problems_.size()).first->second;
  Sample& sample = samples_.emplace_back(problem, std::log(row.seconds));
  for (const auto& [place, name] : columns_) {
    sample.values.emplace_back(place < cells.size() ? trimmed(cells[place]) : "");
  }
}

std::vector<std::string> UnreadColumns::influential() const {
  std::vector<Mean> of_problem(problems_.size());
  for (const Sample& sample : samples_) {
    of_problem[sample.problem].add(sample.log_seconds);
  }
  std::vector<std::string> names;
  for (size_t column = 0; column < columns_.size() && !samples_.empty(); ++column) {
    std::map<std::string_view, Mean> excess;
    for (const Sample& sample : samples_) {
      excess[sample.values[column]].add(sample.log_seconds - of_problem[sample.problem].value());
    }
    const auto [least, most] = std::ranges::minmax_element(
        excess, {}, [](const auto& entry) { return entry.second.value(); });
    if (excess.size() <= std::min(kMostValues, samples_.size() / kLeastRowsOfValue) &&
        most->second.value() - least->second.value() > std::log(kLeastFactor)) {
      names.push_back(columns_[column].second);
    }
  }
  return names;
}

}  // namespace kerntap::read
