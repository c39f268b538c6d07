#include "run/progress_pages.hpp"

#include "format/side_files.hpp"
#include "read/process.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;
using format::ProgressPage;

void adopt(const fs::path& link) {
  const fs::path file = fs::path(link).replace_extension();
  const auto header = read::Process::read_header(file);
  const fs::path shared = fs::read_symlink(link);
  // A trace may come from anyone, so only the name that its recorder would give is ever removed.
  if (!header || read::File(file).is_locked() ||
      shared != ProgressPage::shared_path(header->pid, header->start_unix_ns)) {
    return;
  }
  const fs::path copy = link.string().append(ProgressPage::kFileSuffix);
  if (!fs::is_symlink(shared) && fs::file_size(shared) == sizeof(ProgressPage)) {
    fs::remove(copy);
    fs::copy_file(shared, copy);
    fs::rename(copy, link);
    fs::remove(shared);
  }
}

}  // namespace

void adopt_progress_pages(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    try {
      if (entry.path().extension() == ProgressPage::kFileSuffix && entry.is_symlink()) {
        adopt(entry.path());
      }
    } catch (const std::runtime_error&) {
      continue;
    }
  }
}

}  // namespace kerntap::tool
