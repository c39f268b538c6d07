// A library that a program can load and unload, and with it the OpenCL loader and the recorder.
#include <kerntap/trace.hpp>

#include "programs/opencl/opencl.hpp"

extern "C" __attribute__((visibility("default"))) void run_once() {
  const kerntap::Range range("plugin");
  const test::OpenCl cl;
  cl_command_queue queue = cl.queue();
  test::launch(queue, cl.marker("a"));
  test::check(clFinish(queue));
}
