#include "read/symbols/source_text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

#include "format/secrets.hpp"
#include "read/support/this_host.hpp"

namespace kerntap::read {
namespace {

constexpr size_t kMostSourceFileBytes = size_t{4} << 20;
constexpr size_t kMostSourceLineBytes = 1000;

int64_t unix_ns_of(const timespec& time) {
  return (time.tv_sec * int64_t{1'000'000'000}) + time.tv_nsec;
}

/// Whether each name on the path still stands for what it did at that time. It goes by the time of
/// the last change of status, which `cp -p`, `mv` and `touch` cannot set back.
bool is_unchanged_since(const std::filesystem::path& file, int64_t unix_ns) {
  std::filesystem::path path;
  for (const std::filesystem::path& name : file) {
    struct stat status{};
    path /= name;
    if (lstat(path.c_str(), &status) != 0) {
      return false;
    }
    // A folder's two times move together when it gains or loses a file, but not when it is moved.
    const int64_t changed_ns = unix_ns_of(status.st_ctim);
    if (changed_ns >= unix_ns &&
        (!S_ISDIR(status.st_mode) || changed_ns != unix_ns_of(status.st_mtim))) {
      return false;
    }
  }
  return true;
}

/// Containers and virtual machines often share a host name. But a trace that was copied here has a
/// manifest that came into this file system later than the trace began.
bool was_recorded_here(const Trace& trace) {
  constexpr int64_t kSlackNs = 1'000'000'000;
  const std::string host = this_host_name();
  struct stat status{};
  return std::ranges::all_of(trace.processes(),
                             [&host](const auto& process) { return process->host() == host; }) &&
         stat((trace.folder() / Manifest::kFileName).c_str(), &status) == 0 &&
         unix_ns_of(status.st_ctim) - kSlackNs < trace.start_unix_ns();
}

/// Masks credentials as in a command line. But in Python only a string can be one, so `key = f(x)`
/// must stay. The masker therefore sees a NUL for each sign that assigns anything but a string.
std::string without_secrets(std::string line) {
  if (line.find('\0') != std::string::npos) {
    return "";
  }
  std::string signs;
  char quote = '\0';
  for (size_t at = 0; at < line.size() && (quote != '\0' || line[at] != '#'); ++at) {
    if (quote != '\0') {
      quote = line[at] == quote ? '\0' : quote;
      at += line[at] == '\\' ? 1 : 0;
    } else if (line[at] == '\'' || line[at] == '"') {
      quote = line[at];
    } else if (line[at] == '=' || line[at] == ':') {
      // Letters such as `f` and `b` may come before a string's quote.
      const char next = line[std::min(line.find_first_not_of(" (bfru", at + 1), line.size())];
      if (next != '\'' && next != '"') {
        signs += std::exchange(line[at], '\0');
      }
    }
  }
  std::string masked = format::mask_secrets({"-c", line}).back();
  if (std::ranges::count(masked, '\0') != std::ssize(signs)) {
    return "";
  }
  for (const char sign : signs) {
    masked[masked.find('\0')] = sign;
  }
  return masked;
}

}  // namespace

SourceText::SourceText(const Trace& trace)
    : ran_here_(was_recorded_here(trace)), start_unix_ns_(trace.start_unix_ns()) {}

std::vector<std::string> SourceText::lines_if_unchanged(const std::string& file) {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::canonical(file, error);
  const uintmax_t bytes = std::filesystem::file_size(target, error);
  if (error || bytes > kMostSourceFileBytes || kept_bytes_ > kMostKeptBytes) {
    return {};
  }
  std::vector<std::string> lines;
  std::ifstream stream(target);
  for (std::string line; std::getline(stream, line);) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    // Python also ends a line at a lone carriage return, and so numbers them differently.
    if (line.find('\r') != std::string::npos) {
      return {};
    }
    lines.push_back(line.erase(0, line.find_first_not_of(" \t")));
  }
  // The times are looked at last, in case the file changes while it is read.
  if (!is_unchanged_since(file, start_unix_ns_) || !is_unchanged_since(target, start_unix_ns_)) {
    return {};
  }
  kept_bytes_ += bytes + (lines.size() * sizeof(std::string));
  return lines;
}

std::string SourceText::of(const Site& site) {
  if (!ran_here_ || !site.file.starts_with('/') || !site.file.ends_with(".py")) {
    return "";
  }
  const auto [known, is_new] = files_.try_emplace(site.file);
  std::vector<std::string>& lines = known->second;
  if (is_new) {
    lines = lines_if_unchanged(site.file);
  }
  const uint64_t number = site.line.value_or(0);
  if (number == 0 || number > lines.size() || lines[number - 1].size() > kMostSourceLineBytes) {
    return "";
  }
  return without_secrets(lines[number - 1]);
}

}  // namespace kerntap::read
