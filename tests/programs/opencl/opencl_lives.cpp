// Scenarios about how a process lives and ends: threads, forks, exit handlers and deaths.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "programs/opencl/opencl.hpp"

namespace test {
namespace {

/// Launches `a` with the arguments 0, 1, 2 and so on.
cl_command_queue launch_numbered(const OpenCl& cl, long count) {
  cl_command_queue queue = cl.queue();
  cl_kernel kernel = cl.marker("a");
  for (int index = 0; index < count; ++index) {
    set_args(kernel, index);
    launch(queue, kernel);
  }
  return queue;
}

void count(Arguments arguments) {
  check(clFinish(launch_numbered(OpenCl(), number(arguments[0]))));
}

void named(Arguments arguments) {
  const OpenCl cl;
  cl_command_queue queue = cl.queue();
  for (const char* name : arguments) {
    launch(queue, cl.marker(name));
    check(clFinish(queue));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void threads(Arguments arguments) {
  const OpenCl cl;
  cl_kernel kernel = cl.marker("a");
  std::vector<std::jthread> workers(static_cast<size_t>(number(arguments[0])));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&cl, kernel, each = number(arguments[1])] {
      cl_command_queue queue = cl.queue();
      for (long index = 0; index < each; ++index) {
        launch(queue, kernel);
      }
      check(clFinish(queue));
    });
  }
}

/// Forks a child for each argument, which launches that many. Prints each pid and its count.
void forks(Arguments arguments) {
  for (char*& launches : arguments) {
    const pid_t child = fork();
    if (child == 0) {
      count({&launches, 1});
      _exit(0);
    }
    std::printf("%d %s\n", child, launches);
  }
  for (int status = 0; wait(&status) > 0;) {
    require(status == 0, status);
  }
}

void exit_handler(Arguments /*arguments*/) {
  static cl_command_queue queue = nullptr;
  static cl_kernel last = nullptr;
  // Registered before OpenCL starts, so it runs after any handler that the tap could register.
  std::atexit([] {
    launch(queue, last);
    launch(queue, last);
    check(clFinish(queue));
  });
  const OpenCl cl;
  queue = cl.queue();
  last = cl.marker("b");
  launch(queue, last);
  check(clFinish(queue));
}

/// Issues launches, of which the last 100 can never start, and dies of the signal given.
void dies(Arguments arguments) {
  const OpenCl cl;
  cl_command_queue queue = launch_numbered(cl, number(arguments[0]));
  check(clFinish(queue));
  cl_kernel held = cl.marker("b");
  cl_event gate = create(clCreateUserEvent, cl.context);
  for (int index = 0; index < 100; ++index) {
    launch(queue, held, nullptr, {gate});
  }
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(static_cast<int>(number(arguments[1])));
}

/// Launches `a`, then `b` behind a gate that a line on standard input opens, then `c`.
void gated(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = launch_numbered(cl, 1);
  check(clFinish(queue));
  cl_event gate = create(clCreateUserEvent, cl.context);
  launch(queue, cl.marker("b"), nullptr, {gate});
  std::puts("waiting");
  std::getchar();
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  launch(queue, cl.marker("c"));
  check(clFinish(queue));
}

/// Prints the wall clock before and after each of three launches.
void clocked(Arguments /*arguments*/) {
  const OpenCl cl;
  cl_command_queue queue = launch_numbered(cl, 1);
  cl_kernel kernel = cl.marker("b");
  for (int index = 0; index < 3; ++index) {
    std::this_thread::sleep_for(std::chrono::milliseconds(120));
    const long before_ns = wall_clock_ns();
    launch(queue, kernel);
    check(clFinish(queue));
    std::printf("%ld %ld\n", before_ns, wall_clock_ns());
  }
}

/// Launches once, and then becomes the command in its arguments.
void execs(Arguments arguments) {
  check(clFinish(launch_numbered(OpenCl(), 1)));
  execvp(arguments[0], arguments.data());
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"count", count},
                       {"named", named},
                       {"threads", threads},
                       {"forks", forks},
                       {"exit_handler", exit_handler},
                       {"dies", dies},
                       {"gated", gated},
                       {"clocked", clocked},
                       {"execs", execs}});
}
