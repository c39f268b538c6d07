#include "cli/dump_buffers.hpp"

#include <algorithm>

#include "read/dump_scanner.hpp"
#include "read/file.hpp"

namespace kerntap::cli {

namespace fs = std::filesystem;

void trim_dump_buffers(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::vector<fs::path> buffers = read::dump_buffers_of(entry.path());
    if (buffers.empty() || read::File(entry.path()).is_locked()) {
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

}  // namespace kerntap::cli
