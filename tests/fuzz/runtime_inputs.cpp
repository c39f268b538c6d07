// What the kernel runtime reads: a cache entry, a kernel's symbol, and a source's includes.
#include "compute/cuda/signature.hpp"
#include "compute/programs/disk_cache.hpp"
#include "compute/programs/includes.hpp"
#include "fuzz/target.hpp"

void fuzz(std::string_view input) {
  namespace compute = kerntap::compute;
  // With the right checksum, so that the parser gets past it.
  const uint64_t checksum = std::hash<std::string_view>()(input);
  const std::string entry =
      std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum).append(input);
  if (const auto image = compute::unpack_entry(entry, "")) {
    expect(compute::pack_entry("", *image) == entry);
  }
  const std::string text(input);
  const std::string line = text.substr(0, text.find('\n'));
  expect(compute::signature_of(line).name.empty() == line.empty());
  expect(compute::find_includes(text + "\n#include <kerntap/dump.cl>", "").has_dumps);
  for (const std::string& word : compute::words_of(line)) {
    expect(!word.empty());
  }
}
