// Which frames are the user's own, and which of them becomes a launch's site.
#include "read/symbols/owners.hpp"

#include <gtest/gtest.h>

#include "read/symbols/call_sites.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

using enum read::Owner;

struct OwnedFile {
  std::string file;
  read::Owner owner;
  std::string short_file;
};

TEST(Owners, PythonFilesAreJudgedByTheirNames) {
  const std::string hash = "cq7" + std::string(49, 'a');
  for (const auto& [file, owner, short_file] : std::vector<OwnedFile>{
           {"/home/a/project/train.py", kUser, "train.py"},
           {"/home/a/project/./nets/../nets/mlp.py", kUser, "nets/mlp.py"},
           {"/home/a/project2/train.py", kUser, "/home/a/project2/train.py"},
           {"/home/a/project/torch/model.py", kUser, "torch/model.py"},
           {"/home/a/project/lib/python/tool.py", kUser, "lib/python/tool.py"},
           {"/home/a/python3.12/train.py", kUser, "/home/a/python3.12/train.py"},
           {"/home/a/project/torchinductor_demo/a.py", kUser, "torchinductor_demo/a.py"},
           {"Cell In[3]", kUser, "Cell In[3]"},
           {"<stdin>", kUser, "<stdin>"},
           {"/usr/lib/python3.11/threading.py", kFramework, "threading.py"},
           {"/usr/lib64/python3.9/concurrent/futures/thread.py", kFramework,
            "concurrent/futures/thread.py"},
           {"/home/a/.pyenv/versions/3.13.1t/lib/python3.13t/runpy.py", kFramework, "runpy.py"},
           {"/opt/conda/envs/ml/lib/python3.10/runpy.py", kFramework, "runpy.py"},
           {"/home/a/.local/share/uv/python/cpython-3.14.0-linux-x86_64-gnu/lib/python3.14/os.py",
            kFramework, "os.py"},
           {"/app/lib/python312.zip/contextlib.py", kFramework, "contextlib.py"},
           {"<frozen importlib._bootstrap>", kFramework, "<frozen importlib._bootstrap>"},
           {"/home/a/project/.venv/lib/python3.12/site-packages/torch/nn/modules/linear.py",
            kFramework, "torch/nn/modules/linear.py"},
           {"/usr/lib/python3/dist-packages/pyopencl/array.py", kFramework, "pyopencl/array.py"},
           {"/v/lib/python3.12/site-packages/timm/layers/mlp.py", kPackage, "timm/layers/mlp.py"},
           {"/v/lib/python3.12/site-packages/torchvision/a.py", kPackage, "torchvision/a.py"},
           {"/v/lib/python3.9/site-packages/apex-0.1-py3.9.egg/apex/a.py", kPackage, "apex/a.py"},
           {"/home/a/pytorch/torch/nn/modules/module.py", kFramework, "torch/nn/modules/module.py"},
           {"/src/python/kerntap/_marks.py", kFramework, "kerntap/_marks.py"},
           {"/tmp/torchinductor_a/q7/" + hash + ".py", kFramework, "cq7aaaaa….py"},
           {"/home/a/project/cache/q7/" + hash + ".py", kFramework, "cq7aaaaa….py"},
           {"<eval_with_key>.3", kFramework, "<eval_with_key>.3"},
           {"<eval_with_key>.7 from /v/lib/python3.12/site-packages/torch/fx/a.py:9 in wrapped",
            kFramework, "<eval_with_key>.7"},
           {"<__array_function__ internals>", kFramework, "<__array_function__ internals>"},
           {"<pyopencl invoker for 'sum'>", kFramework, "<pyopencl invoker for 'sum'>"}}) {
    const read::Ownership found = read::python_ownership({"f", file, 1}, "/home/a/project");
    EXPECT_EQ(found.owner, owner) << file;
    EXPECT_EQ(found.short_file, short_file);
  }
}

TEST(Owners, NativeCodeIsJudgedByItsFileFunctionAndModule) {
  const auto owner = [](const std::string& function, const std::string& file,
                        const std::string& module = "/p/solver") {
    return read::native_ownership({function, file, 1}, module, "/p").owner;
  };
  EXPECT_EQ(owner("solve", "/p/include/solver.hpp"), kUser);
  EXPECT_EQ(owner("main", "/src/thrust/examples/sum.cu"), kUser);
  EXPECT_EQ(owner("step", "/home/cub/solver/step.hpp"), kUser);
  EXPECT_EQ(owner("step", "/home/a/cuda-solver/include/step.hpp"), kUser);
  EXPECT_EQ(owner("step", "/opt/solver/include/step.hpp", "/opt/solver/build/solver"), kUser);
  EXPECT_EQ(owner("forward", "/p/op.cu", "/p/build/op.cpython-312-x86_64-linux-gnu.so"), kUser);
  EXPECT_EQ(owner("forward", "/p/op.cu", "/v/lib/python3.12/site-packages/op/_C.so"), kUser);
  EXPECT_EQ(owner("forward", "/ci/op.cu", "/v/lib/python3.12/site-packages/op/_C.so"), kPackage);
  EXPECT_EQ(owner("solve", "", "/usr/lib/x86_64-linux-gnu/libpetsc.so.3"), kPackage);
  EXPECT_EQ(owner("any", "/usr/include/any/library.h"), kFramework);
  EXPECT_EQ(owner("__pyx_pf_3ext_go", "/p/ext.c", "/p/ext.so"), kFramework);
  EXPECT_EQ(owner("__pyx_pf_3ext_go", "/p/ext.pyx", "/p/ext.so"), kUser);
  EXPECT_EQ(owner("operator()", "/usr/local/cuda/bin/../include/a.h"), kFramework);
  EXPECT_EQ(owner("operator()", "/p/external/Eigen/src/Core/Assign.h"), kFramework);
  EXPECT_EQ(owner("execute", "/p/tpl/core/src/Cuda/Kokkos_Cuda_Parallel.hpp"), kFramework);
  EXPECT_EQ(owner("thrust::THRUST_200700_NS::sort<int*>", ""), kFramework);
  EXPECT_EQ(owner("std::thread::_State_impl<F>::_M_run", ""), kFramework);
  EXPECT_EQ(owner("gemm", "/pytorch/aten/Blas.cpp", "/p/libtorch_cuda.so"), kFramework);
  EXPECT_EQ(owner("start_thread", "./nptl/create.c", "/usr/lib/libc.so.6"), kFramework);
}

/// The places of the site and the inner site of a launch with these frames, innermost first.
std::string places_of(const std::vector<kerntap_source_line>& lines) {
  Recorded recorded([&lines] {
    const kerntap_fact stack{KERNTAP_FACT_STACK,
                             kerntap_recorder_stack(lines.data(), lines.size())};
    const kerntap_launch one{.kernel = define_kernel("k"),
                             .context = kerntap_recorder_context(&stack, 1)};
    kerntap_recorder_launch(&one);
  });
  const read::LaunchSites sites = read::sites_of(recorded.launches().at(0));
  return sites.site->place + ' ' + sites.inner->place;
}

constexpr kerntap_source_line kInTorch{"f", "/v/lib/python3.12/site-packages/torch/a.py", 1};
constexpr kerntap_source_line kInModule{
    "_call_impl", "/v/lib/python3.12/site-packages/torch/nn/modules/module.py", 2};
constexpr kerntap_source_line kInTimm{"f", "/v/lib/python3.12/site-packages/timm/b.py", 3};
constexpr kerntap_source_line kInScript{"<module>", "train.py", 4};
constexpr kerntap_source_line kInString{"f", "<string>", 5};
constexpr kerntap_source_line kInCommand{"<module>", "<string>", 6};

TEST(Sites, AreTheInnermostFramesOfTheUserAndOfAPackage) {
  EXPECT_EQ(places_of({kInTorch, kInTimm, kInModule, kInScript}), "train.py:4 timm/b.py:3");
  EXPECT_EQ(places_of({kInTorch, kInScript, kInTimm}), "train.py:4 train.py:4");
  EXPECT_EQ(places_of({kInTorch, kInModule}), "torch/a.py:1 torch/a.py:1");
}

TEST(Sites, AnInstalledProgramFallsBackToItsOwnLines) {
  EXPECT_EQ(places_of({kInTorch, kInTimm, {"<module>", "/v/bin/train", 7}}),
            "timm/b.py:3 timm/b.py:3");
  EXPECT_EQ(places_of({kInTimm, {"<module>", "/home/a/bin/train", 7}}),
            "/home/a/bin/train:7 timm/b.py:3");
  EXPECT_EQ(
      places_of(
          {kInTimm, {"spawn_main", "/usr/lib/python3.12/multiprocessing/spawn.py", 8}, kInCommand}),
      "timm/b.py:3 timm/b.py:3");
}

TEST(Sites, CodeFromAStringIsTheUsersUnlessALibraryRanIt) {
  const std::string users = "<string>:5 <string>:5";
  EXPECT_EQ(places_of({kInTorch, kInString, kInScript}), users);
  EXPECT_EQ(places_of({kInTorch, kInString, kInModule, kInScript}), users);
  EXPECT_EQ(places_of({kInString, kInTorch, kInCommand}), users);
  EXPECT_EQ(places_of({kInString, {"run", "/usr/lib/python3.12/threading.py", 9}}), users);
  EXPECT_EQ(places_of({kInString, kInTorch, kInScript}), "train.py:4 train.py:4");
  EXPECT_EQ(places_of({{"__create_fn__.<locals>.__init__", "<string>", 3}, kInScript}),
            "train.py:4 train.py:4");
  // Before Python 3.11, a method of `python -c` has the same name as one of a dataclass.
  EXPECT_EQ(places_of({{"__init__", "<string>", 3}, kInScript}), "train.py:4 train.py:4");
  EXPECT_EQ(places_of({{"__init__", "<string>", 3}, kInCommand}), "<string>:3 <string>:3");
}

}  // namespace
}  // namespace kerntap::test
