#include "rowtree/formats/parquet/lists.h"

namespace rowtree::parquet {
namespace {

template <typename T>
constexpr size_t kStoredBytes = std::max<size_t>(sizeof(T), 4);

// Returns the index of the first zero from `first` on, or else the size.
size_t FindZero(const std::vector<char>& levels, size_t first) {
  return std::min(std::string_view(levels.data(), levels.size()).find('\0', first), levels.size());
}

}  // namespace

ListReader::ListReader(FilePtr file, const ListChunk& chunk)
    : chunk_(chunk), window_(ByteWindow::Open(std::move(file), chunk.range)) {}

std::optional<Column> ListReader::Read(int64_t rows) {
  const int64_t size = ItemSize(chunk_.dtype);
  if (size == 1) return ReadAs<uint8_t>(rows);
  if (size == 2) return ReadAs<uint16_t>(rows);
  return size == 4 ? ReadAs<uint32_t>(rows) : ReadAs<uint64_t>(rows);
}

template <typename T>
std::optional<Column> ListReader::ReadAs(int64_t rows) {
  constexpr int64_t kMostValues = 1 << 25;  // A few bytes of runs can claim any number.
  ArrayBuilder<T> values;
  ArrayBuilder<int64_t> lengths;
  while (level_ < continues_.size() || page_.count > 0 || chunk_.levels > 0) {
    if (level_ == continues_.size() && !ReadLevels()) return std::nullopt;
    int64_t count = 0;
    while (level_ < continues_.size()) {
      if (continues_[level_] == 0) {
        if (lengths.size() == rows) break;
        lengths.Append(0);
      } else if (lengths.size() == 0 || lengths.data()[lengths.size() - 1] == 0) {
        return std::nullopt;
      }
      if (has_value_[level_] == 0) {
        ++level_;
        continue;
      }
      const size_t end = FindZero(continues_, level_ + 1);
      const auto some = static_cast<int64_t>(end - std::exchange(level_, end));
      lengths.data()[lengths.size() - 1] += some;
      count += some;
    }
    if (values.size() + count > kMostValues) return std::nullopt;
    // The first lists are taken as a sample of the rest, with an eighth to spare.
    if (values.size() == 0 && lengths.size() > 0) {
      values.Reserve(std::min(((count / lengths.size()) + 1) * rows / 8 * 9, kMostValues));
    }
    if (!ReadValues(count, values.Extend(count))) return std::nullopt;
    if (level_ < continues_.size()) break;
  }
  if (lengths.size() < rows) return std::nullopt;
  const int64_t total = values.size();
  const Column flat(chunk_.dtype, total, {}, std::move(values).Finish().AsBytes());
  return flat.Reshaped(rows, 1, std::move(lengths).Finish());
}

template <typename T>
bool ListReader::ReadValues(int64_t count, T* out) {
  if (page_.encoding == Encoding::kPlain) {
    if (page_.values.size() < count * kStoredBytes<T>) return false;
    const char* const stored = page_.values.data();
    for (int64_t i = 0; i < count; ++i) out[i] = Load<T>(stored + (i * kStoredBytes<T>));
    page_.values.remove_prefix(count * kStoredBytes<T>);
    return true;
  }
  if (!dictionary_) return false;
  const char* const entries = dictionary_->values.data();
  const uint64_t size =
      std::min<uint64_t>(dictionary_->count, dictionary_->values.size() / kStoredBytes<T>);
  bool within = true;
  const auto look_up = [&within, entries, size](uint64_t index) -> T {
    if (index < size) [[likely]]
      return Load<T>(entries + (index * kStoredBytes<T>));
    within = false;
    return 0;
  };
  return indices_.Read(count, out, look_up) && within;
}

// A definition level counts the optional or repeated fields that are present, from the list down.
bool ListReader::ReadLevels() {
  constexpr int64_t kAtOnce = 8192;
  constexpr char kNull = 2;
  while (page_.count == 0) {
    if (!StartPage()) return false;
  }
  const int64_t count = std::min(page_.count, kAtOnce);
  page_.count -= count;
  continues_.resize(count);
  has_value_.resize(count);
  level_ = 0;
  const uint64_t empty = chunk_.lists_optional ? 1 : 0;
  const uint64_t present = empty + (chunk_.values_optional ? 2 : 1);
  const auto meaning = [=](uint64_t level) -> char {
    return level == present ? 1 : level == empty ? 0 : kNull;
  };
  if (!repetitions_.Read(count, continues_.data(),
                         [](uint64_t level) { return static_cast<char>(level); }) ||
      !definitions_.Read(count, has_value_.data(), meaning)) {
    return false;
  }
  char faults = 0;
  const char* const continues = continues_.data();
  const char* const has_value = has_value_.data();
  for (int64_t i = 0; i < count; ++i)
    faults |= static_cast<char>((has_value[i] & kNull) | (continues[i] & ~has_value[i]));
  return faults == 0;
}

bool ListReader::StartPage() {
  std::optional<Page> page = ReadPage(&window_, chunk_.range.end, chunk_.codec);
  if (!page) return false;
  using enum Encoding;
  if (page->is_dictionary) {
    const bool is_plain = page->encoding == kPlain || page->encoding == kPlainDictionary;
    return is_plain && !std::exchange(dictionary_, std::move(page));
  }
  page_ = std::move(*page);
  if (page_.count > chunk_.levels) return false;
  chunk_.levels -= page_.count;
  repetitions_ = {page_.repetitions, 1};
  definitions_ = {page_.definitions, chunk_.lists_optional || chunk_.values_optional ? 2 : 1};
  if (page_.encoding == kPlain) return true;
  // The indices follow a byte that gives their width.
  const bool has_indices = page_.encoding == kRleDictionary || page_.encoding == kPlainDictionary;
  if (!has_indices || page_.values.empty()) return false;
  const int width = static_cast<uint8_t>(page_.values[0]);
  indices_ = {page_.values.substr(1), width};
  return width <= Runs::kMostWidth;
}

}  // namespace rowtree::parquet
