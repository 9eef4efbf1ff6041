#include "rowtree/formats/tar/npy.h"

#include <charconv>

#include "rowtree/base/bytes.h"
#include "rowtree/formats/corruption.h"

namespace rowtree::npy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// Returns NumPy's code, such as "f4" or "M8[ns]".
std::string CodeOf(DType dtype) {
  const std::string name = ToText(dtype);
  if (IsTime(dtype)) return Cat(name[0] == 'd' ? "M8" : "m8", name.substr(name.find('[')));
  return Cat(name.substr(0, 1), ItemSize(dtype));
}

// Returns what follows a key of the header.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t found = header.find(Cat("'", key, "':"));
  if (found == std::string_view::npos) return {};
  header.remove_prefix(found + key.size() + 3);
  return header.substr(std::min(header.find_first_not_of(' '), header.size()));
}

Result<DType> ParseCode(std::string_view value) {
  for (int i = 0; value.size() > 2 && !IsVariable(static_cast<DType>(i)); ++i) {
    if (value.substr(2).starts_with(CodeOf(static_cast<DType>(i)) + "'"))
      return static_cast<DType>(i);
  }
  return Status::DataError(
      "its dtype, ",
      value.substr(0, 1) == "[" ? "a structure" : Quote(value.substr(1, value.find('\'', 1) - 1)),
      ", is no number, bool or time");
}

Result<Shape> ParseShape(std::string_view value) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos)
    return Damaged("its header has no shape");
  Shape shape;
  for (const char* at = value.data() + 1; at < &value[end];) {
    if (*at == ',' || *at == ' ' || *at == 'L') {  // Python 2 wrote an L after long integers.
      ++at;
      continue;
    }
    const auto [next, error] = std::from_chars(at, &value[end], shape.emplace_back());
    if (error != std::errc()) return Damaged("its header has no shape");
    at = next;
  }
  if (const Status status = CheckShape(shape, 0); !status.ok())
    return Status::DataError(status.details());
  return shape;
}

// Copies elements whose first index varies fastest to where the last does.
void CopyFromFortranOrder(const char* from, ShapeView shape, int64_t step, int64_t item,
                          char** to) {
  if (shape.empty()) {
    *to = std::copy_n(from, item, *to);
    return;
  }
  for (int64_t i = 0; i < shape[0]; ++i) {
    CopyFromFortranOrder(from + (i * step), shape.subspan(1), step * shape[0], item, to);
  }
}

}  // namespace

Result<Column> Read(std::string_view file) {
  constexpr size_t kLengthAt = kMagic.size() + 2;
  if (!file.starts_with(kMagic) || file.size() < kLengthAt + 4)
    return Status::DataError("it is no .npy file");
  const bool is_version_1 = file[kMagic.size()] == 1;
  const size_t length =
      is_version_1 ? Load<uint16_t>(&file[kLengthAt]) : Load<uint32_t>(&file[kLengthAt]);
  file.remove_prefix(kLengthAt + (is_version_1 ? 2 : 4));
  if (length > file.size()) return Damaged("its header is cut short");
  const std::string_view header = file.substr(0, length);
  const std::string_view data = file.substr(length);

  const std::string_view code = ValueOf(header, "descr");
  if (code.empty()) return Damaged("its header has no dtype");
  RT_ASSIGN(const DType dtype, ParseCode(code));
  RT_ASSIGN(Shape shape, ParseShape(ValueOf(header, "shape")));
  const int64_t item = ItemSize(dtype);
  if (NumElements(shape) * item != std::ssize(data)) {
    return Damaged("it has ", data.size(), " bytes for ", dtype, ShapeText(shape));
  }
  const Array<char> elements(std::ssize(data));
  if (char* to = elements.data();
      ValueOf(header, "fortran_order").starts_with("True") && !data.empty()) {
    CopyFromFortranOrder(data.data(), shape, item, item, &to);
  } else {
    CopyBytes(data, to);
  }
  if (code[1] == '>') {
    for (char* at = elements.begin(); at < elements.end(); at += item) std::reverse(at, at + item);
  }
  if (dtype == DType::kBool) {
    for (char& flag : elements) flag = flag != 0 ? 1 : 0;
  }
  return Column(dtype, 1, std::move(shape), elements);
}

std::string Write(const Column& column, int64_t row) {
  constexpr size_t kBeforeHeader = kMagic.size() + 4;
  constexpr size_t kAlignment = 64;
  std::string header =
      Cat("{'descr': '<", CodeOf(column.dtype()), "', 'fortran_order': False, 'shape': (");
  for (const int64_t length : column.shape(row)) header += Cat(length, ",");
  header += ")}";
  header.append(kAlignment - 1 - ((kBeforeHeader + header.size()) % kAlignment), ' ').append("\n");
  std::string start = Cat(kMagic, std::string_view("\1\0..", 4));
  Store(&start[kBeforeHeader - 2], static_cast<uint16_t>(header.size()));
  return Cat(start, header).append(column.bytes(row));
}

}  // namespace rowtree::npy
