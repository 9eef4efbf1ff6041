#include "rowtree/sources/delimited_source.h"

#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/sources/decoded_source.h"
#include "rowtree/sources/delimited_decoder.h"
#include "rowtree/sources/scanned_files.h"

namespace rowtree {
namespace {

// What the scanners and the kernels of one source share.
class TextTable : public DelimitedTable {
 public:
  TextTable(DelimitedTable table, bool plain)
      : DelimitedTable(std::move(table)), plain_(plain), layouts_(files.size()) {}

  // Works out a file's layout when it is first needed.
  Result<const FileLayout*> LayoutOf(size_t file) const {
    if (const FileLayout* known = layouts_[file].Get()) return known;
    RT_ASSIGN(FileLayout layout, find_layout(file));
    const auto is_inside = [&](size_t cell) { return cell < layout.width; };
    if (layout.cells.size() != columns.names.size() ||
        !std::ranges::all_of(layout.cells, is_inside) ||
        !std::ranges::all_of(layout.spare, is_inside) ||
        !std::ranges::all_of(layout.numbers, is_inside)) {
      return Status::Invalid(FileName{files[file]->path()}, " must have a cell for each column");
    }
    if (!has_schema) layout.limit = {64 << 20, "64 MiB"};
    return layouts_[file].Set(std::move(layout));
  }

  // Puts the file and the line before `fault`. Counting lines takes a pass over the file, which is
  // too dear for a remote file, or for each of many skipped rows of a compressed one.
  Status Locate(const Status& fault, size_t file, int64_t row, int64_t offset) const {
    if (fault.code() != Status::Code::kDataError) return fault;
    if (files[file]->remote() || (on_error && !plain_)) {
      return InFile(fault, *files[file],
                    {", row ", RecordNumber{row}, " at byte ", ByteOffset{offset}});
    }
    RT_ASSIGN(const int64_t line, LineAt(file, offset));
    Message location(", line ", RecordNumber{line});
    if (has_schema) location.offset = offset;
    return InFile(fault, *files[file], location);
  }

 private:
  // In a plain file, it counts on from the nearest line that it has found before.
  Result<int64_t> LineAt(size_t file, int64_t offset) const {
    RT_ASSIGN(const FileLayout* layout, LayoutOf(file));
    if (!plain_) {
      RT_ASSIGN(auto text, OpenText(*files[file], encoding));
      RT_ASSIGN(const int64_t lines, CountLines(ByteWindow(std::move(text)), *layout, offset));
      return 1 + lines;
    }
    std::unique_lock lock(SharedStateMutex());
    lines_.try_emplace({file, 0}, 1);
    const auto [known, line] = *std::prev(lines_.upper_bound({file, offset}));
    lock.unlock();
    RT_ASSIGN(const int64_t lines,
              CountLines(ByteWindow::Open(files[file], {known.second, offset}), *layout, offset));
    lock.lock();
    return lines_[{file, offset}] = line + lines;
  }

  bool plain_;  // All files are local, and hold their text as it is read.
  std::vector<Memo<FileLayout>> layouts_;
  mutable std::map<std::pair<size_t, int64_t>, int64_t> lines_;  // By file and offset.
};

using TablePtr = std::shared_ptr<const TextTable>;

// Reading in order maps nothing, so that even resident memory stays flat.
class FileScanner : public delimited::Scanner {
 public:
  static Result<FileScanner> Open(const TablePtr& table, const FilePtr& file, size_t number) {
    RT_ASSIGN(const FileLayout* layout, table->LayoutOf(number));
    RT_ASSIGN(auto text, OpenText(*file, table->encoding));
    return FileScanner({ByteWindow(std::move(text)), layout, !!table->on_error}, table, number);
  }

  static Result<FileScanner> Open(const TablePtr& table, const FilePtr& file, size_t number,
                                  ByteRange range) {
    RT_ASSIGN(const FileLayout* layout, table->LayoutOf(number));
    RT_ASSIGN(Scanner scanner, Scanner::Open(file, range, layout, !!table->on_error));
    return FileScanner(std::move(scanner), table, number);
  }

  Status Seek(int64_t offset, int64_t number) {
    number_ = number - 1;
    return table_->Locate(Scanner::Seek(offset), file_, number, offset);
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): only templates call it.
  Status Next(std::string_view* row) {
    ++number_;
    const Status status = Scanner::Next(row);
    return status.ok() ? status : table_->Locate(status, file_, number_, offset());
  }
  int64_t number() const { return number_; }
  static int64_t rows() { return 1; }
  static bool mapped() { return false; }

 private:
  FileScanner(Scanner scanner, TablePtr table, size_t file)
      : Scanner(std::move(scanner)), table_(std::move(table)), file_(file) {}

  TablePtr table_;
  size_t file_;
  int64_t number_ = -1;
};

Status Decode(const TextTable& table, const Records& records, const Names& wanted, Rows* out) {
  DelimitedDecoder decoder(table, wanted, records.size());
  Status status;
  const FileLayout* layout = nullptr;
  for (int64_t row = 0, file = -1; row < records.size() && status.ok(); ++row) {
    if (std::exchange(file, records.position(row).file) != records.position(row).file) {
      RT_ASSIGN(layout, table.LayoutOf(file));
    }
    status = decoder.Add(records.Read(row), *layout);
  }
  if (status.ok()) status = decoder.Flush();
  const int64_t rows = decoder.size();
  Chunk chunk{std::move(decoder).Finish(), records.ids(rows)};
  RT_TRY(table.fills.Apply(&chunk));
  out->Append(std::move(chunk));
  if (status.ok()) return {};

  const Records::Position& bad = records.position(rows);
  const int64_t number = records.number(rows);
  if (table.has_schema || !status.details().column) {
    return table.Locate(status, bad.file, number, bad.offset);
  }
  return InFile(status, *table.files[bad.file], {": row ", RecordNumber{number}});
}

}  // namespace

Result<std::unique_ptr<ByteStream>> OpenText(const File& file, const lines::Encoding& encoding) {
  RT_ASSIGN(const std::optional<Codec> codec, FindCodec(file));
  RT_ASSIGN(auto stream, codec ? OpenCompressed(file, *codec) : file.OpenStream());
  return encoding.convert ? encoding.convert(std::move(stream)) : std::move(stream);
}

Result<std::string> ReadTextHead(const File& file, const lines::Encoding& encoding, size_t size) {
  RT_ASSIGN(auto text, OpenText(file, encoding));
  ByteWindow window(std::move(text));
  const Status status = window.Widen(size);
  if (status.code() != Status::Code::kDataError || window.bytes().empty()) {
    RT_TRY(InFile(status, file));
  }
  return std::string(window.bytes().substr(0, size));
}

Result<NodePtr> ReadDelimited(DelimitedTable given) {
  RT_ASSIGN(const bool local_and_plain, AllLocalAndPlain(given.files, FindCodec));
  const bool converted = !!given.encoding.convert;
  const bool plain = local_and_plain && !converted;
  const auto table = std::make_shared<const TextTable>(std::move(given), plain);
  const auto open = [table](const FilePtr& file, size_t number, auto... range) {
    return FileScanner::Open(table, file, number, range...);
  };
  const auto scanned = std::make_shared<ScannedFiles<FileScanner>>(
      table->files, plain, open, table->on_error,
      Splitting<FileScanner>{
          .open = open,
          .allowed = [converted](size_t /*file*/, std::string_view /*head*/) { return !converted; },
          .text = true});
  const std::string reader = table->has_schema ? "read_table" : "read_csv";
  const std::string columns =
      table->has_schema ? CellsText(table->columns)
                        : Join(table->columns.names.list(), Quote) + table->fills.Identify();
  const auto decode = [table](const Records& records, const Names& wanted, Rows* out) {
    return Decode(*table, records, wanted, out);
  };
  return MakeDecodedSource(
      std::make_shared<LocateScanned<FileScanner>>(scanned),
      {.identity = Cat(reader, "(...", table->options, ") of ", columns),
       .source = Cat(reader, "(", FilesText(table->files), ")"),
       .step = "decode_cells",
       .schema = SchemaOf(table->columns),
       .role = Traits::Role::kMap,
       .decode = decode,
       .decode_chosen = table->has_schema ? decltype(Decoding::decode)() : decode});
}

}  // namespace rowtree
