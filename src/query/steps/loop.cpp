#include "query/steps/loop.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace kerntap::tool {
namespace {

/// Issues that are alike. They are regular if they come back at even distances.
struct Beat {
  Likeness likeness{};
  uint64_t key = 0;
  std::vector<uint32_t> places;
  bool is_regular = false;
  size_t period = 0;
  uint64_t coverage = 0;  ///< The launches between those of its places that are evenly spaced.
  size_t typical = 0;     ///< The index of an early place from which the next is evenly spaced.
};

template <typename Number>
Number middle_of(std::vector<Number> numbers) {
  const auto middle = numbers.begin() + ((std::ssize(numbers) - 1) / 2);
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

/// Whether the larger number exceeds the smaller by at most one part in `parts`.
bool is_within(size_t a, size_t b, size_t parts) {
  return parts * std::max(a, b) <= (parts + 1) * std::min(a, b);
}

/// The passes of a factorization get shorter and shorter, however slowly. Steps do not.
bool keeps_shrinking(const std::vector<uint32_t>& distances) {
  const size_t lag = (distances.size() / 4) + 1;
  size_t shorter = 0;
  for (size_t index = lag; index < distances.size(); ++index) {
    shorter += distances[index] < distances[index - lag] ? 1 : 0;
  }
  return shorter >= 2 && 5 * shorter >= 4 * (distances.size() - lag);
}

/// Works out all that follows from the beat's places.
void measure_beat(Beat& beat, const std::vector<uint64_t>& launches_before) {
  const std::vector<uint32_t>& places = beat.places;
  std::vector<uint32_t> distances(places.size() - 1);
  for (size_t index = 0; index < distances.size(); ++index) {
    distances[index] = places[index + 1] - places[index];
  }
  beat.period = middle_of(distances);
  // A few places can be roughly evenly spaced by chance, so those must be so more exactly.
  constexpr size_t kFewPlaces = 6;
  const size_t parts = places.size() < kFewPlaces ? 100 : 2;
  size_t even = 0;
  for (size_t index = 0; index < distances.size(); ++index) {
    if (is_within(distances[index], beat.period, parts)) {
      beat.coverage += launches_before[places[index + 1]] - launches_before[places[index]];
      beat.typical = ++even <= kLeastIterations ? index : beat.typical;
    }
  }
  beat.is_regular = even >= kLeastIterations - 1 && 5 * even >= 3 * distances.size() &&
                    !keeps_shrinking(distances);
  beat.coverage = beat.is_regular ? beat.coverage : 0;
}

std::vector<Beat> find_beats(Issues issues) {
  std::vector<uint64_t> launches_before(issues.size() + 1);
  for (size_t place = 0; place < issues.size(); ++place) {
    launches_before[place + 1] = launches_before[place] + issues[place].launches;
  }
  std::vector<Beat> beats;
  // Copies and fills say little of where they belong, so they count only where there is no kernel.
  const bool has_kernels = std::ranges::any_of(issues, &Issue::has_kernel);
  std::vector<std::pair<uint64_t, uint32_t>> keyed;
  for (const Likeness likeness : kLikenesses) {
    keyed.clear();
    for (uint32_t place = 0; place < issues.size(); ++place) {
      if (issues[place].has_kernel == has_kernels) {
        keyed.emplace_back(issues[place].key(likeness), place);
      }
    }
    std::ranges::sort(keyed);
    const auto first_beat = std::ssize(beats);
    for (size_t index = 0; index < keyed.size();) {
      Beat beat{.likeness = likeness, .key = keyed[index].first};
      for (; index < keyed.size() && keyed[index].first == beat.key; ++index) {
        beat.places.push_back(keyed[index].second);
      }
      if (beat.places.size() >= kLeastIterations) {
        measure_beat(beat, launches_before);
        beats.push_back(std::move(beat));
      }
    }
    // Keys are made of addresses, on whose order the result must not depend.
    std::ranges::sort(beats.begin() + first_beat, beats.end(), {},
                      [](const Beat& beat) { return beat.places.front(); });
  }
  return beats;
}

/// Whether the iteration before or after the beat's typical one launches mostly the same kernels.
bool repeats_its_kernels(const Beat& beat, Issues issues) {
  const auto iteration = [&](size_t index) {
    return Stretch{beat.places[index], beat.places[index + 1]}.in(issues);
  };
  std::unordered_map<const read::Kernel*, int64_t> spare;
  for (const Issue& issue : iteration(beat.typical > 0 ? beat.typical - 1 : 1)) {
    ++spare[issue.kernel];
  }
  const Issues typical = iteration(beat.typical);
  const auto repeated = std::ranges::count_if(
      typical, [&spare](const Issue& issue) { return spare[issue.kernel]-- > 0; });
  return 3 * repeated >= 2 * std::ssize(typical);
}

/// The beat with the longest period, among those that cover at least half as much as any.
const Beat* outermost_beat(const std::vector<Beat>& beats, Issues issues) {
  const uint64_t most = std::ranges::max(beats, {}, &Beat::coverage).coverage;
  std::vector<const Beat*> wide;
  for (const Beat& beat : beats) {
    // An outer loop has fewer places, so the part that lies between them is smaller.
    if (beat.is_regular &&
        2 * beat.coverage * beat.places.size() >= most * (beat.places.size() - 1)) {
      wide.push_back(&beat);
    }
  }
  std::ranges::stable_sort(wide, std::greater(), [](const Beat* beat) {
    return std::tuple(beat->period, beat->likeness == Likeness::kShape, beat->coverage);
  });
  constexpr size_t kMostTried = 16;
  for (const Beat* beat : wide | std::views::take(kMostTried)) {
    if (repeats_its_kernels(*beat, issues)) {
      return beat;
    }
  }
  return nullptr;
}

/// A beat that comes once in the typical iteration.
struct Once {
  const Beat* beat = nullptr;
  size_t place = 0;
  int64_t earlier = 0;  ///< How often it has come before.
};

/// Those of one likeness, in order. Shapes are preferred, since they tell phases apart.
std::vector<Once> once_in_iteration(const std::vector<Beat>& beats, const Beat& outermost) {
  const Stretch iteration{outermost.places[outermost.typical],
                          outermost.places[outermost.typical + 1]};
  std::vector<Once> found;
  for (const Likeness likeness : kLikenesses) {
    for (const Beat& beat : beats) {
      const auto first = std::ranges::lower_bound(beat.places, iteration.begin);
      if (beat.likeness == likeness && 3 * beat.places.size() >= outermost.places.size() &&
          is_within(beat.period, outermost.period, 4) &&
          std::ranges::lower_bound(beat.places, iteration.end) - first == 1) {
        found.push_back({&beat, *first, first - beat.places.begin()});
      }
    }
    if (!found.empty()) {
      break;
    }
  }
  // The loop's very first issue follows something else than it does later, and so is one short.
  if (found.size() > 1 && found.front().beat->likeness == Likeness::kPlace) {
    const auto count_of = [](const Once& once) { return once.beat->places.size(); };
    const size_t most = count_of(std::ranges::max(found, {}, count_of));
    std::erase_if(found, [&](const Once& once) { return count_of(once) + 1 == most; });
  }
  std::ranges::sort(found, {}, &Once::place);
  return found;
}

/// Any place in an iteration repeats equally well. But from the true beginning on, all beats have
/// come equally often before. This turns the list to begin there, and removes the beats that have a
/// count of their own, because the program's setup launched them too.
void turn_to_true_beginning(std::vector<Once>& beats, size_t period) {
  std::map<int64_t, int64_t> with_count;
  int64_t agreement = 0;  // The sum of the squares of those numbers.
  const auto move = [&](int64_t count, int64_t change) {
    int64_t& number = with_count[count];
    agreement += (2 * number * change) + 1;
    number += change;
  };
  for (const Once& once : beats) {
    move(once.earlier, 1);
  }
  std::pair<int64_t, bool> best;
  size_t beginning = 0;
  for (size_t index = 0; index < beats.size(); ++index) {
    const int64_t count_before = index > 0 ? beats[index - 1].earlier + 1 : beats.back().earlier;
    if (const std::pair merit(agreement, beats[index].earlier >= count_before); merit > best) {
      best = merit;
      beginning = index;
    }
    move(beats[index].earlier, -1);
    move(beats[index].earlier + 1, 1);
  }
  for (Once& once : beats | std::views::take(beginning)) {
    ++once.earlier;
    once.place += period;
  }
  std::ranges::rotate(beats, beats.begin() + static_cast<std::ptrdiff_t>(beginning));
  with_count.clear();
  int64_t most = 0;
  for (const Once& once : beats) {
    most = std::max(most, ++with_count[once.earlier]);
  }
  std::erase_if(beats, [&](const Once& once) { return 3 * with_count[once.earlier] < most; });
}

/// How many issues before the beat's first place are the same as in a later iteration.
size_t repeated_before(const Beat& beat, Issues issues, size_t most) {
  const size_t first = beat.places.front();
  const size_t later = beat.places[beat.typical + 1];
  size_t count = 0;
  while (count < std::min(most, first) &&
         issues[first - count - 1].kernel == issues[later - count - 1].kernel) {
    ++count;
  }
  return count;
}

/// How many issues after the beat's last place are the same as in an earlier iteration.
size_t repeated_after(const Beat& beat, Issues issues, size_t most) {
  const size_t last = beat.places.back();
  const size_t earlier = beat.places[beat.typical];
  size_t count = 0;
  while (count < most && last + count + 1 < issues.size() &&
         issues[last + count + 1].kernel == issues[earlier + count + 1].kernel) {
    ++count;
  }
  return count;
}

/// Of the `between` issues from one iteration's last landmark to the next one's first, this is how
/// many belong to the later iteration. The loop's two ends usually tell. Where they disagree, an
/// iteration is taken to begin with its copies, or else after the host's longest pause.
size_t margin_before(const Beat& first, const Beat& last, Issues issues, size_t between) {
  const size_t most = repeated_before(first, issues, between);
  const size_t least = std::min(most, between - repeated_after(last, issues, between));
  const size_t place = first.places[first.typical + 1];
  const auto merit = [&](size_t margin) {
    const Issue& issue = issues[place - margin];
    return std::pair(
        issue.is_upload,
        format::wrapping_sub(issue.issue_ns, issues[place - margin - 1].last_issue_ns));
  };
  size_t best = least;
  for (size_t margin = least + 1; margin <= most && margin < place; ++margin) {
    best = merit(margin) > merit(best) ? margin : best;
  }
  // A copy to the device is the input of what follows it, unless the first iteration had none.
  const bool has_input = std::ranges::any_of(issues.first(first.places.front()), &Issue::is_upload);
  while (has_input && best < std::min(between, place) && issues[place - best - 1].is_upload) {
    ++best;
  }
  return best;
}

int64_t pause_before(Issues issues, size_t place) {
  return format::wrapping_sub(issues[place].issue_ns, issues[place - 1].end_ns);
}

}  // namespace

std::vector<Stretch> Loop::iterations_in(Issues issues) const {
  std::vector<Stretch> iterations;
  iterations.reserve(issues.size() / std::max<size_t>(period, 1));
  size_t free_from = 0;
  std::optional<size_t> begin;
  // Only the first iterations may be far longer than the rest, since they tune and initialize.
  const auto has_usual_length = [this](size_t length, size_t earlier) {
    return 3 * length >= period && (length <= (4 * period) + 8 || earlier < kLeastIterations);
  };
  for (size_t place = 0; place < issues.size(); ++place) {
    if (first.is(issues[place])) {
      begin = std::max(free_from, place - std::min(place, first.margin));
    }
    if (!begin || !last.is(issues[place])) {
      continue;
    }
    // The margin ends early if the next iteration begins, or the sequence ends.
    size_t end = place + 1;
    while (end < std::min(place + 1 + last.margin, issues.size()) && !first.is(issues[end])) {
      ++end;
    }
    if (least_pause_ns != 0 && !iterations.empty() && *begin == free_from &&
        pause_before(issues, *begin) < least_pause_ns) {
      iterations.back().end = free_from = end;
    } else if (least_pause_ns != 0 || has_usual_length(end - *begin, iterations.size())) {
      iterations.push_back({*begin, end});
      free_from = end;
    }
    begin.reset();
    place = end - 1;
  }
  return iterations;
}

std::optional<Loop> find_loop(Issues issues, std::optional<size_t> period) {
  std::vector<Beat> beats = find_beats(issues);
  std::erase_if(beats,
                [=](const Beat& beat) { return period && !is_within(beat.period, *period, 4); });
  const Beat* outermost = beats.empty() ? nullptr : outermost_beat(beats, issues);
  if (outermost == nullptr) {
    return std::nullopt;
  }
  const size_t length =
      outermost->places[outermost->typical + 1] - outermost->places[outermost->typical];
  std::vector<Once> landmarks = once_in_iteration(beats, *outermost);
  turn_to_true_beginning(landmarks, length);
  const Once& first = landmarks.front();
  const Once& last = landmarks.back();
  const size_t outside = length - (last.place - first.place + 1);
  const size_t before = margin_before(*first.beat, *last.beat, issues, outside);
  return Loop{.first = {first.beat->likeness, first.beat->key, before},
              .last = {last.beat->likeness, last.beat->key, outside - before},
              .period = outermost->period};
}

Loop grouped_by_pauses(const Loop& loop, Issues issues) {
  constexpr int64_t kLeastPauseNs = 200'000;
  if (loop.period != 1 || issues.size() < 2) {
    return loop;
  }
  std::vector<int64_t> pauses(issues.size() - 1);
  for (size_t place = 1; place < issues.size(); ++place) {
    pauses[place - 1] = std::clamp<int64_t>(pause_before(issues, place), 0, INT32_MAX);
  }
  std::ranges::sort(pauses);
  Loop grouped = loop;
  grouped.least_pause_ns = std::max(kLeastPauseNs, 10 * pauses[pauses.size() / 4]);
  const std::vector<Stretch> groups = grouped.iterations_in(issues);
  if (groups.size() < kLeastIterations) {
    return loop;
  }
  std::vector<size_t> sizes(groups.size());
  std::ranges::transform(groups, sizes.begin(), &Stretch::size);
  grouped.period = middle_of(sizes);
  const bool is_regular = 5 * std::ranges::count(sizes, grouped.period) >= 3 * std::ssize(sizes);
  return is_regular && grouped.period > 1 ? grouped : loop;
}

}  // namespace kerntap::tool
