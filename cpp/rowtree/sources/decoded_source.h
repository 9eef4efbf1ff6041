// A source made of a step that locates records and a function that decodes them.
#pragma once

#include "rowtree/sources/record_source.h"

namespace rowtree {

struct Decoding {
  std::string identity;  // See Operation::Identify: "read_text(...)".
  std::string source;    // Describes the source as it is written: "read_text('a.txt')".
  std::string step;      // Names the kernel that decodes the records: "decode_lines".
  Schema schema;
  Traits::Role role;  // kVary if a record can hold many rows.
  // Makes the `wanted` columns. On failure it appends the rows before it.
  std::function<Status(const Records& records, const Names& wanted, Rows* out)> decode;
  // If true, `decode` itself makes the holes for bad records, and gives the rows their origins.
  bool leaves_holes = false;
  // If set, it replaces `decode` once a projection has chosen the columns; see Choosable.
  decltype(decode) decode_chosen = nullptr;
  std::optional<Schema> identified_schema = std::nullopt;  // See IdentifiesTypes.
};

// Builds a source for a format without checksums. It checks that a file has not shrunk after each
// decoding, so that no row comes from pages that were lost.
Result<NodePtr> MakeDecodedSource(std::shared_ptr<const LocateRecords> locate, Decoding decoding);

}  // namespace rowtree
