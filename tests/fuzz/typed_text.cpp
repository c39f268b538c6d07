// What users type: a quantity, and on the next lines a pattern and a symbol to match it with.
#include "cli/options/quantities.hpp"
#include "format/name_pattern.hpp"
#include "fuzz/target.hpp"
#include "run/failure.hpp"
#include "taps/opencl/twins/dump_include.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap;
  std::string quantity = take_until(input, '\n');
  std::erase(quantity, '\0');  // No word of a command has one.
  const auto positive_or_refused = [&quantity](auto parse) {
    try {
      return parse(quantity) > 0;
    } catch (const tool::Failure&) {
      return true;
    }
  };
  expect(positive_or_refused(tool::parse_file_bytes) &&
         positive_or_refused(tool::parse_patience_ns));
  try {
    for (const auto& [first, last] : tool::parse_numbers(quantity, true)) {
      expect(first <= last);
    }
  } catch (const tool::Failure& failure) {
    expect(failure.what()[0] != '\0');
  }
  // As a kernel's source and build options. A slash would lead out of the fuzzer's folder.
  if ((quantity + std::string(input)).find('/') == std::string::npos) {
    expect(opencl::find_dump_include({std::string(input)}, quantity) == opencl::DumpInclude::kNone);
  }
  const std::string pattern = take_until(input, '\n');
  expect(format::symbol_matches(pattern, input) || pattern != input);
}
