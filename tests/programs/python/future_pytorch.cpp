// A library that has the name and the symbols of PyTorch's, and a version that kerntap cannot know.
#include <cstdint>

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
namespace at {

enum class RecordScope : uint8_t {};

struct RecordFunction {
  [[nodiscard]] int name() const;
  [[nodiscard]] int num_inputs() const;
  [[nodiscard]] int num_outputs() const;
  static int currentThreadId();

  int value;
};

int RecordFunction::name() const {
  return value;
}

int RecordFunction::num_inputs() const {
  return value;
}

int RecordFunction::num_outputs() const {
  return value;
}

int RecordFunction::currentThreadId() {
  return 1;
}

/// Unlike today's, it takes no place for its result. Intercepting it would crash.
int getStepCallbacksUnlessEmpty(RecordScope /*scope*/) {
  return 42;
}

namespace sequence_number {
int get_and_increment() {
  return 0;
}
}  // namespace sequence_number

}  // namespace at

extern "C" uint64_t aoti_torch_abi_version() {
  return (uint64_t{3} << 56) | (uint64_t{1} << 48);
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
#pragma GCC visibility pop
