#include "rowtree/formats/shard_names.h"

#include <algorithm>
#include <charconv>
#include <iomanip>
#include <sstream>

#include "rowtree/core/bytes.h"
#include "rowtree/core/file.h"
#include "rowtree/core/staged_save.h"

namespace rowtree {
namespace {

namespace fs = std::filesystem;

std::string Padded(int64_t number, size_t width) {
  const std::string digits = ToText(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

// The suffix of "a.b.tfrecord.gz" is ".tfrecord.gz".
size_t StemSize(const fs::path& name) {
  return (name.extension() == ".gz" ? name.stem() : name).stem().native().size();
}

std::string OfCountName(std::string name, int64_t shard, int64_t count) {
  return name.insert(StemSize(name), Cat("-", Padded(shard, 5), "-of-", Padded(count, 5)));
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

// The shards that a MindRecord file's header lists; none for any other file.
NameList ListedShards(const std::string& path) {
  constexpr std::string_view kKey = R"("shard_addresses":[)";
  constexpr uint64_t kMostHeaderBytes = 128 << 20;
  const Result<FilePtr> file = FindLocalFile(path);
  if (!file.ok()) return {};
  Result<std::string> head = ReadHead(**file, 9);
  if (!head.ok() || head->size() < 9 || head->back() != '{') return {};
  head = ReadHead(**file, 8 + std::min(Load<uint64_t>(head->data()), kMostHeaderBytes));
  const size_t key = head.ok() ? head->find(kKey) : std::string::npos;
  if (key == std::string::npos) return {};

  std::istringstream list(head->substr(key + kKey.size()));
  NameList names;
  do {
    list >> std::quoted(names.emplace_back());
  } while (list.get() == ',');
  return names;
}

// "x10" may be a shard of "x", a shard of "x1" or a set of its own. Only its header can tell.
bool IsMindRecordShard(const fs::path& entry, const std::string& name) {
  const std::string own = entry.filename();
  if (!own.starts_with(name) || own.find_first_not_of("0123456789", name.size()) != own.npos) {
    return false;
  }
  const NameList listed = ListedShards(entry);
  if (own == name) return !listed.empty();
  if (listed.size() < 2 || std::ranges::count(listed, own) == 0) return false;
  const size_t width = ToText(listed.size() - 1).size();  // MindSpore's FileWriter pads with zeros.
  return (listed[0] == name + "0" || listed[0] == name + Padded(0, width)) &&
         listed.back() == Cat(name, listed.size() - 1);
}

}  // namespace

NameList ShardNames(Naming naming, const std::string& name, int64_t count) {
  if (count == 1) return {name};
  NameList names;
  for (int64_t shard = 0; shard < count; ++shard) {
    names.push_back(naming == Naming::kOfCount ? OfCountName(name, shard, count)
                                               : Cat(name, shard));
  }
  return names;
}

NameList WithSideFiles(Naming naming, NameList names) {
  const size_t sides = naming == Naming::kMindRecord ? names.size() : 0;
  for (size_t shard = 0; shard < sides; ++shard) names.push_back(names[shard] + ".db");
  return names;
}

Result<NameList> FindEarlierSet(const fs::path& target) {
  const fs::path folder = target.parent_path();
  const std::string name = target.filename();
  RT_ASSIGN(const NameList entries, ListFolder(folder));
  NameList found;
  for (const std::string& entry : entries) {
    const bool has_side_file = IsMindRecordShard(folder / entry, name);
    if (has_side_file || entry == name || IsOfCountShard(entry, name)) found.push_back(entry);
    if (has_side_file) found.push_back(entry + ".db");
  }
  std::erase_if(found, [&](const std::string& entry) {
    std::error_code ignored;
    return !fs::is_regular_file(folder / entry, ignored);
  });
  return found;
}

}  // namespace rowtree
