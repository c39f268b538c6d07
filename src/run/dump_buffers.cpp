#include "run/dump_buffers.hpp"

#include <algorithm>

#include "read/dumps/dump_scanner.hpp"
#include "read/file/file.hpp"
#include "run/own_files.hpp"

namespace kerntap::tool {

namespace fs = std::filesystem;

void trim_dump_buffers(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& process_file : own_process_files(folder)) {
    const std::vector<fs::path> buffers = read::dump_buffers_of(process_file);
    if (buffers.empty() || read::File(process_file).is_locked()) {
      continue;
    }
    for (const fs::path& path : buffers) {
      const read::File file(path);
      kerntap_dump_control control{};
      file.read_at(&control, sizeof control, 0);
      const uint64_t used = KERNTAP_DUMP_RECORDS_OFFSET + (control.cursor * format::kDumpUnitBytes);
      fs::resize_file(path, control.epoch != 0 ? std::min(used, file.size()) : 0, ignored);
    }
  }
}

}  // namespace kerntap::tool
