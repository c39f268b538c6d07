// Jupyter compiles each cell under a made-up path, such as /tmp/ipykernel_41/3920155.py. This finds
// the name that the notebook's own tracebacks show instead, such as "Cell In[3]".
#pragma once

#include <map>
#include <string>

#include "record/context/python/interpreter.hpp"

namespace kerntap::record::python {

class NotebookCells {
 public:
  /// Returns `file` itself if it is not a cell. `top` is the calling thread's innermost frame.
  std::string name_of(const std::string& file, const Interpreter& python, Frame top);

 private:
  void read_numbers(const Interpreter& python, Object dict, bool may_nest);

  /// They are kept for the sake of threads that run a cell's function in the background.
  std::map<std::string, long> numbers_;
};

}  // namespace kerntap::record::python
