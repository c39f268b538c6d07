// The file of a trace's saved symbols. An input is what follows its magic.
#include "format/symbol_file.hpp"

#include "fuzz/target.hpp"
#include "read/symbols/saved_symbols.hpp"

void fuzz(std::string_view input) {
  using kerntap::format::SymbolFile;
  const auto file = scratch_file("0" + std::string(SymbolFile::kSuffix),
                                 std::string(SymbolFile::kMagic).append(input));
  // Readers take the last line of an address, so one that is found must have some.
  const kerntap::read::SavedSymbols symbols(file.parent_path());
  const auto* lines = symbols.find({"a", ""}, 1);
  expect(lines == nullptr || !lines->empty());
}
