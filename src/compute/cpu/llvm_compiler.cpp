#include "compute/cpu/llvm_compiler.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <mutex>
#include <optional>

#include "compute/cpu/object_code.hpp"
#include "compute/device_state.hpp"
#include "compute/library.hpp"

namespace kerntap::compute {
namespace {

constexpr int kOldestLlvm = 15;
constexpr int kNewestLlvm = 24;
constexpr const char* kTriple = "x86_64-unknown-linux-gnu";

// The values of LLVM's enums.
constexpr int kDefaultOptimization = 2;
constexpr int kPositionIndependent = 2;
constexpr int kSmallCodeModel = 3;
constexpr int kObjectFile = 1;

// These belong to LLVM's stable C interface, so building needs none of its headers.
#define KERNTAP_LLVM_FUNCTIONS(X)                                                                \
  X(LLVMInitializeX86TargetInfo, void())                                                         \
  X(LLVMInitializeX86Target, void())                                                             \
  X(LLVMInitializeX86TargetMC, void())                                                           \
  X(LLVMInitializeX86AsmPrinter, void())                                                         \
  X(LLVMInitializeX86AsmParser, void())                                                          \
  X(LLVMGetTargetFromName, void*(const char*))                                                   \
  X(LLVMCreateTargetMachine, void*(void*, const char*, const char*, const char*, int, int, int)) \
  X(LLVMContextCreate, void*())                                                                  \
  X(LLVMContextDispose, void(void*))                                                             \
  X(LLVMCreateMemoryBufferWithMemoryRangeCopy, void*(const char*, size_t, const char*))          \
  X(LLVMParseIRInContext, int(void*, void*, void**, char**))                                     \
  X(LLVMTargetMachineEmitToMemoryBuffer, int(void*, void*, int, char**, void**))                 \
  X(LLVMGetBufferStart, const char*(void*))                                                      \
  X(LLVMGetBufferSize, size_t(void*))                                                            \
  X(LLVMDisposeMemoryBuffer, void(void*))                                                        \
  X(LLVMDisposeMessage, void(char*))

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
struct Llvm {
  explicit Llvm(const Library& library) {
#define KERNTAP_LOAD(name, ...) library.load(name, #name);
    KERNTAP_LLVM_FUNCTIONS(KERNTAP_LOAD)
#undef KERNTAP_LOAD
  }

#define KERNTAP_MEMBER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  KERNTAP_LLVM_FUNCTIONS(KERNTAP_MEMBER)
#undef KERNTAP_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

/// Its symbols stay local, since an OpenCL driver may bring another version.
Llvm find_llvm() {
  if (const char* chosen = std::getenv("KERNTAP_LLVM"); chosen != nullptr && *chosen != '\0') {
    return on_behalf_of([] { return std::string("KERNTAP_LLVM"); },
                        [chosen] { return Llvm(Library(chosen, RTLD_LAZY)); });
  }
  for (int major = kOldestLlvm; major <= kNewestLlvm; ++major) {
    for (const char* name : {"libLLVM-{}.so.1", "libLLVM-{}.so", "libLLVM.so.{}.1"}) {
      try {
        return Llvm(Library(fmt::format(fmt::runtime(name), major), RTLD_LAZY));
      } catch (const Unavailable&) {  // NOLINT(bugprone-empty-catch): the next name may do.
      }
    }
  }
  throw Unavailable(fmt::format(
      "LLVM {0} or newer is missing; install libllvm{0}, or set KERNTAP_LLVM to its library",
      kOldestLlvm));
}

class LlvmCompiler final : public Compiler {
 public:
  [[nodiscard]] const char* name() const override { return "LLVM"; }

  /// The source names its instruction set, and one version's code is as right as another's.
  [[nodiscard]] std::string identity() const override { return kTriple; }

  std::shared_ptr<Module> compile(const std::string& source, const std::string& options,
                                  Image* image) override {
    Image parts = {object_of(source)};
    std::shared_ptr<Module> module = load(parts, options);
    if (image != nullptr) {
      *image = std::move(parts);
    }
    return module;
  }

  std::shared_ptr<Module> load(const Image& image, const std::string& /*options*/) override {
    return image.size() == 1 ? load_object_code(image[0]) : nullptr;
  }

 private:
  const Llvm& start() {
    if (!llvm_) {
      const Llvm& llvm = llvm_.emplace(find_llvm());
      llvm.LLVMInitializeX86TargetInfo();
      llvm.LLVMInitializeX86Target();
      llvm.LLVMInitializeX86TargetMC();
      llvm.LLVMInitializeX86AsmPrinter();
      llvm.LLVMInitializeX86AsmParser();
      machine_ =
          llvm.LLVMCreateTargetMachine(llvm.LLVMGetTargetFromName("x86-64"), kTriple, "x86-64", "",
                                       kDefaultOptimization, kPositionIndependent, kSmallCodeModel);
    }
    return *llvm_;
  }

  std::string object_of(const std::string& source) {
    const std::scoped_lock lock(mutex_);
    const Llvm& llvm = start();
    // The context owns the module, and the parser the text.
    const std::unique_ptr<void, void (*)(void*)> context(llvm.LLVMContextCreate(),
                                                         llvm.LLVMContextDispose);
    void* text = llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy(source.data(), source.size(), "ir");
    void* module = nullptr;
    void* object = nullptr;
    char* message = nullptr;
    if (llvm.LLVMParseIRInContext(context.get(), text, &module, &message) != 0 ||
        llvm.LLVMTargetMachineEmitToMemoryBuffer(machine_, module, kObjectFile, &message,
                                                 &object) != 0) {
      const std::unique_ptr<char, void (*)(char*)> log(message, llvm.LLVMDisposeMessage);
      throw CompileError("LLVM refused the source", log.get());
    }
    const std::unique_ptr<void, void (*)(void*)> owner(object, llvm.LLVMDisposeMemoryBuffer);
    return {llvm.LLVMGetBufferStart(object), llvm.LLVMGetBufferSize(object)};
  }

  std::mutex mutex_;
  std::optional<Llvm> llvm_;
  void* machine_ = nullptr;  ///< It lasts as long as the process, like the device.
};

}  // namespace

std::unique_ptr<Compiler> make_llvm_compiler() {
  return std::make_unique<LlvmCompiler>();
}

}  // namespace kerntap::compute
