// Hosts for a kernel `k(global float* x, int tag KERNTAP_DUMP_ARG)`, whose source is the first
// argument of each scenario. The build options are TEST_OPTIONS. None of them knows of dumps.
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <string>

#include "programs/opencl/opencl.hpp"

namespace test {
namespace {

const char* options() {
  return std::getenv("TEST_OPTIONS");
}

struct Host : OpenCl {
  cl_program built(cl_program made) const {
    const cl_int status = clBuildProgram(made, 0, nullptr, options(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      std::fputs(build_text(made, CL_PROGRAM_BUILD_LOG).c_str(), stderr);
    }
    check(status);
    return made;
  }

  std::string build_text(cl_program made, cl_program_build_info name) const {
    std::vector<char> text(1 << 16);
    check(clGetProgramBuildInfo(made, device, name, text.size(), text.data(), nullptr));
    return text.data();
  }

  void start(cl_command_queue on, cl_kernel k, int tag, size_t groups = 1, size_t items = 1,
             cl_event after = nullptr, cl_event* done = nullptr) const {
    set_args(k, x, tag);
    const size_t all = groups * items;
    check(clEnqueueNDRangeKernel(on, k, 1, nullptr, &all, &items, after != nullptr ? 1 : 0,
                                 after != nullptr ? &after : nullptr, done));
  }

  void run_once(cl_program made) const {
    start(own, create(clCreateKernel, made, "k"), 7);
    float result = 0;
    check(clEnqueueReadBuffer(own, x, CL_TRUE, 0, sizeof result, &result, 0, nullptr, nullptr));
    std::printf("result %g\n", result);
  }

  cl_command_queue own = queue();
  cl_mem x = buffer(64);
};

/// SOURCE GROUPS ITEMS LAUNCHES
void run(Arguments arguments) {
  const Host host;
  cl_kernel k = create(clCreateKernel, host.built(host.program(arguments[0])), "k");
  for (int tag = 1; tag <= number(arguments[3]); ++tag) {
    host.start(host.own, k, tag, static_cast<size_t>(number(arguments[1])),
               static_cast<size_t>(number(arguments[2])));
    check(clFinish(host.own));
  }
  std::fflush(stdout);
  _exit(0);
}

/// Builds from the file "binary" if there is one, and otherwise makes it.
void cached(Arguments arguments) {
  const Host host;
  std::ostringstream saved;
  saved << std::ifstream("binary").rdbuf();
  std::string binary = saved.str();
  size_t size = binary.size();
  auto* start = reinterpret_cast<unsigned char*>(binary.data());
  if (size > 0) {
    const unsigned char* given = start;
    host.run_once(host.built(
        create(clCreateProgramWithBinary, host.context, 1U, &host.device, &size, &given, nullptr)));
    return;
  }
  cl_program made = host.built(host.program(arguments[0]));
  check(clGetProgramInfo(made, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  binary.resize(size);
  start = reinterpret_cast<unsigned char*>(binary.data());
  check(clGetProgramInfo(made, CL_PROGRAM_BINARIES, sizeof start, static_cast<void*>(&start),
                         nullptr));
  std::ofstream("binary") << binary;
  host.run_once(made);
}

/// Each argument is a source.
void linked(Arguments arguments) {
  const Host host;
  std::vector<cl_program> parts;
  for (const char* source : arguments) {
    parts.push_back(host.program(source));
    check(clCompileProgram(parts.back(), 0, nullptr, options(), 0, nullptr, nullptr, nullptr,
                           nullptr));
  }
  host.run_once(create(clLinkProgram, host.context, 0U, nullptr, nullptr,
                       static_cast<cl_uint>(parts.size()), parts.data(), nullptr, nullptr));
}

/// Prints all that could give the tap away.
void queries(Arguments arguments) {
  const Host host;
  const auto references = [&host] {
    cl_uint count = 0;
    check(
        clGetContextInfo(host.context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, nullptr));
    return count;
  };
  const cl_uint before = references();
  cl_program made = host.built(host.program(arguments[0]));
  cl_kernel k = create(clCreateKernel, made, "k");
  check(clRetainKernel(k));
  check(clReleaseKernel(k));
  cl_uint count = 0;
  check(clGetKernelInfo(k, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr));
  const size_t one = 1;
  std::printf("arguments %u, a third gives %d, none set gives %d\n", count,
              clSetKernelArg(k, 2, sizeof one, &one),
              clEnqueueNDRangeKernel(host.own, k, 1, nullptr, &one, &one, 0, nullptr, nullptr));
  std::printf("options '%s'\n", host.build_text(made, CL_PROGRAM_BUILD_OPTIONS).c_str());
  host.start(host.own, k, 1);
  check(clFinish(host.own));
  check(clReleaseKernel(k));
  check(clReleaseProgram(made));
  usleep(200'000);  // Drivers let go of a command on another thread.
  std::printf("references to the context: %u more\n", references() - before);
}

/// Launch 1 is held until the others, on the same queue and on another, have ended.
void overtaken(Arguments arguments) {
  const Host host;
  cl_kernel k = create(clCreateKernel, host.built(host.program(arguments[0])), "k");
  cl_command_queue loose = host.queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = create(clCreateUserEvent, host.context);
  std::array<cl_event, 2> done{};
  host.start(loose, k, 1, 1, 1, gate);
  host.start(loose, create(clCloneKernel, k), 2, 1, 1, nullptr, done.data());
  host.start(host.own, k, 3, 1, 1, nullptr, &done[1]);
  check(clWaitForEvents(done.size(), done.data()));
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(loose));
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"run", run},
                       {"cached", cached},
                       {"linked", linked},
                       {"queries", queries},
                       {"overtaken", overtaken}});
}
