#include "rowtree/formats/shard_names.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <filesystem>

namespace rowtree {
namespace {

namespace fs = std::filesystem;

// The suffix of "a.b.tfrecord.gz" is ".tfrecord.gz".
size_t StemSize(const fs::path& name) {
  return (CompressionSuffix(name).empty() ? name : name.stem()).stem().native().size();
}

std::string OfCountName(std::string name, int64_t shard, int64_t count) {
  return name.insert(StemSize(name), Cat("-", Padded(shard, 5), "-of-", Padded(count, 5)));
}

Status CheckMindRecordName(const std::string& name) {
  constexpr std::string_view kRefused = R"(\:*?"<>|`&;')";
  if (FindInvalidUtf8(name) != std::string_view::npos) {
    return Status::Invalid("MindRecord holds its files' names as UTF-8, which ", Quote(name),
                           " is not: choose another name");
  }
  if (name.find_first_of(kRefused) != name.npos || name.starts_with(' ') || name.ends_with(' ')) {
    return Status::Invalid("MindSpore cannot open a file named ", Quote(name),
                           ": choose a name without a space at either end or any of ", kRefused);
  }
  return {};
}

}  // namespace

std::string Padded(int64_t number, size_t width) {
  const std::string digits = ToText(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string CompressionSuffix(const std::string& name) {
  std::string suffix = fs::path(name).extension();
  for (char& c : suffix) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return std::ranges::count(kCompressionSuffixes, suffix) > 0 ? suffix : "";
}

NameList ShardNames(Naming naming, const std::string& name, int64_t count) {
  if (count == 1) return {name};
  NameList names;
  for (int64_t shard = 0; shard < count; ++shard) {
    names.push_back(naming == Naming::kMindRecord ? Cat(name, shard)
                                                  : OfCountName(name, shard, count));
  }
  return names;
}

bool IsOfCountShard(const std::string& entry, const std::string& name) {
  if (entry.size() != name.size() + std::string_view("-00000-of-00000").size()) return false;
  const auto number_at = [digits = &entry[StemSize(name)]](size_t offset) {
    uint32_t number = 0;
    std::from_chars(digits + offset, digits + offset + 5, number);
    return number;
  };
  return number_at(1) < number_at(10) && entry == OfCountName(name, number_at(1), number_at(10));
}

std::string TokenIndexOf(const std::string& name) {
  return name.ends_with(".bin") ? name.substr(0, name.size() - 3) + "idx" : "";
}

NameList WithSideFiles(Naming naming, NameList names) {
  const size_t sides = naming == Naming::kOfCount ? 0 : names.size();
  for (size_t shard = 0; shard < sides; ++shard) {
    names.push_back(naming == Naming::kTokens ? TokenIndexOf(names[shard]) : names[shard] + ".db");
  }
  return names;
}

Status CheckShardNames(Naming naming, const std::string& name, int64_t count) {
  const NameList names = ShardNames(naming, name, count);
  if (naming == Naming::kTokens && TokenIndexOf(names[0]).empty()) {
    return Status::Invalid("Megatron cannot open a file named ", Quote(name),
                           ": end the name in '.bin'");
  }
  if (const size_t longest = WithSideFiles(naming, names).back().size(); longest > NAME_MAX) {
    return Status::Invalid(Quote(name), " makes a file's name of ", longest,
                           " bytes, past the limit of ", NAME_MAX, ": choose a shorter one");
  }
  return naming == Naming::kMindRecord ? CheckMindRecordName(names[0]) : Status();
}

}  // namespace rowtree
