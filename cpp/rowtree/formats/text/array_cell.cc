#include "rowtree/formats/text/array_cell.h"

#include "rowtree/data/cast.h"
#include "rowtree/formats/text/base64.h"
#include "rowtree/formats/text/number_text.h"

namespace rowtree {
namespace {

// Calls `use` on each piece of `text`, empty ones too.
template <typename Use>
Status ForEachPiece(std::string_view text, char separator, Use use) {
  for (size_t end = 0; (end = text.find(separator)) != text.npos; text.remove_prefix(end + 1)) {
    RT_TRY(use(text.substr(0, end)));
  }
  return use(text);
}

Status EncodeTexts(const Column& column, int64_t first, int64_t count, std::string* cell) {
  const std::string_view separators = std::string_view(",;").substr(0, column.rank());
  for (int64_t i = first; i < first + count; ++i) {
    const std::string_view text = column.element(i);
    if (const size_t at = text.find_first_of(separators); at != text.npos) {
      return Status::Invalid("an item holds ", Quote(text.substr(at, 1)), ", which would split ",
                             "it: replace that, or make the value one text");
    }
    if (i > first) *cell += ',';
    *cell += text;
  }
  return {};
}

}  // namespace

Status CheckCellType(const CellType& type) {
  if (type.dtype == DType::kObject) {
    return Status::Invalid("a cell of text holds no objects: read it as 'str'");
  }
  if (type.base64 && IsText(type.dtype) && !type.shape.empty()) {
    return Status::Invalid("base64 holds one value of ", type.dtype, ", not shape ",
                           ShapeText(type.shape));
  }
  // Only semicolons can tell two lengths apart.
  return CheckShape(type.shape, !type.base64 && type.shape.size() == 2 ? 2 : 1);
}

Status SetFill(const Column& value, CellType* type) {
  if (value.rank() > 0) {
    return Status::Invalid("its shape is ", ShapeText(value.shape(0)), ": give one value");
  }
  RT_ASSIGN(type->fill, CastExactly(value, type->dtype));
  return {};
}

std::string FillText(const CellType& type) {
  if (!type.fill) return "";
  const std::string text = ScalarText(*type.fill);
  return text == "0" ? "" : " with fill_null=" + text;
}

std::string CellsText(const Table<CellType>& types) {
  return Join(types.names.list(), [&](const std::string& name) {
    const CellType& type = types.columns[types.names.IndexOf(name)];
    return Cat(Quote(name), " ", type.dtype, ShapeText(type.shape), type.base64 ? " in base64" : "",
               FillText(type));
  });
}

Status FitCell(const CellType& type, int64_t count, int64_t width, Shape* shape) {
  const bool in_rows = width != kVaries && type.shape.size() > 1;
  const bool fits = type.shape.size() == 2 && CountVarying(type.shape) == 2
                        ? FitShape(std::array{kVaries, in_rows ? width : count}, count, shape)
                        : FitShape(type.shape, count, shape);
  if (fits && (!in_rows || shape->back() == width)) return {};
  return Status::Invalid("the cell holds ", count, count == 1 ? " value" : " values",
                         in_rows ? Cat(" in rows of ", width) : "", ", which is not shape ",
                         ShapeText(type.shape), ": correct the cell or its length");
}

CellDecoder::CellDecoder(const CellType& type, int64_t rows)
    : type_(&type), builder_(type.dtype, type.shape.size()) {
  constexpr int64_t kMostReserved = int64_t{1} << 22;  // The cells may not bear the shape out.
  constexpr int64_t kSpareRows = 16;  // A parser asks for the most room that its text could need.
  const int64_t elements = std::min(NumElements(type.shape), kMostReserved) * (rows + kSpareRows);
  builder_.ReserveBytes(std::min(elements, kMostReserved) * ItemSize(type.dtype));
}

Status CellDecoder::Add(std::string_view cell) {
  if (type_->base64) return AddBase64(TrimSpaces(cell));
  if (type_->shape.empty()) return AddScalar(cell);
  const bool is_text = IsText(type_->dtype);
  if (is_text && cell.empty()) {
    const bool one = CountVarying(type_->shape) == 0 && NumElements(type_->shape) == 1;
    builder_.AddBlanks(one ? 1 : 0);
    return EndCell(one ? 1 : 0, kVaries);
  }
  if ((!is_text || type_->shape.size() > 1) && cell.find(';') != cell.npos) return AddRows(cell);
  RT_ASSIGN(const int64_t count, AddItems(cell));
  return EndCell(count, kVaries);
}

Status CellDecoder::AddScalar(std::string_view cell) {
  if (IsText(type_->dtype)) {
    RT_TRY(cell.empty() && type_->fill ? AddMissing() : AddText(cell));
  } else if (cell = TrimSpaces(cell); cell.empty() && !IsTime(type_->dtype)) {
    RT_TRY(AddMissing());
  } else if (std::ranges::find(cell, ',') != cell.end()) {
    return Status::Invalid(Quote(cell.substr(0, 40)), " holds a comma, so it is not one number: ",
                           "correct the cell or its length");
  } else {
    RT_TRY(AddItems(cell).status());
  }
  builder_.EndRows({});
  return {};
}

Status CellDecoder::AddBase64(std::string_view cell) {
  if (IsText(type_->dtype)) {
    std::string bytes(cell.size(), '\0');
    RT_ASSIGN(const int64_t size, DecodeBase64(cell, bytes.data()));
    return AddScalar(std::string_view(bytes).substr(0, size));
  }
  if (cell.empty() && type_->shape.empty()) return AddScalar(cell);
  const int64_t item = ItemSize(type_->dtype);
  char* const room = builder_.PeekNumbers((std::ssize(cell) / item) + 1);
  RT_ASSIGN(const int64_t size, DecodeBase64(cell, room));
  if (size % item != 0) {
    return Status::Invalid("the cell's ", size, " bytes are not whole values of ", type_->dtype,
                           ": correct the cell or its type");
  }
  if (type_->dtype == DType::kBool) {  // NumPy expects true to be 1.
    std::transform(room, room + size, room, [](char byte) { return byte != 0; });
  }
  builder_.AddNumbers(size / item);
  return EndCell(size / item, kVaries);
}

Status CellDecoder::AddRows(std::string_view cell) {
  int64_t count = 0;
  int64_t width = kVaries;
  RT_TRY(ForEachPiece(cell, ';', [&](std::string_view row) -> Status {
    RT_ASSIGN(const int64_t length, AddItems(row));
    if (length == 0) return {};
    if (count > 0 && length != width) {
      return Status::Invalid("the cell has a row of ", length, " after rows of ", width,
                             ": give its rows one length");
    }
    width = length;
    count += length;
    return {};
  }));
  return EndCell(count, width);
}

Result<int64_t> CellDecoder::AddItems(std::string_view list) {
  int64_t count = 0;
  if (IsText(type_->dtype)) {
    RT_TRY(ForEachPiece(list, ',', [&](std::string_view item) {
      ++count;
      return AddText(item);
    }));
    return count;
  }
  if (IsTime(type_->dtype)) return Status::Invalid("text holds no times: read it as 'str'");
  bool gaps = false;
  char* const room = builder_.PeekNumbers(MostNumbersIn(list));
  RT_ASSIGN(count, ParseNumberList(list, type_->dtype, room, &gaps));
  // A fixed length shows whether a number is missing. Without one, any gap may be a number.
  if (gaps && CountVarying(type_->shape) > 0) return AddItemsWithGaps(list);
  builder_.AddNumbers(count);
  return count;
}

Result<int64_t> CellDecoder::AddItemsWithGaps(std::string_view list) {
  if (list = TrimSpaces(list); list.ends_with(',')) list.remove_suffix(1);
  int64_t count = 0;
  RT_TRY(ForEachPiece(list, ',', [&](std::string_view item) {
    ++count;
    if (TrimSpaces(item).empty()) return AddMissing();
    return ParseNumberList(item, type_->dtype, builder_.AddNumbers(1)).status();
  }));
  return count;
}

Status CellDecoder::AddMissing() {
  if (!type_->fill) {
    return Status::Invalid("a number is missing: pass ", Argument{"fill_null", "0"},
                           ", or another value to stand for it");
  }
  builder_.AddElements(*type_->fill, type_->fill->start(0), 1);
  return {};
}

Status CellDecoder::AddText(std::string_view text) {
  if (type_->dtype == DType::kStr) RT_TRY(CheckUtf8(text));
  builder_.AddText(text);
  return {};
}

Status CellDecoder::EndCell(int64_t count, int64_t width) {
  RT_TRY(FitCell(*type_, count, width, &shape_));
  builder_.EndRows(shape_);
  return {};
}

Status EncodeCell(const Column& column, int64_t row, std::string* cell) {
  const ShapeView shape = column.shape(row);
  if (shape.size() > 2) {
    return Status::Invalid("a cell holds two dimensions at most, not shape ", ShapeText(shape),
                           ": ",
                           PythonOrShell("Reshape the value first",
                                         "leave it out with --columns, or choose another format"));
  }
  if (IsTime(column.dtype())) {
    return Status::Invalid("text holds no ", column.dtype(), ": ",
                           PythonOrShell("Cast it to 'int64' first", "give it the --type int64"));
  }
  const int64_t count = column.elements(row);
  const int64_t width = shape.empty() ? 1 : shape.back();
  if (column.dtype() == DType::kBytes) {
    for (int64_t i = column.start(row); i < column.start(row + 1); ++i) {
      if (FindInvalidUtf8(column.element(i)) == std::string_view::npos) continue;
      return Status::Invalid(
          "the bytes are not UTF-8, so they cannot be text: ",
          PythonOrShell("encode them first",
                        "leave it out with --columns, or choose another format"));
    }
  }
  if (IsText(column.dtype()) && !shape.empty() && count == 1 && column.bytes(row).empty()) {
    return Status::Invalid("a list of one empty text would read back as an empty list: ",
                           "make the value one text");
  }
  cell->clear();
  for (int64_t done = 0; done < count; done += width) {
    const int64_t first = column.start(row) + done;
    if (done > 0) *cell += ';';
    if (IsText(column.dtype())) {
      RT_TRY(EncodeTexts(column, first, width, cell));
    } else {
      const std::string_view numbers(column.address(first), column.address(first + width));
      AppendNumberList(numbers, column.dtype(), cell);
    }
  }
  return {};
}

}  // namespace rowtree
