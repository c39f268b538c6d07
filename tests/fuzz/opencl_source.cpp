// The source and options of an OpenCL program, which the tap reads before the driver has checked
// them. The first line is the options.
#include <cstdint>
#include <string>

#include "taps/opencl/source/signatures.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kerntap::opencl;
  const std::string text(reinterpret_cast<const char*>(data), size);
  const std::string options = text.substr(0, text.find('\n'));
  const std::string source = text.substr(options.size());
  packed(read_signatures({.source = source, .options = options, .headers = {{"a", source}}}));
  unpacked(text);
  return 0;
}
