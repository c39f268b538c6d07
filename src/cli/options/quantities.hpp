// Parses numbers with units, as users type them. Each function throws Failure if the text is not
// such a number.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace kerntap::tool {

/// A time such as "1.5s" or "200ms". A bare number is seconds.
int64_t parse_time_ns(const std::string& text);

/// A time that must be above zero.
int64_t parse_patience_ns(const std::string& text);

/// A size such as "500MB", "2GiB" or "64k", which must be large enough for a process's file. A bare
/// number is bytes, and a bare letter is a power of 1,024.
uint64_t parse_file_bytes(const std::string& text);

/// Any size of 0 or more in the same notation.
uint64_t parse_size_bytes(const std::string& text);

/// A size in the same notation, within the limits of a kernel's dump buffer.
uint64_t parse_dump_buffer_bytes(const std::string& text);

/// A whole number of 0 or more: "4096", "1e6".
uint64_t parse_count(const std::string& text);

/// A whole number that must be above zero.
uint64_t parse_runs(const std::string& text);

/// A percentage such as "10" or "2.5%".
double parse_percent(const std::string& text);

/// A rate such as "67T", "900GB/s" or "1.5 Tflop/s". Its prefixes are powers of 1,000.
double parse_rate(const std::string& text);

/// A finite number of 0 or more.
double parse_tolerance(const std::string& text);

/// A list such as "5", "0-31" or "1,4-7", as the first and last number of each run. A launch's id
/// may be written as `log` prints it, such as "2:15".
std::vector<std::pair<uint64_t, uint64_t>> parse_numbers(const std::string& text, bool of_launches);

}  // namespace kerntap::tool
