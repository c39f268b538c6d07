#include <dlfcn.h>

#include <thread>

#include "compute/cuda/signature.hpp"
#include "compute/every_device.hpp"

#ifdef KERNTAP_HAS_CUDA
#include <cuda.h>
#endif
#ifdef KERNTAP_HAS_OPENCL
#include <CL/cl.h>
#endif

namespace test {
namespace {

/// The tests link to no driver either.
#define DRIVER_FUNCTION(library, name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen(library, RTLD_NOW), #name))

TEST_P(OnCompiler, CompilerSpeaksForItself) {
  const std::string message = error_of<kt::CompileError>(
      [&] { return device.compile(in_dialect(device, "KERNEL k() { mistyped(); ++nothing; }")); });
  EXPECT_THAT(message, AllOf(HasSubstr(device.info().id), HasSubstr("nothing")));
  const kt::Program program = device.compile(in_dialect(device, kKernels));
  EXPECT_THAT(program.kernel_names(), ElementsAre("churn", "reverse", "saxpy", "visit"));
  EXPECT_THAT(error_of([&] { return program.kernel("saxby"); }),
              HasSubstr("no kernel 'saxby'; it has churn, reverse, saxpy, visit"));
  EXPECT_THAT(error_of([&] { return device.compile("").kernel("k"); }), HasSubstr("it has none"));
  EXPECT_THAT(error_of([&] { return device.compile(std::string_view("k\0e\0", 4)); }),
              HasSubstr("UTF-16"));
}

TEST_P(OnCompiler, SourceAsAWindowsEditorSavesItCompiles) {
  const std::string source =
      "\xEF\xBB\xBF" +
      in_dialect(device, "// \xC2\xB5s\r\nKERNEL one(GLOBAL unsigned* x) {\r\n  *x = 1;\r\n}");
  const auto value = cell(0);
  device.compile(source).kernel("one").launch({.grid = {1}}, value);
  EXPECT_THAT(value.to_vector(), ElementsAre(1));
}

TEST_P(OnCompiler, ThreadsShareOneCompileAndOptionsTellProgramsApart) {
  const std::string source = in_dialect(device, "KERNEL put(GLOBAL unsigned* x) { *x = VALUE; }");
  std::atomic<int> built = 0;
  std::vector<std::jthread> threads;
  for (int index = 0; index < 4; ++index) {
    threads.emplace_back([&] {
      built += device.compile(source, "-DVALUE=1").origin() != kt::Program::Origin::kMemory ? 1 : 0;
    });
  }
  threads.clear();
  EXPECT_EQ(built, 1);
  const auto value = cell(0);
  device.compile(source, " -D VALUE=2 ").kernel("put").launch({.grid = {1}}, value);
  EXPECT_THAT(value.to_vector(), ElementsAre(2));
}

#ifdef KERNTAP_HAS_OPENCL
class OnOpenCl : public OnDevice {};
INSTANTIATE_TEST_SUITE_P(Compute, OnOpenCl, testing::Values("pocl", "nvidia"),
                         [](const auto& given) { return given.param; });

constexpr const char* kFixedGroups = R"(
__attribute__((reqd_work_group_size(8, 2, 1)))
kernel void fixed(global int* out, global int* unused, local int* a, local int* b) {
  local int own[40];
  int i = get_local_id(0);
  own[i] = a[i] = b[i] = get_local_size(0) * get_local_size(1);
  barrier(CLK_LOCAL_MEM_FENCE);
  *out = own[7 - i] + a[7 - i] + b[7 - i] + (unused == 0);
})";

TEST_P(OnOpenCl, TypedefsAreCheckedAsWhatTheyMean) {
  const kt::Kernel put = device
                             .compile(R"(
      typedef float real;
      typedef double float64;
      typedef struct { int a, b; } Pair;
      kernel void put(global real* x, real a, Pair p, float64 d) { *x = a + p.b + d; } // end)")
                             .kernel("put");
  const auto x = device.buffer<float>(2);
  const std::array pair = {1, 4};
  EXPECT_THAT(error_of([&] { return put.launch({.grid = {1}}, x, 2, pair, 1.0); }),
              HasSubstr("argument 2 is int, and it takes real a, where real is float"));
  EXPECT_THAT(error_of([&] { return put.launch({.grid = {1}}, x.as<double>(), 2.0F, pair, 1.0); }),
              HasSubstr("argument 1 is a buffer of double"));
  EXPECT_THAT(error_of([&] { return put.launch({.grid = {1}}, x, 2.0F, pair, 1L); }),
              HasSubstr("argument 4 is long"));
  put.launch({.grid = {1}}, x, 2.0F, pair, 1.0);
  EXPECT_EQ(x.to_vector().at(0), 7);
}

TEST_P(OnOpenCl, KernelMayHaveNoParameters) {
  const kt::Program program = device.compile(R"(
      kernel void idle() {}
      kernel void put(global int* x, local int* own) { *own = 7; *x = *own; })");
  const auto x = device.buffer<int>(1);
  program.kernel("idle").launch({.grid = {1}}).wait();
  program.kernel("put").launch({.grid = {1}, .shared_bytes = 4}, x);
  EXPECT_THAT(x.to_vector(), ElementsAre(7));
}

TEST_P(OnOpenCl, InfoIsTheDriversOwn) {
  const kt::Kernel fixed = device.compile(kFixedGroups, "-DUNTOUCHED").kernel("fixed");
  const auto ask = [&fixed](cl_kernel_work_group_info which) {
    std::array<size_t, 3> sizes{};
    const auto get = DRIVER_FUNCTION("libOpenCL.so.1", clGetKernelWorkGroupInfo);
    EXPECT_EQ(get(static_cast<cl_kernel>(fixed.native()), nullptr, which, sizeof sizes,
                  sizes.data(), nullptr),
              CL_SUCCESS);
    return sizes;
  };
  const kt::KernelInfo& info = fixed.info();
  EXPECT_EQ(info.max_group_size, ask(CL_KERNEL_WORK_GROUP_SIZE)[0]);
  EXPECT_EQ(info.local_bytes, ask(CL_KERNEL_LOCAL_MEM_SIZE)[0]);
  EXPECT_GE(info.local_bytes, device.info().is_gpu ? 32 : 0);  // Some versions of PoCL say 0.
  EXPECT_EQ(info.preferred_multiple, ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)[0]);
  EXPECT_EQ(info.private_bytes, ask(CL_KERNEL_PRIVATE_MEM_SIZE)[0]);
  EXPECT_EQ(info.required_group_size.value_or(kt::Extent()).sizes,
            ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE));
  EXPECT_FALSE(info.registers || kernel("saxpy").info().required_group_size);
}

TEST_P(OnOpenCl, RequiredGroupIsTheDefaultAndLocalArgumentsHaveSizes) {
  const kt::Kernel fixed = device.compile(kFixedGroups).kernel("fixed");
  const auto out = device.buffer<int>(1);
  const kt::LocalBytes local{32};
  fixed.launch({.threads = {5}, .shared_bytes = 32}, out, nullptr, local);
  EXPECT_THAT(out.to_vector(), ElementsAre(49));
  EXPECT_THAT(
      error_of([&] { return fixed.launch({.grid = {1}, .block = {8}}, out, out, local, local); }),
      HasSubstr("requires groups of 8 x 2 x 1, not 8 x 1 x 1"));
  EXPECT_THAT(error_of([&] { return fixed.launch({.grid = {5}}, out, out, local, local); }),
              HasSubstr("do not divide"));
  EXPECT_THAT(error_of([&] { return fixed.launch({.threads = {5}}, out, out, out, local); }),
              HasSubstr("it takes local int* a"));
  EXPECT_THAT(
      error_of([&] { return fixed.launch({.threads = {5}}, out, out, local, kt::LocalBytes{0}); }),
      HasSubstr("argument 4"));
  EXPECT_THAT(error_of([&] { return fixed.launch({.threads = {5}}, out, &local, local, local); }),
              HasSubstr("a bare pointer"));
  EXPECT_THAT(error_of([&] { return device.wrap_native<int>(out.native(), 1000); }),
              HasSubstr("has only"));
}

TEST_P(OnOpenCl, ListWithANullPointerCanBeLaunchedAgain) {
  const kt::Kernel fixed = device.compile(kFixedGroups).kernel("fixed");
  const auto out = device.buffer<int>(1);
  using kt::compute::argument_of;
  std::array list = {argument_of(out), argument_of(nullptr), argument_of(kt::LocalBytes{32})};
  for (int round = 0; round < 2; ++round) {
    out.fill(0);
    fixed.launch_list({.threads = {5}, .shared_bytes = 32}, list).wait();
    EXPECT_THAT(out.to_vector(), ElementsAre(49));
  }
}
#endif

#ifdef KERNTAP_HAS_CUDA
TEST(Cuda, InfoIsTheDriversOwn) {
  const std::optional<kt::Device> device = find_device("cuda");
  if (!device) {
    GTEST_SKIP() << "needs an NVIDIA GPU";
  }
  const kt::Kernel bounded = device
                                 ->compile(R"(
    extern "C" __global__ __launch_bounds__(96) void bounded(int* x) {
      __shared__ int tile[50];
      int own[64];
      for (int i = 0; i < 64; ++i) own[x[i]] = tile[x[i]] = i;
      __syncthreads();
      x[0] = own[x[1]] + tile[x[2]];
    })")
                                 .kernel("bounded");
  const auto ask = [&bounded](CUfunction_attribute which) {
    int value = -1;
    DRIVER_FUNCTION("libcuda.so.1", cuFuncGetAttribute)(&value, which,
                                                        static_cast<CUfunction>(bounded.native()));
    return static_cast<size_t>(value);
  };
  const kt::KernelInfo& info = bounded.info();
  EXPECT_THAT(info.max_group_size, AllOf(96, ask(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)));
  EXPECT_THAT(info.local_bytes, AllOf(200, ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)));
  EXPECT_THAT(info.private_bytes, AllOf(256, ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)));
  EXPECT_EQ(info.registers, ask(CU_FUNC_ATTRIBUTE_NUM_REGS));
  EXPECT_EQ(info.preferred_multiple, 32);
  EXPECT_THAT(error_of([&] { return bounded.launch({.grid = {1}, .block = {128}}, nullptr); }),
              HasSubstr("the limit is 96"));
  EXPECT_THAT(error_of([&] { return bounded.launch({.grid = {1}}, 1); }),
              HasSubstr("it takes 8 bytes"));
  EXPECT_THAT(
      error_of([&] { return bounded.launch({.grid = {1, 70'000}, .block = {1}}, nullptr); }),
      HasSubstr("70000 groups in y"));
}
#endif

TEST(Cuda, KernelsAreFoundByTheirNamesInTheSource) {
  const std::optional<kt::Device> device = find_device("cuda");
  if (!device) {
    GTEST_SKIP() << "needs an NVIDIA GPU";
  }
  const kt::Program program = device->compile(R"(
    #include <cuda_fp16.h>
    #include <cuda/std/array>
    struct Pair { char tag; double value; };
    namespace blas {
    template <typename T, int N> __global__ void put(T* x, Pair pair) { *x = N * pair.value; }
    template __global__ void put<float, 2>(float*, Pair);
    }
    __global__ void twin(int* x) { *x = __half2int_rn(__half(3.0f)); }
    __global__ void twin(float*, int) {})");
  struct Pair {
    char tag;
    double value;
  };
  const auto x = device->buffer<float>(1);
  program.kernel("blas::put<float,2>").launch({.grid = {1}}, x, Pair{'a', 2.5});
  EXPECT_THAT(x.to_vector(), ElementsAre(5));
  EXPECT_THAT(error_of([&] { return program.kernel("twin"); }),
              HasSubstr("twin(float*, int) or twin(int*)"));
  program.kernel("twin(int *)").launch({.grid = {1}}, x.as<int>());
  EXPECT_THAT(x.as<int>().to_vector(), ElementsAre(3));
}

TEST(Cuda, SymbolGivesTheNameAndParameters) {
  const auto parts = [](const std::string& symbol) {
    const kt::compute::Signature signature = kt::compute::signature_of(symbol);
    std::vector<std::string> all = {signature.name};
    for (const kt::compute::Parameter& parameter : signature.parameters) {
      all.push_back(parameter.declaration);
    }
    return all;
  };
  EXPECT_THAT(parts("i"), ElementsAre("i"));
  EXPECT_THAT(parts("_Zbroken"), ElementsAre("_Zbroken"));
  EXPECT_THAT(parts("_Z1kv"), ElementsAre("k"));
  EXPECT_THAT(parts("_Z5saxpyPfPKffi"),
              ElementsAre("saxpy", "float*", "float const*", "float", "int"));
  EXPECT_THAT(
      parts("_ZN4blas3putIfLi2EEEvPT_4PairIS1_iEPFviiE"),
      ElementsAre("blas::put<float, 2>", "float*", "Pair<float, int>", "void (*)(int, int)"));
}

}  // namespace
}  // namespace test
