// What a kernel, which may write anywhere, left in a dump buffer of epoch 1.
#include "fuzz/target.hpp"
#include "support/every_way.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap::format;
  const FileHeader header{.magic = kFileMagic, .version = kVersion, .pid = 1};
  const auto file =
      scratch_file("host.1.0.ktr", {reinterpret_cast<const char*>(&header), sizeof header});
  const kerntap_dump_control control{.epoch = 1, .cursor = UINT32_MAX};
  std::string buffer(reinterpret_cast<const char*>(&control), sizeof control);
  buffer.resize(KERNTAP_DUMP_RECORDS_OFFSET);
  scratch_file("host.1.0.ktr.0.dumps", buffer.append(input));
  expect(kerntap::test::is_plain_text(kerntap::test::read_every_way(file.parent_path())));
}
