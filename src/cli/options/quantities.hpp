// Numbers with units, as users type them. Each function throws Failure if its text is none.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace kerntap::tool {

/// "1.5s", "200ms". A bare number is seconds.
int64_t parse_time_ns(const std::string& text);

/// The same, above zero.
int64_t parse_patience_ns(const std::string& text);

/// "500MB", "2GiB", "64k", large enough for a process's file. A bare number is bytes, and a bare
/// letter a power of 1,024.
uint64_t parse_file_bytes(const std::string& text);

uint64_t parse_dump_buffer_bytes(const std::string& text);

/// A whole number of 0 or more: "4096", "1e6".
uint64_t parse_count(const std::string& text);

/// The same, above zero.
uint64_t parse_runs(const std::string& text);

/// "10", "2.5%".
double parse_percent(const std::string& text);

/// "67T", "900GB/s", "1.5 Tflop/s", in powers of 1,000.
double parse_rate(const std::string& text);

/// A finite number of 0 or more.
double parse_tolerance(const std::string& text);

/// "5", "0-31", "1,4-7", as runs with both their ends. A launch may be written as `log` prints it.
std::vector<std::pair<uint64_t, uint64_t>> parse_numbers(const std::string& text, bool of_launches);

}  // namespace kerntap::tool
