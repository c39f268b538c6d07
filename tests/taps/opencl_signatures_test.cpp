#include <gmock/gmock.h>

#include <string>

#include "taps/opencl/source/signatures.hpp"

namespace kerntap::opencl {
namespace {

/// The kernels as "k(float* x, int n)", with `?` for what is unknown.
std::string declared(const Signatures& signatures) {
  std::string text;
  for (const auto& [key, parameters] : signatures) {
    text += (text.empty() ? "" : " ") + key.first + '(';
    for (const Parameter& parameter : parameters) {
      text += text.ends_with('(') ? "" : ", ";
      text += parameter.space == AddressSpace::kLocal ? "local " : "";
      text += (parameter.type.empty() ? "?" : parameter.type) + ' ' +
              (parameter.name.empty() ? "?" : parameter.name);
    }
    text += ')';
  }
  return text;
}

std::string kernels_in(const std::string& source, const std::string& options = "") {
  return declared(read_signatures(
      {.source = source, .options = options, .extensions = "cl_khr_fp64", .most_tokens = 50'000}));
}

/// The type that a condition chooses: int if it is true, and float if it is false.
std::string chosen_by(const std::string& condition) {
  const std::string kernel =
      kernels_in("#define TWO 2\n#define ADD(a, b) (a + b)\n#if " + condition +
                 "\n#define T int\n#else\n#define T float\n#endif\n"
                 "kernel void k(T x) {}");
  return kernel.substr(2, kernel.find(' ') - 2);
}

TEST(OpenClSignatures, TypesAreSpeltAsDriversSpellThem) {
  EXPECT_EQ(kernels_in(R"(
      float helper(float x) { return x; }
      kernel void none(void);
      kernel void none(void) { if (1) { helper('}'); } }  // kernel void comment(int i) {}
      __kernel __attribute__((reqd_work_group_size(4, 2, 1))) void
      k(__global const float4 * __restrict__ x, unsigned n, short unsigned int s, signed char c,
        long int l, __local int scratch[2 * 8], /* int old, */ struct pair p,
        read_only image2d_t image, global float (*rows)[4]) __attribute__((unused)) {})"),
            "k(float4* x, uint n, ushort s, char c, long l, local int* scratch, struct pair p, "
            "image2d_t image, float* rows) none()");
}

TEST(OpenClSignatures, TypedefsOfNumbersAreResolvedAndOthersKeepTheirNames) {
  EXPECT_EQ(kernels_in(R"(
      typedef float real, *pointer;
      typedef real scalar;
      typedef local real* tile;
      typedef struct { float re, im; } complex;
      typedef union both { int i; float f; } either;
      typedef float wide __attribute__((ext_vector_type(4)));
      typedef float triple[3];
      void helper() { typedef int real; }
      kernel void k(scalar a, global scalar* b, pointer c, tile d, complex e, either f, wide g,
                    global triple* h) {})"),
            "k(float a, float* b, float* c, local float* d, complex e, either f, wide g, "
            "triple* h)");
}

TEST(OpenClSignatures, MacrosAreExpandedByTheRulesOfC) {
  EXPECT_EQ(kernels_in(R"(
      #define PASTE(a, b) a ## b
      #define JOIN(a, b) PASTE(a, b)
      #define VECTOR JOIN(T, WIDTH)
      #define MATRIX(m) global T* m, int m##_rows, int PASTE(, m##_step)
      #define KERNEL(name, ...) kernel void JOIN(name, _f)(int first, ## __VA_ARGS__) \
        {
      #define END }
      #define n n
      KERNEL(a) END
      KERNEL(b, MATRIX(m), VECTOR v, SIZE n) END
      #undef T
      #define T char
      KERNEL(c, T t) END)",
                       "-D T=float -DWIDTH=4 -cl-fast-relaxed-math -D\"SIZE=unsigned long\""),
            "a_f(int first) b_f(int first, float* m, int m_rows, int m_step, float4 v, ulong n) "
            "c_f(int first, char t)");
}

TEST(OpenClSignatures, ConditionsAreEvaluated) {
  for (const char* condition :
       {"1 + 2 * 3 == 7", "ADD(TWO, 1) == 3", "defined TWO && !defined(THREE)", "0x10 >> 1 == 010",
        "-1 < 0 ? 2UL : 0", "MISSING == 0", "defined(cl_khr_fp64)", "7 - 2 - 1 == 4", "~0 == -1",
        "TWO || __VENDOR__", "defined(__OPENCL_VERSION__)"}) {
    EXPECT_EQ(chosen_by(condition), "int") << condition;
    EXPECT_EQ(chosen_by("!(" + std::string(condition) + ")"), "float") << condition;
  }
}

TEST(OpenClSignatures, WhatDependsOnTheDriverIsUnknown) {
  for (const char* condition : {"defined(__NV_CL_C_VERSION)", "__OPENCL_VERSION__ >= 200",
                                "defined(cl_khr_fp16)", "__has_extension(x)", "1 / 0", "(1",
                                "defined(__A) && defined(__B)", "LONG_MAX > INT_MAX"}) {
    EXPECT_EQ(chosen_by(condition), "?") << condition;
  }
  EXPECT_EQ(kernels_in(R"(
      #ifndef __TYPES_H
      #define __TYPES_H
      typedef int index;
      #endif
      #ifdef __clang__
      #  define RESTRICT restrict
      #  ifdef __AMD__
      #    define NAME amd
      #  endif
      #elif __OPENCL_C_VERSION__ >= 120
      #  define RESTRICT
      #else
      #  error It won't build.
      #endif
      #ifndef NAME
      #define NAME other
      #endif
      kernel void k(global float* RESTRICT x, index NAME
      #ifdef __IMAGE_SUPPORT__
        , sampler_t sampler
      #endif
      ) {})"),
            "k(float* x, int ?) k(float* x, int other, sampler_t sampler)");
}

TEST(OpenClSignatures, BranchesForOtherCompilersChangeNothing) {
  const std::string source = R"(
      #ifdef __cplusplus
      typedef double real;
      #else
      typedef float real;
      #endif
      #ifdef __OTHER_COMPILER__
      namespace other {}
      #endif
      typedef int index;
      kernel void k(real x, index n) {})";
  EXPECT_EQ(kernels_in(source), "k(float x, int n)");
  EXPECT_EQ(kernels_in(source, "-cl-std=CLC++"), "k(double x, int n)");
}

TEST(OpenClSignatures, HeadersAreIncludedOnce) {
  const Signatures signatures = read_signatures(
      {.source = "#define QUOTE(x) #x\n#include <drivers_own.h>\n#include QUOTE(sub/a.h)\n"
                 "#undef T\n#define T int\n#include \"sub/a.h\"\nkernel void k(T x, U y) {}",
       .headers = {{"sub/a.h", "#pragma once\r\n#define T half\rtypedef T \\\r\nU;"}}});
  EXPECT_EQ(declared(signatures), "k(int x, half y)");
}

TEST(OpenClSignatures, EndlessSourcesAreGivenUp) {
  std::string doubling = "#define A0 x x\n";
  std::string nested;
  for (int level = 1; level < 100; ++level) {
    const std::string lower = " A" + std::to_string(level - 1);
    doubling.append("#define A" + std::to_string(level)).append(lower).append(lower).append("\n");
    nested += "F(";
  }
  EXPECT_EQ(kernels_in(doubling + "kernel void k() {} A99"), "");
  EXPECT_EQ(kernels_in("#define F(x) x\nkernel void k() {}" + nested), "");
  EXPECT_EQ(declared(read_signatures({.source = "#include \"a\"\nkernel void k() {}",
                                      .headers = {{"a", "#include \"a\""}}})),
            "");
}

TEST(OpenClSignatures, PackedSignaturesComeBackTheSame) {
  const Signatures signatures = read_signatures(
      {.source = "kernel void a() {} kernel void b(local struct s* x, not known y, int) {}"});
  EXPECT_EQ(declared(signatures), "a() b(local struct s* x, ? y, int ?)");
  EXPECT_EQ(declared(unpacked(packed(signatures))), declared(signatures));
}

}  // namespace
}  // namespace kerntap::opencl
