#include "features/report/setup_times.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "read/arguments.hpp"

namespace kerntap::tool {
namespace {

/// Many kernels' arguments have no known types, so a word is taken for an address by its value.
uint64_t hash_of_scalars(const read::Launch& launch) {
  uint64_t hash = 0;
  for (const read::Argument& argument :
       read::arguments_of(launch).value_or(std::vector<read::Argument>())) {
    uint64_t word = UINT64_MAX;
    if (const auto* number = std::get_if<read::Number>(&argument.value)) {
      word = static_cast<uint32_t>(std::hash<read::Number>()(*number));
    } else if (const auto* raw = std::get_if<read::RawBytes>(&argument.value);
               raw != nullptr && raw->bytes.size() <= sizeof word) {
      word = 0;
      std::memcpy(&word, raw->bytes.data(), raw->bytes.size());
    }
    hash = word <= UINT32_MAX ? (hash + word + 1) * 0x9e3779b97f4a7c15 : hash;
  }
  return hash;
}

}  // namespace

double SetupTime::usual_ns() const {
  uint64_t below = 0;
  for (const Band& band : bands) {
    below += band.count;
    if (2 * below >= count - processes) {
      return band.total_ns / static_cast<double>(band.count);
    }
  }
  return total_ns / static_cast<double>(count);
}

SetupTime::Band& SetupTime::band(uint32_t number) {
  const auto found = std::ranges::lower_bound(bands, number, {}, &Band::number);
  return found != bands.end() && found->number == number ? *found
                                                         : *bands.insert(found, {.number = number});
}

std::vector<uint32_t> SetupTimes::take_in(const SetupTimes& other) {
  std::vector<uint32_t> new_tags(other.times_.size() + 1);
  total_ns_ += other.total_ns_;
  for (size_t index = 0; index < other.times_.size(); ++index) {
    const std::optional<size_t> number = index_.find(other.setup(index));
    if (!number) {
      continue;
    }
    new_tags[index + 1] = static_cast<uint32_t>(*number + 1);
    const SetupTime& theirs = other.times_[index];
    SetupTime& time = *number < times_.size() ? times_[*number] : times_.emplace_back();
    time.count += theirs.count;
    time.processes += theirs.processes;
    time.total_ns += theirs.total_ns;
    time.scalars = theirs.scalars;
    for (const SetupTime::Band& more : theirs.bands) {
      SetupTime::Band& band = time.band(more.number);
      band.count += more.count;
      band.total_ns += more.total_ns;
    }
    if (theirs.longest_ns > time.longest_ns) {
      time.longest_ns = theirs.longest_ns;
      time.longest_id = theirs.longest_id;
    }
  }
  return new_tags;
}

void SetupTimes::add_shared(std::span<const double> shared_ns_by_tag) {
  for (size_t tag = 1; tag < shared_ns_by_tag.size(); ++tag) {
    times_[tag - 1].shared_ns += shared_ns_by_tag[tag];
  }
}

uint32_t SetupTimes::add(const read::Launch& launch) {
  if (!launch.duration_ns || launch.status != read::Status::kDone) {
    return 0;
  }
  const auto self_ns = static_cast<double>(launch.self_ns().value_or(0));
  total_ns_ += self_ns;
  // Nothing can be said of a CPU launch whose size is unknown.
  if (launch.kernel().backend == KERNTAP_BACKEND_CPU && !launch.stated().has_sizes()) {
    return 0;
  }
  const std::optional<size_t> number = index_.find(launch);
  if (!number) {
    return 0;
  }
  const auto tag = static_cast<uint32_t>(*number + 1);
  SetupTime& time = *number < times_.size() ? times_[*number] : times_.emplace_back();
  ++time.count;
  time.total_ns += self_ns;
  if (time.processes == 0) {
    time.processes = 1;
    time.scalars = hash_of_scalars(launch);
    return tag;
  }
  const int64_t duration_ns = *launch.duration_ns - launch.overlap_ns;
  // A float's exponent, and the first bit of its fraction.
  SetupTime::Band& band = time.band(std::bit_cast<uint32_t>(static_cast<float>(duration_ns)) >> 22);
  ++band.count;
  band.total_ns += static_cast<double>(duration_ns);
  if (duration_ns > time.longest_ns) {
    time.longest_ns = duration_ns;
    time.longest_id = launch.id;
  }
  return tag;
}

}  // namespace kerntap::tool
