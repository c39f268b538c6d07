// Kernels' symbols, one a line: their parameter types, the values of those, and their short names.
#include <deque>
#include <set>

#include "features/common/argument_value.hpp"
#include "features/common/kernel_names.hpp"
#include "fuzz/target.hpp"
#include "output/text.hpp"
#include "read/arguments.hpp"
#include "read/symbols/symbol.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap;
  constexpr size_t kWidth = 24;
  const std::string bytes = take_until(input, '\n');
  std::set<std::string> symbols;
  while (!input.empty()) {
    symbols.insert(take_until(input, '\n'));
  }
  std::deque<read::Kernel> kernels;
  std::vector<const read::Kernel*> pointers;
  for (const std::string& text : symbols) {
    const read::Symbol symbol = read::demangle(text);
    for (const std::string& type : symbol.parameter_types.value_or(std::vector{text})) {
      expect(!tool::argument_text({.value = read::decode_value(type, bytes)}).empty());
    }
    pointers.push_back(&kernels.emplace_back(read::Kernel{.symbol = text, .name = symbol.name}));
  }
  const std::vector<std::string> names = tool::short_names(pointers, kWidth);
  expect(std::set(names.begin(), names.end()).size() == symbols.size());
  for (const std::string& name : names) {
    expect(tool::display_width(name) <= kWidth);
  }
}
