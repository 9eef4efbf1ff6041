#include "bindings/module.h"

#include "bindings/runtime/numpy_api.h"
#include "rowtree/base/cpu.h"
#include "rowtree/base/libraries.h"
#include "rowtree/engine/execution/read_ahead.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree::python {
namespace {

py::dict BuildInfo() {
  py::dict info;
  info["version"] = ROWTREE_VERSION;
  info["compiler"] = __VERSION__;
  info["simd"] = ToText(BestSimd());
  info["threads"] = NumThreads();
  py::dict libraries;
  for (const Library& library : Libraries()) libraries[py::str(library.name)] = library.found;
  info["libraries"] = libraries;
  return info;
}

void Bind(py::module_& module) {
  ImportNumpy();
  BindInterpreter(module);
  BindNode(module);
  BindTransforms(module);
  BindFiles(module);
  BindFormats(module);
  BindSources(module);
  BindJson(module);
  BindOperators(module);
  BindGetters(module);
  BindTrace(module);
  BindIterator(module);
  BindSave(module);
  BindDeviceArray(module);
  BindToDevice(module);
  BindText(module);
  BindArrowImport(module);
  BindArrowExport(module);
  BindParquet(module);
  BindTables(module);
  BindVision(module);
  BindAudio(module);
  BindMindSpore(module);
  BindParts(module);
  BindPartConsumers(module);

  module.attr("VERSION") = ROWTREE_VERSION;
  module.attr("PASSES") = py::tuple(py::cast(kPasses));
  module.def("disable_passes", DisablePasses);
  module.def("check_interrupt", [] { return WithoutGil(CheckInterrupt); });
  module.def("set_num_threads", SetNumThreads);
  module.def("set_memory_limit", SetMemoryLimit);
  module.def("unset_memory_limit", UnsetMemoryLimit);
  module.def("build_info", BuildInfo);
}

}  // namespace
}  // namespace rowtree::python

PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) { rowtree::python::Bind(module); }
