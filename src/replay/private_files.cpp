#include "replay/private_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "replay/request.hpp"

namespace kerntap::replay {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& path) {
  throw ReplayError(path.string() + ": cannot be written: " + std::strerror(errno));
}

int create_anew(const std::filesystem::path& path) {
  unlink(path.c_str());  // An older file may be readable by others.
  return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

}  // namespace

void make_private_folder(const std::filesystem::path& folder) {
  const std::filesystem::path named = folder.has_filename() ? folder : folder.parent_path();
  std::error_code ignored;
  std::filesystem::create_directories(named.parent_path(), ignored);
  if (mkdir(named.c_str(), S_IRWXU) != 0 && !std::filesystem::is_directory(named, ignored)) {
    fail_to_write(folder);
  }
}

PrivateFile::PrivateFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(create_anew(path_)) {
  if (descriptor_ < 0) {
    fail_to_write(path_);
  }
}

PrivateFile::~PrivateFile() {
  close(descriptor_);
}

void PrivateFile::write_at(uint64_t offset, std::string_view bytes) {
  // A write that stops early sets no errno of its own, and means that the disk is full.
  errno = ENOSPC;
  if (pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)) !=
      std::ssize(bytes)) {
    fail_to_write(path_);
  }
  size_ = offset + bytes.size();
}

}  // namespace kerntap::replay
