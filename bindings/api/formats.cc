#include "bindings/callbacks/files.h"
#include "bindings/module.h"
#include "rowtree/formats/registry.h"

namespace rowtree::python {

void BindFormats(py::module_& module) {
  constexpr auto kForever = py::return_value_policy::reference;
  py::class_<Format>(module, "Format")
      .def_readonly("name", &Format::name)
      .def_readonly("suffixes", &Format::suffixes)
      .def_readonly("reader", &Format::reader)
      .def_readonly("is_text", &Format::is_text)
      .def_readonly("host_writer", &Format::host_writer)
      .def_readonly("compressions", &Format::compressions)
      .def_property_readonly("can_be_saved", &Format::can_be_saved);

  module.def("formats", [] { return std::vector(Formats().begin(), Formats().end()); });
  module.def("format_of_head", FormatOfHead, kForever);
  module.attr("COMPRESSIONS") = py::tuple(py::cast(kCompressionSuffixes));

  module.def("read_unpacked_head", [](const py::object& file) {
    const FilePtr found = Unwrap(FindFile(file));
    return py::bytes(Unwrap(WithoutGil([&] { return ReadUnpackedHead(*found); })));
  });
  module.def("check_format", [](const py::object& file, const std::string& expected) {
    const FilePtr found = Unwrap(FindFile(file));
    return WithoutGil([&] { return CheckFormat(*found, expected); });
  });
}

}  // namespace rowtree::python
