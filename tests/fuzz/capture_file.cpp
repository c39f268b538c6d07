// A capture. An input is a byte of flags, the size of the start in two bytes, the start, the size
// of the end in the same way, the end, and the file of blocks. The target adds the checksums, which
// no fuzzer could guess, unless the first flag says to take the input as the whole file.
#include "features/replay/replay.hpp"
#include "format/captures/blocks.hpp"
#include "fuzz/target.hpp"
#include "read/error.hpp"

namespace {

std::string take_entry(std::string_view& input) {
  const std::string size = take(input, 2) + std::string(2, '\0');
  const std::string payload = take(input, static_cast<unsigned char>(size[0]) +
                                              (size_t{256} * static_cast<unsigned char>(size[1])));
  return payload.empty() ? "" : kerntap::capture::entry_of(payload);
}

/// Any byte that no buffer had could differ unseen in a replay with a tolerance.
void expect_all_covered(const kerntap::read::Capture& capture) {
  const auto& regions = capture.start.regions;
  std::vector<kerntap::replay::Buffer> buffers = kerntap::replay::buffers_of(capture, {});
  std::ranges::sort(buffers, {}, &kerntap::replay::Buffer::offset);
  std::vector<uint64_t> covered(regions.size());
  for (const kerntap::replay::Buffer& buffer : buffers) {
    expect(buffer.offset <= covered.at(buffer.region));
    covered[buffer.region] = std::max(covered[buffer.region], buffer.offset + buffer.bytes);
  }
  expect(std::ranges::equal(covered, regions, {}, {}, &kerntap::capture::Region::bytes));
}

}  // namespace

void fuzz(std::string_view input) {
  using namespace kerntap;
  std::string file(capture::kFileMagic);
  if (take(input, 1) == "\1") {
    file += input;
  } else {
    file += take_entry(input);
    file += take_entry(input);
  }
  scratch_file("host.1.0.ktr.blocks", input);
  const read::Capture capture = read::load_capture(scratch_file("host.1.0.ktr.7.capture", file));
  expect(capture.id == 7);
  if (!capture.can_run()) {
    expect(!tool::CapturedLaunch{.capture = &capture}.error().empty());
    return;
  }
  expect_all_covered(capture);
  const read::BlockFile blocks(capture);
  for (const capture::Region& region : capture.start.regions) {
    try {
      const uint64_t bytes = std::min<uint64_t>(region.bytes(), 100);
      expect(blocks.part(region.before, region.bytes() - bytes, bytes).size() == bytes);
    } catch (const read::TraceError& error) {
      expect(error.what()[0] != '\0');
    }
  }
}
