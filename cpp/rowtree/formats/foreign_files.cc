#include "rowtree/formats/foreign_files.h"

#include <algorithm>
#include <array>

#include "rowtree/base/message.h"
#include "rowtree/formats/tar/header.h"

namespace rowtree {
namespace {

using namespace std::string_view_literals;

constexpr auto kZip =
    "a zip archive or a workbook: unpack it with `python -m zipfile -e FILE FOLDER` and read the "
    "files in it, or save its sheet as CSV"sv;

constexpr auto kForeignMagics = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PK\3\4", kZip},
    {"PK\5\6", kZip},  // An empty archive.
    {"7z\xbc\xaf\x27\x1c", "a 7z archive: unpack it with `7z x FILE`, and read the files in it"},
    {"Rar!\x1a\x07", "a RAR archive: unpack it with `unrar x FILE`, and read the files in it"},
    {"SQLite format 3\0"sv, "a database: if it is MindRecord's index, give the name without .db"},
    {"\x93NUMPY", "a NumPy array: in Python, load it and give it to rt.from_numpy"},
});

bool IsLfsPointer(std::string_view head) {
  constexpr size_t kMostBytes = 1024;
  return head.size() < kMostBytes && head.starts_with("version https://git-lfs.github.com/spec/") &&
         head.find("\noid ") != head.npos && head.find("\nsize ") != head.npos;
}

}  // namespace

std::optional<std::string> DescribeForeignFile(std::string_view head) {
  if (tar::StartsWithHeader(head)) {
    return Cat(
        "a tar archive: unpack it with `tar -xf FILE`, and read the files in it. If it is a ",
        "shard of samples, ", PythonOrShell("use read_webdataset", "pass --format webdataset"));
  }
  if (IsLfsPointer(head)) {
    return "a Git LFS pointer, and not the data: run `git lfs pull` in its repository, or download "
           "the file itself";
  }
  if (head.starts_with("\xff\xd8\xff") || head.starts_with("\x89PNG\r\n")) {
    return Cat("an image: give ", PythonOrShell("read_image_folder ", ""),
               "the folder that has a folder of images for each class");
  }
  for (const auto& [magic, what] : kForeignMagics) {
    if (head.starts_with(magic)) return std::string(what);
  }
  return std::nullopt;
}

std::optional<std::string> DescribeWebPage(std::string_view head) {
  constexpr auto kBlanks = " \t\r\n"sv;
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  std::string text(head.substr(std::min(head.find_first_not_of(kBlanks), head.size())));
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const bool is_html = text.starts_with("<!doctype html") || text.starts_with("<html");
  const bool is_refusal = text.starts_with("<?xml") && text.find("<error>") != text.npos;
  if (!is_html && !is_refusal) return std::nullopt;

  // A table may have a page in each row. Then a tab or more text follows the first page.
  constexpr auto kEnd = "</html>"sv;
  if (const size_t end = text.find(kEnd); end != text.npos) {
    const size_t more = text.find_first_not_of(kBlanks, end + kEnd.size());
    if (more != text.npos && text.compare(more, 4, "<!--") != 0) return std::nullopt;
  }
  if (text.find('\t') < text.find('\n')) return std::nullopt;
  return Cat(is_html ? "an HTML page" : "an error page in XML",
             ", which a server may have sent in place of the data: see what it says, and download "
             "the file again from its direct link");
}

}  // namespace rowtree
