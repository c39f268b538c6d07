// Makes one call of the system's BLAS, which it loads at run time.
#include "cli/doctor_probe/probe.hpp"

namespace kerntap::probe {

Verdict probe_blas() {
  for (const char* name : {"libblas.so.3", "libopenblas.so.0", "libblis.so.4", "libmkl_rt.so"}) {
    const Library library(name);
    if (library.found()) {
      const int one = 1;
      const double factor = 1;
      double result = 0;
      library.call(0, "dgemm_", "N", "N", &one, &one, &one, &factor, &factor, &one, &factor, &one,
                   &factor, &result, &one, size_t{1}, size_t{1});
      return result == 1 ? Verdict()
                         : Verdict{kFailed, std::string(name) + " gave a wrong product",
                                   "Install the library again."};
    }
  }
  return {kAbsent, "the system has no BLAS library to try",
          "One that a program brings along, as NumPy does, is traced all the same."};
}

}  // namespace kerntap::probe
