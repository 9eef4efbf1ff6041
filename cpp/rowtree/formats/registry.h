// The file formats that rowtree knows. Readers, saves and the command line all ask this registry,
// so a new format needs only its own code and one entry in registry.cc.
#pragma once

#include <span>

#include "rowtree/formats/shard_format.h"
#include "rowtree/formats/shard_names.h"
#include "rowtree/io/file.h"

namespace rowtree {

struct Format {
  std::string name;    // As `save` and the command line take it.
  std::string title;   // As it ends the sentence "it is ...".
  NameList suffixes;   // The first is the usual one.
  std::string reader;  // The name of its function in Python.

  // Tells whether a file that starts with `head` has this format. For text that is only a guess,
  // which no reader is refused for, and it may be null.
  bool (*starts)(std::string_view head) = nullptr;
  bool is_text = false;
  // Whether its reader takes a file that is compressed as a whole.
  bool unpacks = false;

  // A format that can be saved has one of these two. `terms` is null unless the files of the set
  // are written by separate processes. A host's writer is the name of a Python module, whose class
  // `Writer` takes Arrow batches.
  std::shared_ptr<const ShardFormat> (*writer)(SetTerms* terms) = nullptr;
  std::string host_writer = {};
  NameList compressions = {};  // The further suffixes that its writer honours, such as ".gz".
  Naming naming = Naming::kOfCount;

  bool can_be_saved() const { return writer != nullptr || !host_writer.empty(); }
};

std::span<const Format> Formats();
// Returns null if no format has this name.
const Format* FindFormat(std::string_view name);
// Returns the format of a file that starts with `head`, or null if that does not tell.
const Format* FormatOfHead(std::string_view head);

// Returns the first few KiB of the file, decompressed if it is compressed. Damage cuts them short.
Result<std::string> ReadUnpackedHead(const File& file);

// Fails, saying what the file is and what to do, if it is surely not of the format `expected`: an
// archive, a Git LFS pointer or a file of another format, for example. A file that is only damaged
// passes, and is left to its reader.
Status CheckFormat(const File& file, std::string_view expected);
// The same, for a reader that already has the first 512 decompressed bytes or more.
Status CheckHead(const std::string& path, std::string_view head, std::string_view expected);

}  // namespace rowtree
