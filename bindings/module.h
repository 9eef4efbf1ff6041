// The parts of the extension module.
#pragma once

#include "bindings/runtime/casters.h"
#include "rowtree/transforms/transform.h"

namespace rowtree::python {

// Returns the engine's transform of each rowtree._pipeline.transform.Transform.
std::vector<TransformPtr> NativeTransforms(const py::list& transforms);

void BindNode(py::module_& module);
void BindFiles(py::module_& module);
void BindFormats(py::module_& module);
void BindSources(py::module_& module);
void BindJson(py::module_& module);
void BindOperators(py::module_& module);
void BindTransforms(py::module_& module);
void BindGetters(py::module_& module);
void BindIterator(py::module_& module);
void BindTrace(py::module_& module);
void BindSave(py::module_& module);
void BindDeviceArray(py::module_& module);
void BindToDevice(py::module_& module);
void BindText(py::module_& module);
void BindArrowImport(py::module_& module);
void BindArrowExport(py::module_& module);
void BindParquet(py::module_& module);
void BindTables(py::module_& module);
void BindVision(py::module_& module);
void BindAudio(py::module_& module);
void BindMindSpore(py::module_& module);
void BindParts(py::module_& module);
void BindPartConsumers(py::module_& module);

}  // namespace rowtree::python
