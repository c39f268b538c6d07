// Traces for unit tests, written by the real recorder in a child process.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "read/joins/trace_reader.hpp"
#include "read/trace.hpp"
#include "record/recorder.h"

namespace kerntap::test {

/// A scratch trace, and what was last read from it.
class Recorded {
 public:
  /// Runs `record` in a child, since a process has one recorder for life.
  template <typename Record>
  explicit Recorded(Record record) : folder_(testing::TempDir() + "kerntap-XXXXXX") {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      setenv("KERNTAP_TRACE", folder_.c_str(), 1);
      record();
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  Recorded(const Recorded&) = delete;
  Recorded& operator=(const Recorded&) = delete;
  ~Recorded() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::filesystem::path file() const {
    return std::filesystem::directory_iterator(folder_)->path();
  }

  [[nodiscard]] const std::string& folder() const { return folder_; }

  read::Trace& open() {
    trace_ = std::make_unique<read::Trace>(folder_);
    return *trace_;
  }

  /// Opens the trace afresh and reads it all.
  std::vector<read::Launch> launches() {
    std::vector<read::Launch> all;
    read::TraceReader reader(open());
    while (const read::Launch* launch = reader.next()) {
      all.push_back(*launch);
    }
    return all;
  }

  [[nodiscard]] const read::Trace& trace() const { return *trace_; }

 private:
  std::string folder_;
  std::unique_ptr<read::Trace> trace_;
};

inline std::string contents(const std::filesystem::path& file) {
  std::string bytes(std::filesystem::file_size(file), '\0');
  std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

inline void replace(const std::filesystem::path& file, const std::string& bytes) {
  std::ofstream(file, std::ios::binary).write(bytes.data(), std::ssize(bytes));
}

inline uint32_t define_kernel(const char* symbol) {
  const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CUDA, .symbol = symbol};
  return kerntap_recorder_kernel(&kernel);
}

/// Launches with one argument, and with the same number as its stream, which is easy to read back.
inline uint64_t launch(uint32_t kernel, uint64_t tag, std::span<const uint64_t> deps = {}) {
  const kerntap_fact fact{.key = KERNTAP_FACT_STREAM, .value = tag};
  const kerntap_arg argument{.form = KERNTAP_ARG_VALUE, .size = sizeof tag, .bytes = &tag};
  const kerntap_launch record{.kernel = kernel,
                              .host_ns = kerntap_recorder_now_ns(),
                              .facts = &fact,
                              .fact_count = 1,
                              .args = &argument,
                              .arg_count = 1,
                              .deps = deps.data(),
                              .dep_count = deps.size()};
  return kerntap_recorder_launch(&record);
}

inline void finish(uint64_t launch, int64_t duration_ns) {
  const kerntap_outcome outcome{.launch = launch, .start_ns = 1, .end_ns = 1 + duration_ns};
  kerntap_recorder_outcome(&outcome);
}

/// Records launches whose tags and durations count up from 0.
inline void record_numbered(int64_t count) {
  const uint32_t kernel = define_kernel("k");
  for (int64_t index = 0; index < count; ++index) {
    finish(launch(kernel, static_cast<uint64_t>(index)), index);
  }
}

inline uint64_t tag_of(const read::Launch& launch) {
  return launch.fact(KERNTAP_FACT_STREAM).value_or(UINT64_MAX);
}

}  // namespace kerntap::test
