// Builds OpenCL programs, and saves and restores their binaries for the disk cache.
#include <algorithm>
#include <sstream>
#include <vector>

#include "compute/opencl/declarations.hpp"
#include "compute/opencl/parts.hpp"

namespace kerntap::compute::opencl {
namespace {

/// An image holds a log, a binary, the options that were added to the user's, and then each
/// kernel's name and declarations, a line each: a driver need not keep those in a binary.
constexpr size_t kFixedParts = 3;
constexpr const char* kArgumentInfo = " -cl-kernel-arg-info";

using OwnedProgram =
    std::unique_ptr<std::remove_pointer_t<cl_program>, decltype(Api::clReleaseProgram)>;

class ClCompiler final : public Compiler {
 public:
  ClCompiler(const Context& context, const DeviceInfo& info)
      : context_(context), identity_(info.name + '\n' + info.driver) {}

  [[nodiscard]] const char* name() const override { return "clBuildProgram"; }
  [[nodiscard]] std::string identity() const override { return identity_; }

  std::shared_ptr<Module> compile(const std::string& source, const std::string& options,
                                  Image* image) override {
    OwnedProgram program = program_of(source);
    std::shared_ptr<Module> module;
    std::string added = kArgumentInfo;
    try {
      module = build(program.get(), options + added);
    } catch (const CompileError& error) {
      // With that option, NVIDIA's assembler refuses a kernel that has no parameters.
      if (std::string_view(error.log()).find("ptxas") == std::string::npos) {
        throw;
      }
      added.clear();
      program = program_of(source);
      module = build(program.get(), options);
    }
    for (const auto& function : module->functions) {
      for (cl_uint index = 0; Parameter& parameter : function->parameters) {
        parameter =
            parameter_declared(declaration_of(static_cast<cl_kernel>(function->native), index++));
      }
    }
    if (const std::string probes = typedef_probes(*module); !probes.empty()) {
      try {
        resolve_typedefs(*module,
                         *build(program_of(source + probes).get(), options + kArgumentInfo));
      } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): they stay unchecked.
      }
    }
    Image parts = {module->log, image != nullptr ? binary_of(program.get()) : "", added};
    for (const auto& function : module->functions) {
      parts.push_back(function->name + '\n');
      for (const Parameter& parameter : function->parameters) {
        parts.back() += parameter.declaration + '\n';
      }
    }
    if (image != nullptr && !parts[1].empty()) {
      *image = std::move(parts);
    }
    return module;
  }

  std::shared_ptr<Module> load(const Image& image, const std::string& options) override {
    if (image.size() < kFixedParts) {
      return nullptr;
    }
    const size_t size = image[1].size();
    const auto* binary = reinterpret_cast<const unsigned char*>(image[1].data());
    const OwnedProgram program(created(cl_.clCreateProgramWithBinary, context_.handle, 1U,
                                       &context_.device, &size, &binary, nullptr),
                               cl_.clReleaseProgram);
    const std::shared_ptr<Module> module = build(program.get(), options + image[2]);
    module->log = image[0];
    for (const auto& function : module->functions) {
      const auto part = std::find_if(
          image.begin() + kFixedParts, image.end(),
          [&function](const std::string& one) { return one.starts_with(function->name + '\n'); });
      std::istringstream lines(part != image.end() ? part->substr(function->name.size() + 1) : "");
      for (Parameter& parameter : function->parameters) {
        std::string line;
        std::getline(lines, line);
        parameter = parameter_declared(line);
      }
    }
    return module;
  }

 private:
  [[nodiscard]] OwnedProgram program_of(const std::string& source) const {
    const char* text = source.empty() ? " " : source.c_str();
    return {created(cl_.clCreateProgramWithSource, context_.handle, 1U, &text, nullptr),
            cl_.clReleaseProgram};
  }

  std::shared_ptr<Module> build(cl_program program, const std::string& options) const {
    const cl_int status =
        cl_.clBuildProgram(program, 1, &context_.device, options.c_str(), nullptr, nullptr);
    auto module = std::make_shared<Module>();
    module->log = text_answer(cl_.clGetProgramBuildInfo, program, context_.device,
                              cl_uint{CL_PROGRAM_BUILD_LOG});
    module->log.erase(module->log.find_last_not_of(" \n") + 1);
    if (status != CL_SUCCESS) {
      throw CompileError(status_text(status), module->log);
    }
    std::vector<cl_kernel> kernels(
        answer<size_t>(cl_.clGetProgramInfo, program, cl_uint{CL_PROGRAM_NUM_KERNELS}));
    if (!kernels.empty()) {
      check(cl_.clCreateKernelsInProgram(program, static_cast<cl_uint>(kernels.size()),
                                         kernels.data(), nullptr));
    }
    for (cl_kernel kernel : kernels) {
      describe(*module->functions.emplace_back(std::make_unique<ClFunction>(kernel)), kernel);
    }
    return module;
  }

  /// This must run before any argument is set, since that would change the size of local memory.
  void describe(Function& function, cl_kernel kernel) const {
    using Sizes = std::array<size_t, 3>;
    const auto get = cl_.clGetKernelWorkGroupInfo;
    const auto size = [&](cl_uint which) {
      return answer<size_t>(get, kernel, context_.device, which);
    };
    function.name = function.symbol =
        text_answer(cl_.clGetKernelInfo, kernel, cl_uint{CL_KERNEL_FUNCTION_NAME});
    function.parameters.resize(
        answer<cl_uint>(cl_.clGetKernelInfo, kernel, cl_uint{CL_KERNEL_NUM_ARGS}));
    function.info = {.max_group_size = size(CL_KERNEL_WORK_GROUP_SIZE),
                     .local_bytes = size(CL_KERNEL_LOCAL_MEM_SIZE),
                     .preferred_multiple = size(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
                     .private_bytes = size(CL_KERNEL_PRIVATE_MEM_SIZE)};
    const auto [x, y, z] =
        answer<Sizes>(get, kernel, context_.device, cl_uint{CL_KERNEL_COMPILE_WORK_GROUP_SIZE});
    if (x != 0) {
      function.info.required_group_size = Extent(x, y, z);
    }
    // NVIDIA's driver reports 256 for every kernel but runs larger groups, so only the device's
    // limit can be trusted.
    function.group_limit = answer<size_t>(cl_.clGetDeviceInfo, context_.device,
                                          cl_uint{CL_DEVICE_MAX_WORK_GROUP_SIZE});
    std::ranges::copy_n(answer<std::array<size_t, 8>>(cl_.clGetDeviceInfo, context_.device,
                                                      cl_uint{CL_DEVICE_MAX_WORK_ITEM_SIZES})
                            .cbegin(),
                        3, function.block_limits.begin());
  }

  /// Empty if the driver gives none.
  std::string binary_of(cl_program program) const {
    size_t size = 0;
    cl_.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
    std::string binary(size, '\0');
    std::array<char*, 1> places = {binary.data()};
    const bool is_given =
        size > 0 && cl_.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof places,
                                         static_cast<void*>(places.data()), nullptr) == CL_SUCCESS;
    return is_given ? binary : "";
  }

  const Api& cl_ = api();
  Context context_;
  std::string identity_;
};

}  // namespace

std::unique_ptr<Compiler> make_compiler(const Context& context, const DeviceInfo& info) {
  return std::make_unique<ClCompiler>(context, info);
}

}  // namespace kerntap::compute::opencl
