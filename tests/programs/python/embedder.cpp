// Embeds CPython, and gives it a built-in module whose function `launch` marks a CPU launch.
//
// With LOADS_LATE it loads the library that its argument names, after its own first launch. It then
// unloads the library, launches, and does all that a second time.
#include <Python.h>
#include <dlfcn.h>

#include <array>
#include <kerntap/trace.hpp>

namespace {

void* library = nullptr;

#ifdef LOADS_LATE
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define PYTHON(function) reinterpret_cast<decltype(&function)>(dlsym(library, #function))
#else
#define PYTHON(function) function
#endif

void launch(const char* name) {
  const kerntap::CpuLaunch mark(name);
}

PyObject* launch_for_python(PyObject* /*module*/, PyObject* /*none*/) {
  launch("from_python");
  return PYTHON(PyLong_FromLong)(0);
}

PyObject* make_module() {
  static std::array<PyMethodDef, 2> functions = {{{"launch", launch_for_python, METH_NOARGS}}};
  static PyModuleDef module;
  module = {PyModuleDef_HEAD_INIT, "host", nullptr, 0, functions.data()};
  return PYTHON(PyModule_Create2)(&module, PYTHON_API_VERSION);
}

int run(const char* script) {
  PYTHON(PyImport_AppendInittab)("host", make_module);
  PYTHON(Py_Initialize)();
  launch("from_host");
  const int status = PYTHON(PyRun_SimpleStringFlags)(script, nullptr);
  PYTHON(Py_Finalize)();
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  launch("from_host");
  for (const char* script : {"import host\ndef step():\n  host.launch()\nstep()",
                             "import host\ndef step():\n\n  host.launch()\nstep()"}) {
    library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : nullptr;
    if (run(script) != 0 || (library != nullptr && dlclose(library) != 0)) {
      return 1;
    }
    launch("from_host");
  }
}
