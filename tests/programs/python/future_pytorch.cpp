// A library that has the name and the symbols of PyTorch's, and a version that kerntap cannot know.
#include <cstdint>

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
namespace at {

int callbacks = 0;

struct RecordFunctionCallback {};

struct RecordFunction {
  [[nodiscard]] const char* name() const;

  const char* text;
};

const char* RecordFunction::name() const {
  return text;
}

void addGlobalCallback(RecordFunctionCallback /*callback*/) {
  ++callbacks;
}

namespace sequence_number {
uint64_t peek() {
  return 0;
}
}  // namespace sequence_number

}  // namespace at

extern "C" uint64_t aoti_torch_abi_version() {
  return (uint64_t{3} << 56) | (uint64_t{1} << 48);
}

extern "C" int callback_count() {
  return at::callbacks;
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
#pragma GCC visibility pop
