#include "taps/opencl/code/pyopencl_cache.hpp"

#include <sys/stat.h>

#include <iterator>

#include "taps/common/whole_file.hpp"
#include "taps/hook/python_files.hpp"

namespace kerntap::opencl {

void watch_pyopencl_cache() {
  hook::watch_python_files("/binary");
}

std::string pyopencl_source_of(std::string_view binary) {
  std::string source;
  for (const std::string& path : hook::take_python_files()) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                              status.st_size == std::ssize(binary) &&
                              taps::read_whole_file(path) == binary) {
      source = taps::read_whole_file(path.substr(0, path.rfind('/')) + "/source.cl");
    }
  }
  // PyOpenCL marks its sources like this. It builds a binary with the options of its source, which
  // another program need not do.
  return source.find("pyopencl_defeat_cache_") != std::string::npos ? source : "";
}

}  // namespace kerntap::opencl
