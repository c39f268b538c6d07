#include "cli/options/quantities.hpp"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <map>
#include <optional>

#include "read/process.hpp"
#include "read/support/folded.hpp"
#include "run/failure.hpp"
#include "run/recording.hpp"

namespace kerntap::tool {
namespace {

/// Reads a number that is followed by one of the units, and multiplies it by that unit's value. The
/// result is nothing if the unit is unknown, or if the product would not fit in 64 bits.
std::optional<double> parse_real(const std::string& text,
                                 const std::map<std::string, double>& units) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  std::string name = read::folded(end);
  std::erase(name, ' ');
  const auto unit = units.find(name);
  if (end == text.c_str() || unit == units.end() || !(std::abs(number * unit->second) < 9e18)) {
    return std::nullopt;
  }
  return number * unit->second;
}

int64_t parse_bytes(const std::string& text) {
  std::map<std::string, double> units = {{"", 1}, {"b", 1}};
  double power = 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "ib"] = std::pow(1024, ++power);
    units[prefix + "b"] = std::pow(1000, power);
  }
  const auto bytes = parse_real(text, units);
  if (!bytes) {
    throw Failure(text + " is no size; write it like 500MB or 2GiB");
  }
  return std::llround(*bytes);
}

}  // namespace

int64_t parse_time_ns(const std::string& text) {
  const auto time_ns = parse_real(text, {{"ns", 1},
                                         {"us", 1e3},
                                         {"µs", 1e3},
                                         {"ms", 1e6},
                                         {"s", 1e9},
                                         {"", 1e9},
                                         {"m", 60e9},
                                         {"min", 60e9},
                                         {"h", 3600e9}});
  if (!time_ns) {
    throw Failure(text + " is no time; write it like 1.5s, 200ms or 40us");
  }
  return std::llround(*time_ns);
}

int64_t parse_patience_ns(const std::string& text) {
  const int64_t time_ns = parse_time_ns(text);
  if (time_ns <= 0) {
    throw Failure("the time must be more than 0");
  }
  return time_ns;
}

uint64_t parse_size_bytes(const std::string& text) {
  const int64_t bytes = parse_bytes(text);
  if (bytes < 0) {
    throw Failure("the size must be 0 or more");
  }
  return static_cast<uint64_t>(bytes);
}

uint64_t parse_file_bytes(const std::string& text) {
  constexpr int64_t kLeastBytes = 32 << 10;
  const int64_t bytes = parse_bytes(text);
  if (bytes < kLeastBytes) {
    throw Failure(text + " is too small for a trace; give 32KiB or more");
  }
  return static_cast<uint64_t>(bytes);
}

uint64_t parse_dump_buffer_bytes(const std::string& text) {
  const auto bytes = static_cast<uint64_t>(parse_bytes(text));
  if (!is_dump_buffer_size(bytes)) {
    throw Failure(text + " is no size for the buffer; give from 1KiB to 16GiB");
  }
  return bytes;
}

uint64_t parse_count(const std::string& text) {
  const double number = parse_real(text, {{"", 1}}).value_or(-1);
  if (number < 0 || number != std::floor(number)) {
    throw Failure(text + " is no whole number of 0 or more; write it like 4096 or 1e6");
  }
  return static_cast<uint64_t>(number);
}

uint64_t parse_runs(const std::string& text) {
  const uint64_t runs = parse_count(text);
  if (runs == 0) {
    throw Failure("the count must be 1 or more");
  }
  return runs;
}

double parse_percent(const std::string& text) {
  const double number = parse_real(text, {{"", 1}, {"%", 1}}).value_or(-1);
  if (number < 0) {
    throw Failure(text + " is no percentage of 0 or more; write it like 10 or 2.5%");
  }
  return number;
}

double parse_rate(const std::string& text) {
  std::map<std::string, double> units;
  double power = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t", "p"}) {
    for (const char* unit : {"", "b", "b/s", "flop", "flops", "flop/s"}) {
      units[prefix + unit] = std::pow(1000, power);
    }
    ++power;
  }
  const double rate = parse_real(text, units).value_or(0);
  if (rate < 1) {
    throw Failure(text + " is no rate; write it like 67T, 1.5Tflop/s or 900GB/s");
  }
  return rate;
}

double parse_tolerance(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(number) || number < 0) {
    throw Failure(text + " is no tolerance; write it like 0, 0.01 or 1e-5");
  }
  return number;
}

std::vector<std::pair<uint64_t, uint64_t>> parse_numbers(const std::string& text,
                                                         bool of_launches) {
  const std::string refusal = text + " is no list of numbers; write it like 5, 0-31 or 1,4-7";
  std::string packed = text + ',';
  std::erase(packed, ' ');
  std::string_view rest = packed;
  const auto take = [&rest](char letter) {
    const bool found = rest.starts_with(letter);
    rest.remove_prefix(found ? 1 : 0);
    return found;
  };
  const auto take_digits = [&] {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc()) {
      throw Failure(refusal);
    }
    rest.remove_prefix(static_cast<size_t>(end - rest.data()));
    return number;
  };
  const auto take_number = [&] {
    const uint64_t number = take_digits();
    return of_launches && take(':') ? (number * read::kIdsPerProcess) + take_digits() : number;
  };
  std::vector<std::pair<uint64_t, uint64_t>> runs;
  while (!rest.empty()) {
    const uint64_t first = take_number();
    const uint64_t last = take('-') ? take_number() : first;
    if (last < first || !take(',')) {
      throw Failure(refusal);
    }
    runs.emplace_back(first, last);
  }
  return runs;
}

}  // namespace kerntap::tool
