#include "rowtree/consumers/replaced_files.h"

#include <set>

#include "rowtree/formats/mindrecord/folder.h"
#include "rowtree/formats/shard_names.h"
#include "rowtree/formats/tokens/index.h"

namespace rowtree {
namespace {

// MindSpore writes the header last, so a save that died leaves zeros in place of its length.
bool IsUnfinishedShard(const Folder& folder, const std::string& name) {
  const Result<FilePtr> file = folder.Find(name);
  if (!file.ok()) return true;  // A link to nothing.
  const Result<std::string> head = ReadHead(**file, 8);
  return head.ok() && head->find_first_not_of('\0') == std::string::npos;
}

// Tells whether `entry` is the index of a token file that a save as `name` makes.
bool IsTokenIndexOfSet(const Folder& folder, const std::string& entry, const std::string& name) {
  const std::string index = TokenIndexOf(name);
  if (index.empty() || (entry != index && !IsOfCountShard(entry, index))) return false;
  const Result<FilePtr> file = folder.Find(entry);
  if (!file.ok()) return false;
  const Result<std::string> head = ReadHead(**file, tokens::kIndexMagic.size());
  return head.ok() && *head == tokens::kIndexMagic;
}

Status NotReplaceable(const std::string& path, const auto&... why) {
  return {Status::Code::kIoError,
          Message(FileName{path}, why..., ", which ", Cat(Argument{"overwrite", "True"}),
                  " does not replace: ", "choose another path, or remove that first"),
          EEXIST};
}

}  // namespace

Result<NameList> FindReplaced(const Folder& folder, const std::string& name, const NameList& names,
                              bool allowed) {
  using Entry = Folder::Entry;
  RT_ASSIGN(const NameList entries, folder.List());
  RT_ASSIGN(const mindrecord::Owners owners, mindrecord::FindOwners(folder, name, entries));

  std::set<std::string> found;
  for (const std::string& entry : entries) {
    const auto owner = owners.find(entry);
    const bool ours = entry == name || IsOfCountShard(entry, name) ||
                      (owner != owners.end() && owner->second == name) ||
                      IsTokenIndexOfSet(folder, entry, name);
    if (ours && folder.Stat(entry) == Entry::kFile) found.insert(entry);
  }

  // The path must stand for this set alone, even if no file will have its name.
  std::set<std::string> needed(names.begin(), names.end());
  needed.insert(name);
  for (const std::string& entry : needed) {
    const std::string path = folder.PathOf(entry);
    RT_TRY(folder.CheckNotBeingSaved(entry));
    const Entry there = folder.Stat(entry);
    if (there == Entry::kNone) continue;
    if (there == Entry::kFolderOrDevice) {
      return Status::Invalid(FileName{path}, " is a folder or a device: give the path of a file");
    }
    if (const auto owner = owners.find(entry); owner != owners.end() && owner->second != name) {
      return NotReplaceable(path, " belongs to the set ", Quote(owner->second));
    }
    if (found.contains(entry)) continue;
    RT_ASSIGN(const bool is_index, mindrecord::IsIndex(folder, entry));
    if (!is_index && !IsUnfinishedShard(folder, entry)) {
      return NotReplaceable(path, " is a file that no save to ", Quote(name), " made");
    }
    found.insert(entry);
  }
  for (const auto& [entry, set] : owners) {
    if (set != name && needed.contains(set) && std::ranges::binary_search(entries, entry)) {
      return NotReplaceable(folder.PathOf(set), " is the path of the set with ", Quote(entry));
    }
  }
  if (allowed || found.empty()) return NameList(found.begin(), found.end());
  return Status(Status::Code::kIoError,
                Message(FileName{folder.PathOf(*found.begin())}, " exists: pass ",
                        Argument{"overwrite", "True"}, ", or choose another path"),
                EEXIST);
}

}  // namespace rowtree
