// Scenarios that make several kernels named `k`, in each of the ways that OpenCL has.
#include <fstream>
#include <iterator>
#include <string>

#include "programs/opencl/opencl_extension.hpp"

namespace test {
namespace {

constexpr const char* kFirst = "kernel void k(int tag) {}";
constexpr const char* kSecond = "kernel void k(int tag) { return; }";
/// NVIDIA's driver compiles those two to the same binary, and this one to another. It must not be
/// linked, because that driver's linker crashes on printf.
constexpr const char* kPrinting =
    R"(kernel void k(int tag) { if (tag >= 0) return; printf("!"); })";

/// Launches the program's kernel and a clone of it, and then releases them.
void run_kernel(cl_command_queue queue, cl_program program, int tag) {
  cl_kernel kernel = create(clCreateKernel, program, "k");
  set_args(kernel, tag);
  cl_kernel clone = create(clCloneKernel, kernel);
  for (cl_kernel one : {kernel, clone}) {
    launch(queue, one);
    check(clFinish(queue));
    check(clReleaseKernel(one));
  }
}

cl_program built(cl_program program, const char* options = nullptr) {
  check(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr));
  return program;
}

cl_program linked(const OpenCl& cl, const char* header_text) {
  cl_program part = cl.program("#include \"k.h\"");
  cl_program header = cl.program(header_text);
  const char* name = "k.h";
  check(clCompileProgram(part, 0, nullptr, nullptr, 1, &header, &name, nullptr, nullptr));
  return create(clLinkProgram, cl.context, 0U, nullptr, nullptr, 1U, &part, nullptr, nullptr);
}

/// Only the first and the third of these six programs have the same code.
void same_name(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  for (const char* source : {kFirst, kSecond, kFirst}) {
    cl_program program = built(cl.program(source));
    run_kernel(queue, program, source == kFirst ? 1 : 2);
    check(clReleaseProgram(program));  // The next one may get the same handle.
  }
  run_kernel(queue, built(built(cl.program(kFirst)), "-DREBUILT"), 3);
  run_kernel(queue, linked(cl, kFirst), 4);
  run_kernel(queue, linked(cl, kSecond), 5);
}

/// It needs layer_of_extensions.cpp. The first and third programs are the same.
void from_il(Arguments /*arguments*/) {
  const Extended cl;
  for (const auto& [il, constant] :
       {std::pair(kFirst, 1), {kFirst, 2}, {kFirst, 1}, {kSecond, 1}}) {
    auto* program =
        cl.make<cl_program>("clCreateProgramWithILKHR", cl.context, il, std::strlen(il));
    check(clSetProgramSpecializationConstant(program, 5, sizeof constant, &constant));
    run_kernel(cl.own, built(program), 0);
    check(clReleaseProgram(program));
  }
}

std::string binary_of(cl_program program) {
  size_t size = 0;
  check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  std::string binary(size, '\0');
  std::array<char*, 1> starts = {binary.data()};
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof starts,
                         static_cast<void*>(starts.data()), nullptr));
  return binary;
}

/// Runs two kernels from binaries, which it keeps in files for its next run, as tinygrad does.
void from_binaries(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  for (const int tag : {1, 2}) {
    const std::string path = std::to_string(tag) + ".bin";
    if (!std::ifstream(path)) {
      std::ofstream(path) << binary_of(built(cl.program(tag == 1 ? kFirst : kPrinting)));
    }
    std::ifstream file(path);
    const std::vector<unsigned char> binary(std::istreambuf_iterator<char>(file), {});
    const size_t size = binary.size();
    const unsigned char* start = binary.data();
    run_kernel(queue,
               built(create(clCreateProgramWithBinary, cl.context, 1U, &cl.device, &size, &start,
                            nullptr)),
               tag);
  }
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(
      argc, argv,
      {{"same_name", same_name}, {"from_il", from_il}, {"from_binaries", from_binaries}});
}
