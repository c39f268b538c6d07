// The other files of a trace. An input is the run's status, the first progress markers, the list of
// untapped processes, a NUL, the manifest, a NUL and the status of a job's tasks.
#include "fuzz/target.hpp"
#include "read/error.hpp"
#include "support/every_way.hpp"

void fuzz(std::string_view input) {
  using namespace kerntap::format;
  const FileHeader header{.magic = kFileMagic, .version = kVersion, .pid = 1, .reuses_chunks = 1};
  const auto file =
      scratch_file("host.1.0.ktr", {reinterpret_cast<const char*>(&header), sizeof header});
  scratch_file(std::string(RunStatus::kFileName), take(input, sizeof(RunStatus)));
  std::string markers = take(input, 40);
  markers.resize(offsetof(ProgressPage, streams));
  markers += take(input, 12);
  markers.resize(offsetof(ProgressPage, finished));
  markers += take(input, 12);
  markers.resize(sizeof(ProgressPage));
  scratch_file("host.1.0.ktr.progress", markers);
  scratch_file(std::string(kUntappedFileName), take_until(input, '\0'));
  scratch_file(kerntap::read::Manifest::kFileName, take_until(input, '\0'));
  scratch_file(std::string(TaskStatus::kFileName), input);
  try {
    expect(kerntap::test::is_plain_text(kerntap::test::read_every_way(file.parent_path())));
  } catch (const kerntap::read::TraceError& error) {
    expect(error.what()[0] != '\0');
  }
}
