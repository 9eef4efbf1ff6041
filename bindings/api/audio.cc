#include "bindings/module.h"
#include "rowtree/transforms/audio/decode.h"

namespace rowtree::python {

void BindAudio(py::module_& module) {
  module.attr("MAX_SAMPLES") = kDefaultMaxSamples;
  module.def("decode_sound", audio::Decode);
}

}  // namespace rowtree::python
