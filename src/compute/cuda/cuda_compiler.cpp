// Gives the runtime modules from CUDA source, or from an image that an earlier compile has left.
#include <utility>
#include <vector>

#include "compute/cuda/nvrtc.hpp"
#include "compute/cuda/parts.hpp"
#include "compute/programs/includes.hpp"

namespace kerntap::compute::cuda {
namespace {

class NvrtcCompiler final : public Compiler {
 public:
  explicit NvrtcCompiler(const Context& context)
      : context_(context), nvrtc_(capability_of(context.device)) {}

  [[nodiscard]] const char* name() const override { return "NVRTC"; }
  [[nodiscard]] std::string identity() const override { return nvrtc_.identity(); }

  std::shared_ptr<Module> compile(const std::string& source, const std::string& options,
                                  Image* image) override {
    std::vector<std::string> words = words_of(options);
    if (nvrtc_.has_own_cache() && image != nullptr) {
      // The image is kept anyway, and opening NVRTC's cache takes longer than compiling.
      words.emplace_back("--no-cache");
    }
    Nvrtc::Compiled compiled = nvrtc_.compile(source, "kernel.cu", std::move(words));
    Image parts = {std::move(compiled.log), std::move(compiled.image)};
    const std::shared_ptr<Module> module = load(parts, options);
    if (image != nullptr) {
      *image = std::move(parts);
    }
    return module;
  }

  std::shared_ptr<Module> load(const Image& image, const std::string& /*options*/) override {
    if (image.size() != 2) {
      return nullptr;
    }
    const std::shared_ptr<Module> module = load_module(context_, image[1]);
    module->log = image[0];
    return module;
  }

 private:
  const Context& context_;
  Nvrtc nvrtc_;
};

}  // namespace

std::unique_ptr<Compiler> make_compiler(const Context& context) {
  return std::make_unique<NvrtcCompiler>(context);
}

}  // namespace kerntap::compute::cuda
