#include "bindings/callbacks/pillow.h"

#include "bindings/convert/value.h"
#include "bindings/runtime/interpreter.h"

namespace rowtree::python {

Result<DecodedImage> DecodeWithPillow(std::string_view bytes, const DecodeOptions& options) {
  return WithGil([&]() -> Result<DecodedImage> {
    const py::object module =
        Unwindless([] { return py::module_::import("rowtree._vision.pillow"); });
    const py::tuple outcome =
        CallMethod(module, "decode", py::bytes(bytes.data(), bytes.size()),
                   py::bool_(options.unchanged), py::int_(options.max_pixels));
    const auto kind = outcome[0].cast<std::string>();
    const std::string_view format = ImageFormatOf(bytes);
    if (kind == "unknown" || (kind == "missing" && format.empty()))
      return Status::Unsupported(kind);
    if (kind == "missing") {
      return Status::Misuse("decoding this ", format,
                            " image needs Pillow: run pip install pillow");
    }
    if (kind == "damaged")
      return BadImage(outcome[1].cast<std::string>(), outcome[2].cast<std::string>());
    if (kind == "vast")
      return CheckPixelLimit({outcome[1].cast<int64_t>(), outcome[2].cast<int64_t>()}, options);
    if (kind == "deep") {
      return Status::Invalid("the values of this ", outcome[1].cast<std::string>(),
                             " image would not survive as 8 bits: pass mode='unchanged'");
    }
    RT_ASSIGN(const Column array, RowOf(outcome[1]));
    const ShapeView shape = array.shape(0);
    const Pixels pixels{
        {shape[0], shape[1]}, shape.size() > 2 ? shape[2] : 1,       array.dtype(),
        array.data(),         std::ssize(array.bytes(0)) / shape[0], array.memory()};
    return DecodedImage{pixels, outcome[2].cast<std::string>()};
  });
}

}  // namespace rowtree::python
