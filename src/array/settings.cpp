// What a thread may choose: the fusion limit, for C++ and C, and fused multiply-adds.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <mutex>

#include "kerntap/array/fusion.hpp"

namespace kerntap {
namespace {

constexpr int kDefaultLength = 100;

/// In the order of Backend.
constexpr std::array kVariables = {"KERNTAP_CPU_MAX_JIT_LEN", "KERNTAP_CUDA_MAX_JIT_LEN",
                                   "KERNTAP_OPENCL_MAX_JIT_LEN"};

/// A height is one more than its operands', so the limit stays short of INT_MAX.
int bounded(uint64_t length) {
  return static_cast<int>(std::min<uint64_t>(length, INT_MAX - 1));
}

int read_length(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr) {
    return kDefaultLength;
  }
  std::string_view text = value;
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
  length = error == std::errc::result_out_of_range ? UINT64_MAX : length;
  if (length > 0 && end == text.data() + text.size()) {
    return bounded(length);
  }
  std::fputs(
      fmt::format("kerntap: {} is {:?}, which is no positive whole number; the limit is {}\n",
                  variable, std::string_view(value), kDefaultLength)
          .c_str(),
      stderr);
  return kDefaultLength;
}

int first_length(size_t backend) {
  static std::array<std::once_flag, kVariables.size()> is_read;
  static std::array<int, kVariables.size()> lengths;
  std::call_once(is_read[backend],
                 [backend] { lengths[backend] = read_length(kVariables[backend]); });
  return lengths[backend];
}

/// 0 until it is read or set.
int& thread_length(Backend backend) {
  static thread_local std::array<int, kVariables.size()> lengths{};
  if (static_cast<size_t>(backend) >= lengths.size()) {
    throw ComputeError(fmt::format("{} is no Backend", static_cast<int>(backend)));
  }
  return lengths[static_cast<size_t>(backend)];
}

constinit thread_local bool is_fma_allowed = false;

/// No exception crosses into C.
template <typename Call>
int or_else(int failure, Call call) {
  try {
    return call();
  } catch (const std::exception&) {
    return failure;
  }
}

}  // namespace

int max_jit_length(Backend backend) {
  int& length = thread_length(backend);
  if (length == 0) [[unlikely]] {
    length = first_length(static_cast<size_t>(backend));
  }
  return length;
}

int max_jit_length() {
  return max_jit_length(current_device().backend());
}

void set_max_jit_length(int64_t length, Backend backend) {
  if (length <= 0) {
    throw ComputeError(fmt::format("set_max_jit_length: {} is not positive, so the limit stays {}",
                                   length, max_jit_length(backend)));
  }
  thread_length(backend) = bounded(static_cast<uint64_t>(length));
}

void set_max_jit_length(int64_t length) {
  set_max_jit_length(length, current_device().backend());
}

bool uses_fma() {
  return is_fma_allowed;
}

void set_fma(bool is_allowed) {
  is_fma_allowed = is_allowed;
}

}  // namespace kerntap

int kerntap_max_jit_length() {
  return kerntap::or_else(0, [] { return kerntap::max_jit_length(); });
}

int kerntap_set_max_jit_length(long long length) {
  return kerntap::or_else(-1, [length] {
    kerntap::set_max_jit_length(length);
    return 0;
  });
}

int kerntap_max_jit_length_on(int backend) {
  return kerntap::or_else(
      0, [backend] { return kerntap::max_jit_length(static_cast<kerntap::Backend>(backend)); });
}

int kerntap_set_max_jit_length_on(int backend, long long length) {
  return kerntap::or_else(-1, [backend, length] {
    kerntap::set_max_jit_length(length, static_cast<kerntap::Backend>(backend));
    return 0;
  });
}
