#include "read/symbols/owners.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "read/symbols/name_match.hpp"

namespace kerntap::read {
namespace {

constexpr std::string_view kStandardLibrary = "python";
constexpr std::string_view kGenerated = "generated";

/// The packages that launch kernels for others, or that only wrap calls. A line in them says less
/// than the operator's name does.
constexpr std::array kFrameworkPackages = {"torch",          "functorch",
                                           "torchgen",       "triton",
                                           "triton_kernels", "jax",
                                           "jaxlib",         "jax_*",
                                           "cupy",           "cupyx",
                                           "cupy_*",         "numpy",
                                           "scipy",          "pyopencl",
                                           "pycuda",         "pytools",
                                           "numba",          "numba_*",
                                           "llvmlite",       "tensorflow",
                                           "cuda",           "nvidia*",
                                           "nvtx",           "warp",
                                           "einops",         "opt_einsum",
                                           "kerntap",        "decorator",
                                           "wrapt",          "IPython",
                                           "ipykernel*",     "tornado",
                                           "traitlets",      "pytest",
                                           "_pytest",        "pluggy",
                                           "debugpy",        "typing_extensions"};

/// These find a framework that runs from its source folder, as after `pip install -e`.
constexpr std::array kFrameworkFiles = {
    "torch/nn/modules/*", "torch/nn/functional.py", "torch/nn/parallel/*", "torch/autograd/*",
    "torch/optim/*",      "torch/_[a-z]*",          "torch/utils/_*",      "torch/functional.py",
    "torch/fx/*",         "torch/cuda/*",           "torch/amp/*",         "torch/distributed/*",
    "triton/runtime/*",   "triton/compiler/*",      "triton/backends/*",   "jax/_src/*",
    "kerntap/_marks.py",  "kerntap/_trace.py"};

constexpr std::array kGeneratedFiles = {"<eval_with_key>*",
                                        "<__array_function__ internals>",
                                        "<generated*",
                                        "<pyopencl*",
                                        "<decorator-gen-*",
                                        "<attrs generated*",
                                        "<lambdifygenerated-*",
                                        "*/torchinductor_*/*",
                                        "*/torch_compile_cache/*",
                                        "*/__autograph_generated_file*"};

/// The methods that `dataclasses` and `namedtuple` compile from a string.
constexpr std::array kGeneratedMethods = {"__create_fn__.*", "__init__", "__new__", "__eq__",
                                          "__[lg][te]__",    "__repr__", "__hash__"};

constexpr std::array kStandardFolders = {"python[23].[0-9]*", "python[23][0-9]*.zip", "pypy[23]*"};

/// Where compilers, toolkits and package managers keep their headers.
constexpr std::array kIncludeFolders = {
    "/usr/include/*",      "/usr/local/include/*", "/usr/lib*/*",
    "/opt/*/include/*",    "*/include/c++/*",      "*/lib/gcc/*",
    "*/lib/clang/*",       "*/cuda*/include/*",    "*/targets/*/include/*",
    "*conda*/include/*",   "*mamba*/include/*",    "*/miniforge*/include/*",
    "*/.pixi/*/include/*", "*/spack/*/include/*",  "/nix/store/*/include/*",
    "*/vcpkg_installed/*", "*/.conan*/*",          "*/_deps/*-src/*"};

/// Libraries of templates, which projects often copy into their own tree. Each is known by its
/// folder, or by its namespace where the program has no lines.
struct HeaderLibrary {
  std::string_view folder;
  std::string_view prefix;
};
constexpr auto kHeaderLibraries = std::to_array<HeaderLibrary>({{"viennacl", "viennacl::"},
                                                                {"thrust", "thrust::"},
                                                                {"cub", "cub::"},
                                                                {"Eigen", "Eigen::"},
                                                                {"kokkos", "Kokkos::"},
                                                                {"RAJA", "RAJA::"},
                                                                {"boost", "boost::"},
                                                                {"vexcl", "vex::"},
                                                                {"cutlass", "cutlass::"},
                                                                {"armadillo_bits", "arma::"},
                                                                {"pybind11", "pybind11::"},
                                                                {"nanobind", "nanobind::"},
                                                                {"ATen", "at::"},
                                                                {"c10", "c10::"},
                                                                {"c++", "std::"},
                                                                {"c++", "__gnu_cxx::"}});

constexpr std::array kFrameworkModules = {
    "libtorch*",   "libc10*",      "libcudnn*",    "libcufft*",    "libcusolver*", "libcusparse*",
    "libcurand*",  "libcutensor*", "libnccl*",     "libclblast*",  "libclBLAS*",   "libclFFT*",
    "libkokkos*",  "lib*blas.so*", "libopenblas*", "liblapack*",   "libmkl*",      "libblis*",
    "libgomp*",    "libomp*",      "libiomp*",     "libtbb*",      "libc.so*",     "libc-*",
    "libpthread*", "libstdc++*",   "libc++*",      "libgfortran*", "libffi*",      "libpython*",
    "ld-linux*",   "python[23]*",  "python"};

constexpr std::array kInstalledModules = {"/usr/lib*/*", "/lib*/*", "/usr/local/lib*/*",
                                          "/usr/local/cuda*/*"};

constexpr std::array kRuntimeLibraries = {"*/libkerntap_*", "*/libcuda.so*", "*/libcudart*",
                                          "*/libcupti*",    "*/libcublas*",  "*/libnvidia-*",
                                          "*/libOpenCL*",   "*/libpocl*"};

/// The CUDA runtime is usually linked statically, and nvcc makes stubs around it. kerntap's own
/// templates are compiled into the program.
constexpr std::array kRuntimeFunctions = {
    "libcudart_static_*", "__cudart*",        "cudart::*",   "__cudaLaunch*", "*__device_stub_*",
    "cudaLaunch*",        "cudaGraphLaunch*", "cudaMemcpy*", "cudaMemset*",   "kerntap::*"};

constexpr std::array kRuntimeSources = {"*/kerntap/trace.hpp", "*/include/kerntap/*",
                                        "*kerntap.f90",        "*/cuda_runtime.h",
                                        "*/CL/opencl.hpp",     "*/CL/cl.hpp"};

std::string last_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

std::string first_name(const std::string& path) {
  return path.substr(0, path.find_first_of("/."));
}

bool is_without_a_file(const std::string& file) {
  return file.starts_with('<') && file.ends_with('>');
}

std::string normal_path(const std::string& path) {
  return std::filesystem::path(path).lexically_normal().string();
}

std::string relative_to(std::string_view directory, const std::string& path) {
  const bool is_inside = directory.size() > 1 && path.size() > directory.size() &&
                         path.starts_with(directory) && path[directory.size()] == '/';
  return is_inside ? path.substr(directory.size() + 1) : path;
}

/// What follows the last folder of `path` that `accepts` takes. It gets the folder's name and the
/// path up to that.
template <typename Accepts>
std::optional<std::string> below_folder(const std::string& path, Accepts accepts) {
  for (size_t end = path.rfind('/'); end != std::string::npos && end > 0;) {
    const size_t slash = path.rfind('/', end - 1);
    if (accepts(path.substr(slash + 1, end - (slash + 1)), path.substr(0, slash + 1))) {
      return path.substr(end + 1);
    }
    end = slash;
  }
  return std::nullopt;
}

std::optional<Ownership> in_installed_package(const std::string& path) {
  const auto inside = below_folder(path, [](const std::string& name, const std::string&) {
    return name == "site-packages" || name == "dist-packages" || name.ends_with(".egg");
  });
  if (!inside) {
    return std::nullopt;
  }
  const std::string package = first_name(*inside);
  return Ownership{matches_any(kFrameworkPackages, package) ? Owner::kFramework : Owner::kPackage,
                   package, *inside};
}

std::optional<Ownership> in_standard_library(const std::string& path) {
  const auto inside = below_folder(path, [](const std::string& name, const std::string& before) {
    return matches_any(kStandardFolders, name) &&
           (before.ends_with("/lib/") || before.ends_with("/lib64/") || name.ends_with(".zip"));
  });
  return inside
             ? std::optional(Ownership{Owner::kFramework, std::string(kStandardLibrary), *inside})
             : std::nullopt;
}

/// torch.compile names a file by a hash, and puts it in a folder named by two of its letters, as in
/// "ab/cab4…7q.py". That holds wherever TORCHINDUCTOR_CACHE_DIR points.
bool is_inductor_file(const std::filesystem::path& path) {
  constexpr size_t kHashLetters = 52;
  const std::string hash = first_name(path.filename().string());
  return hash.size() == kHashLetters && hash.starts_with('c') &&
         path.parent_path().filename() == hash.substr(1, 2);
}

std::optional<Ownership> in_header_library(const CodeLine& code, const std::string& path) {
  // A project may itself lie in a folder called "thrust", so the folder alone proves nothing.
  for (const auto& [folder, prefix] : kHeaderLibraries) {
    const size_t at = path.rfind('/' + std::string(folder) + '/');
    const bool is_source = matches_any(std::array{"*.c", "*.cc", "*.cpp", "*.cxx", "*.cu"}, path);
    const bool has_scope = code.function.find("::") != std::string::npos;
    if (code.function.starts_with(prefix) || (at != std::string::npos && !is_source && !has_scope &&
                                              path.find("/examples/", at) == std::string::npos)) {
      return Ownership{Owner::kFramework, std::string(folder),
                       at != std::string::npos ? path.substr(at + 1) : last_name(path)};
    }
  }
  if (!matches_any(kIncludeFolders, path)) {
    return std::nullopt;
  }
  const std::string inside = below_folder(path, [](const std::string& name, const std::string&) {
                               return name == "include" || name.ends_with("-src");
                             }).value_or(last_name(path));
  return Ownership{Owner::kFramework, first_name(inside), inside};
}

bool is_script_in_bin(const Site& site) {
  return site.function == "<module>" &&
         std::filesystem::path(site.file).parent_path().filename() == "bin";
}

/// pip writes PREFIX/bin/NAME for a package in PREFIX/lib, and that script only calls the package.
bool is_launcher(const Site& script, const Site& callee) {
  const auto prefix = std::filesystem::path(script.file).parent_path().parent_path();
  return callee.owner != Owner::kUser &&
         normal_path(callee.file).starts_with((prefix / "lib").lexically_normal().string());
}

/// Whether a library's frame may call any function that the user gave it.
bool calls_back(const Site& caller) {
  return caller.package == kStandardLibrary || caller.file.ends_with("/nn/modules/module.py") ||
         caller.package == "IPython";
}

}  // namespace

Ownership python_ownership(const CodeLine& code, std::string_view directory) {
  if (code.file.starts_with("<frozen ")) {
    return {Owner::kFramework, std::string(kStandardLibrary), code.file};
  }
  const std::string path = is_without_a_file(code.file) ? code.file : normal_path(code.file);
  if (auto installed = in_installed_package(path)) {
    return *std::move(installed);
  }
  if (auto standard = in_standard_library(path)) {
    return *std::move(standard);
  }
  if (matches_any(kGeneratedFiles, path) || is_inductor_file(path) ||
      (path == "<string>" && matches_any(kGeneratedMethods, code.function))) {
    return {Owner::kFramework, std::string(kGenerated), last_name(path)};
  }
  for (size_t at = path.find('/'); at != std::string::npos; at = path.find('/', at + 1)) {
    if (const std::string rest = path.substr(at + 1); matches_any(kFrameworkFiles, rest)) {
      return {Owner::kFramework, first_name(rest), rest};
    }
  }
  return {Owner::kUser, "", relative_to(directory, path)};
}

Ownership native_ownership(const CodeLine& code, const std::string& module,
                           std::string_view directory) {
  const std::string path = normal_path(code.file);
  const std::string library = last_name(module);
  if (auto installed = in_installed_package(module)) {
    return {installed->owner, installed->package, last_name(path)};
  }
  if (matches_any(kFrameworkModules, library) || in_standard_library(module) ||
      code.function == "_start") {
    return {Owner::kFramework, code.function == "_start" ? "libc" : first_name(library),
            last_name(path)};
  }
  if (auto header = in_header_library(code, path)) {
    return *std::move(header);
  }
  if (auto installed = in_installed_package(path)) {
    return *std::move(installed);
  }
  if (matches_any(kInstalledModules, module)) {
    return {Owner::kPackage, first_name(library), last_name(path)};
  }
  return {Owner::kUser, "", relative_to(directory, path)};
}

bool depends_on_neighbours(const Site& site) {
  return site.owner == Owner::kUser && (is_without_a_file(site.file) || is_script_in_bin(site));
}

bool is_made_by_a_library(std::span<const Site* const> stack, size_t index) {
  const Site& site = *stack[index];
  if (!is_without_a_file(site.file)) {
    return index > 0 && is_launcher(site, *stack[index - 1]);
  }
  // The outermost frame from this text tells who ran it.
  size_t outermost = index;
  for (size_t outer = index; outer < stack.size(); ++outer) {
    const bool starts_a_worker = outer > 0 && stack[outer - 1]->package == kStandardLibrary &&
                                 stack[outer - 1]->place.starts_with("multiprocessing/");
    if (starts_a_worker && outer + 1 == stack.size()) {
      if (outer == index && site.function == "<module>" &&
          matches_any(std::array{"spawn_main", "main"}, stack[outer - 1]->function)) {
        return true;  // multiprocessing starts its workers with `python -c`.
      }
    } else if (stack[outer]->file == site.file && stack[outer]->owner == Owner::kUser) {
      outermost = outer;
    }
  }
  const Site* caller = outermost + 1 < stack.size() ? stack[outermost + 1] : nullptr;
  return caller != nullptr && caller->owner != Owner::kUser && !calls_back(*caller);
}

bool is_runtime_module(const std::string& module) {
  return matches_any(kRuntimeLibraries, module);
}

bool is_runtime_code(const CodeLine& code) {
  return matches_any(kRuntimeFunctions, code.function) || matches_any(kRuntimeSources, code.file);
}

}  // namespace kerntap::read
