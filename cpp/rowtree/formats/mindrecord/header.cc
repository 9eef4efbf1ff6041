#include "rowtree/formats/mindrecord/header.h"

#include <map>
#include <nlohmann/json.hpp>

#include "rowtree/base/bytes.h"
#include "rowtree/base/crc32c.h"
#include "rowtree/formats/registry.h"

namespace rowtree::mindrecord {
namespace {

using Json = nlohmann::json;

constexpr int64_t kVersion = 1;  // Of what rowtree adds to the format.

constexpr uint64_t kMaxJsonBytes = 64 << 20;
constexpr int64_t kMaxJsonValues = 4'000'000;
constexpr int kMaxJsonDepth = 16;

// A header of ours starts with its seal: this, the checksum of the rest in hex, and a quote.
constexpr std::string_view kSealStart = R"({"rowtree_crc32c":")";
constexpr size_t kSealSize = kSealStart.size() + 9;

std::string SealOf(std::string_view rest) {
  std::string seal(kSealStart);
  const uint32_t crc = Crc32c(rest);
  for (int shift = 28; shift >= 0; shift -= 4) seal += "0123456789abcdef"[(crc >> shift) & 15];
  return seal + '"';
}

bool FailsSeal(std::string_view text) {
  return text.starts_with(kSealStart) &&
         (text.size() < kSealSize || !text.starts_with(SealOf(text.substr(kSealSize))));
}

std::string TypeName(DType stored) { return stored == DType::kStr ? "string" : ToText(stored); }

// Bounds the parser's time and memory before it starts.
Status CheckLimits(std::string_view text) {
  int depth = 0;
  int64_t values = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (quoted) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == '[' || c == '{' || c == ',') {
      if (c != ',' && ++depth > kMaxJsonDepth) {
        return Status::Invalid("it nests deeper than the limit of ", kMaxJsonDepth);
      }
      if (++values > kMaxJsonValues) {
        return Status::Invalid("it has more values than the limit of ", kMaxJsonValues);
      }
    }
  }
  return {};
}

Result<Json> Parse(std::string_view text) {
  RT_TRY(CheckLimits(text));
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return Status::Invalid("it is not a JSON object");
  return json;
}

Result<int64_t> Integer(const Json& object, const char* key, int64_t least, int64_t most) {
  const Json& value = object.at(key);
  if (value.is_number_integer() && value.get<int64_t>() >= least && value.get<int64_t>() <= most) {
    return value.get<int64_t>();
  }
  return Status::Invalid(Quote(key), " is not an integer from ", least, " to ", most);
}

Result<Shape> ReadShape(const Json& lengths, int64_t max_varying) {
  const auto is_integer = [](const Json& length) { return length.is_number_integer(); };
  if (!lengths.is_array() || lengths.size() > kMaxRank ||
      !std::all_of(lengths.begin(), lengths.end(), is_integer)) {
    return Status::Invalid("its shape is not a list of at most ", kMaxRank, " integers");
  }
  auto shape = lengths.get<Shape>();
  RT_TRY(CheckShape(shape, max_varying));
  return shape;
}

Result<Field> ReadField(const std::string& key, const Json& json) {
  const auto type = json.at("type").get<std::string>();
  for (const DType dtype : {DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64,
                            DType::kStr, DType::kBytes}) {
    if (type != TypeName(dtype)) continue;
    if (!json.contains("shape")) return Field{key, key, dtype, {}, dtype == DType::kBytes};
    if (IsText(dtype)) return Status::Invalid("only numbers can have a shape");
    RT_ASSIGN(Shape shape, ReadShape(json.at("shape"), 1));
    return Field{key, key, dtype, std::move(shape), true};
  }
  return Status::Invalid("MindRecord has no type ", Quote(type.substr(0, 40)));
}

// Gives `*field` back the name and type that it had before it was stored.
Status Restore(const Json& column, Origin origin, Field* field) {
  const Field stored = *field;
  field->name = column.at("name").get<std::string>();
  if (!column.contains("dtype")) {
    field->typed = origin == Origin::kAppended;
    return {};
  }
  RT_ASSIGN(field->dtype, ParseDType(column.at("dtype").get<std::string>()));
  RT_ASSIGN(field->shape, ReadShape(column.at("shape"), kMaxRank));
  if (field->dtype == DType::kObject || field->stored() != stored.dtype ||
      (!field->blob && !field->shape.empty())) {
    return Status::Invalid("its two types disagree");
  }
  if (origin == Origin::kAppended) {
    // MindSpore holds the rows that it adds only to the shape that it sees.
    const size_t rank = field->shape.size();
    field->shape = stored.shape.size() == rank ? stored.shape : Shape(rank, kVaries);
  }
  return {};
}

Status ReadColumns(const Json& description, Header* header) {
  Fields& fields = header->fields;
  NameList names;
  for (const Json& column : description.at("columns")) {
    const auto key = column.at("field").get<std::string>();
    const auto field = std::ranges::lower_bound(fields, key, {}, &Field::key);
    if (field == fields.end() || field->key != key) return Status::Invalid("no field ", Quote(key));
    RT_TRY(Restore(column, header->origin, &*field).At("field ", ColumnName{key}));
    names.push_back(field->name);
  }
  RT_ASSIGN(header->columns, Names::Make(std::move(names)));
  std::vector<bool> seen(header->columns.size());
  for (const Field& field : fields) {
    const size_t index = header->columns.IndexOf(field.name);
    if (seen.size() != fields.size() || index == Names::kAbsent || seen[index]) {
      return Status::Invalid("its columns are not its fields");
    }
    seen[index] = true;
  }
  RT_ASSIGN(header->set_id, Integer(description, "set", 0, UINT32_MAX));
  return {};
}

Status ReadSchema(const Json& json, Header* header) {
  if (json.at("schema").size() != 1) return Status::Invalid("it does not have exactly one schema");
  const Json& schema = json.at("schema").at(0);
  NameList keys;
  for (const auto& [key, field] : schema.at("schema").get_ref<const Json::object_t&>()) {
    Result<Field> read = ReadField(key, field);
    RT_TRY(read.status().At("field ", ColumnName{key}));
    header->fields.push_back(std::move(*read));
    keys.push_back(key);
  }
  const Result<Json> description = Parse(schema.value("desc", ""));
  if (!description.ok() || !description->contains("rowtree")) {
    if (header->origin == Origin::kRowtree) return Status::Invalid("it has no description");
    RT_ASSIGN(header->columns, Names::Make(std::move(keys)));
    return {};
  }
  RT_ASSIGN(const int64_t version, Integer(*description, "rowtree", 1, INT64_MAX));
  if (version > kVersion) {
    return Status::DataError("it is in version ", version, " of rowtree's format, and this build ",
                             "reads up to ", kVersion, ": upgrade rowtree");
  }
  if (header->origin == Origin::kForeign) {
    // Appending drops every key that MindSpore does not know, so one more is a damaged seal.
    size_t known = 0;
    for (const char* key : {"compression_size", "header_size", "index_fields", "page", "page_size",
                            "schema", "shard_addresses", "shard_id", "statistics", "version"}) {
      known += json.count(key);
    }
    if (known < json.size()) return Status::Invalid("its checksum is missing");
    header->origin = Origin::kAppended;
  }
  return ReadColumns(*description, header);
}

// The groups that have a blob page, and where the raw records of each lie, both by the group's id.
struct Pages {
  std::vector<std::pair<int64_t, RowGroup>> blobs;
  std::map<int64_t, Extent> raws;
};

Status ReadPage(const Json& page, int64_t id, const Header& header, int64_t file_size,
                Pages* pages) {
  const Geometry& geometry = header.geometry;
  RT_TRY(Integer(page, "page_id", id, id).status());
  RT_ASSIGN(const int64_t used, Integer(page, "page_size", 0, geometry.page_size));
  if (const int64_t end = geometry.PageStart(id) + used; used > 0 && end > file_size) {
    return Damaged("it ends at offset ", end, ", but the file is cut short at ", file_size);
  }
  if (page.at("page_type") == "RAW_DATA") {
    for (const Json& group : page.at("row_group_ids")) {
      RT_ASSIGN(const int64_t group_id, Integer(group, "id", 0, INT32_MAX));
      RT_ASSIGN(const int64_t offset, Integer(group, "offset", 0, used));
      pages->raws[group_id] = {id, offset, used - offset};
    }
    return {};
  }
  if (page.at("page_type") != "BLOB_DATA") return Status::Invalid("its type is unknown");
  const RowGroup before = pages->blobs.empty() ? RowGroup() : pages->blobs.back().second;
  const int64_t first = before.first_row + before.rows;
  RT_TRY(Integer(page, "start_row_id", first, first).status());
  RT_ASSIGN(const int64_t end,
            Integer(page, "end_row_id", first + (used > 0 ? 1 : 0), first + (used / kLengthSize)));
  RT_ASSIGN(const int64_t group_id, Integer(page, "page_type_id", 0, INT32_MAX));
  RowGroup group{first, end - first, {id, 0, used}};
  if (header.origin == Origin::kRowtree) {
    RT_ASSIGN(group.digest, Integer(page, "rowtree_digest", 0, UINT32_MAX));
  }
  if (group.rows > 0) pages->blobs.emplace_back(group_id, group);
  return {};
}

Status ReadGroups(const Json& json, int64_t file_size, Header* header) {
  Pages pages;
  int64_t id = 0;
  for (const Json& page : json.at("page")) {
    RT_TRY(ReadPage(page, id, *header, file_size, &pages).At("page ", id));
    ++id;
  }
  for (auto& [group_id, group] : pages.blobs) {
    const auto raw = pages.raws.extract(group_id);
    if (raw.empty()) return Status::Invalid("no raw page holds row group ", group_id);
    group.raw = raw.mapped();
    header->groups.push_back(group);
  }
  for (const auto& [group_id, raw] : pages.raws) {
    if (raw.size > 0) return Status::Invalid("no blob page holds row group ", group_id);
  }
  if (header->rows() > 0 && !std::ranges::all_of(header->fields, &Field::typed)) {
    return Status::Invalid("a column has rows but no type");
  }
  return {};
}

Status Interpret(std::string_view text, int64_t file_size, Header* header) try {
  header->origin = text.starts_with(kSealStart) ? Origin::kRowtree : Origin::kForeign;
  if (FailsSeal(text)) return Status::Invalid("it fails its checksum");
  RT_ASSIGN(const Json json, Parse(text));
  const auto version = json.at("version").get<std::string>();
  if (version != "2.0" && version != "3.0") {
    return Status::DataError("its version is ", Quote(version.substr(0, 40)),
                             ": write the file again as MindRecord 2.0 or 3.0");
  }
  header->packed = version == "3.0";
  RT_TRY(ReadSchema(json, header));
  RT_ASSIGN(header->geometry.header_size,
            Integer(json, "header_size", kLengthSize + std::ssize(text), kMaxPageSize));
  RT_ASSIGN(header->geometry.page_size, Integer(json, "page_size", 1, kMaxPageSize));
  header->shards = json.at("shard_addresses").get<NameList>();
  RT_ASSIGN(header->shard, Integer(json, "shard_id", 0, std::ssize(header->shards) - 1));
  return ReadGroups(json, file_size, header);
} catch (const Json::exception& error) {
  const std::string_view what = error.what();
  return Status::Invalid(what.substr(what.find(' ') + 1));
}

// MindSpore allows one length that varies and none of 0, and its own `save` lets the first vary.
Shape StoredShape(Shape shape) {
  if (CountVarying(shape) == 0) shape[0] = kVaries;
  const bool allowed = CountVarying(shape) == 1 && std::ranges::count(shape, 0) == 0;
  return allowed ? shape : Shape{kVaries};
}

Json SchemaJson(const Header& header) {
  Json fields = Json::object();
  Json blobs = Json::array();
  Json::array_t columns(header.fields.size());
  for (const Field& field : header.fields) {
    Json& stored = fields[field.key] = {{"type", TypeName(field.stored())}};
    if (field.blob && !IsText(field.dtype)) stored["shape"] = StoredShape(field.shape);
    if (field.blob) blobs.push_back(field.key);
    Json& column = columns[header.columns.IndexOf(field.name)];
    column = {{"name", field.name}, {"field", field.key}};
    if (field.typed) column.update({{"dtype", ToText(field.dtype)}, {"shape", field.shape}});
  }
  const Json description = {{"rowtree", kVersion}, {"set", header.set_id}, {"columns", columns}};
  return {{"blob_fields", blobs}, {"desc", description.dump()}, {"schema", fields}};
}

Json PagesJson(const Header& header) {
  Json pages;
  const auto describe = [&](const Extent& extent, const char* type) -> Json& {
    Json& page = pages[extent.page];
    if (page.is_null()) page = {{"start_row_id", 0}, {"end_row_id", 0}};
    page.update({{"page_id", extent.page},
                 {"page_size", extent.end()},
                 {"page_type", type},
                 {"shard_id", header.shard}});
    return page;
  };
  int64_t raw_type_id = 0;
  for (size_t id = 0; id < header.groups.size(); ++id) {
    const RowGroup& group = header.groups[id];
    Json& blob = describe(group.blob, "BLOB_DATA");
    blob.update({{"page_type_id", id},
                 {"start_row_id", group.first_row},
                 {"end_row_id", group.first_row + group.rows},
                 {"rowtree_digest", group.digest}});
    blob["row_group_ids"].push_back({{"id", 0}, {"offset", 0}});
    Json& raw = describe(group.raw, "RAW_DATA");
    if (group.raw.offset == 0) raw["page_type_id"] = std::exchange(raw_type_id, group.raw.page + 1);
    raw["row_group_ids"].push_back({{"id", id}, {"offset", group.raw.offset}});
  }
  return pages;
}

Result<std::string> ReadJsonText(const File& file) {
  const auto refuse = [&](const auto&... why) {
    return Status::DataError(FileName{file.path()},
                             " does not start with a MindRecord header: ", why..., ": check its ",
                             ArgumentName("format"), ", or copy or write it again");
  };
  RT_ASSIGN(std::string head, ReadHead(file, kLengthSize));
  if (head.size() < kLengthSize) return refuse("it has only ", head.size(), " bytes");
  const auto length = Load<uint64_t>(head.data());
  if (length == 0) return refuse("its length is 0, as after a save that did not finish");
  if (length > kMaxJsonBytes) {
    return refuse("it claims ", length, " bytes, past the limit of ", kMaxJsonBytes);
  }
  RT_ASSIGN(head, ReadHead(file, kLengthSize + length));
  if (head.size() < kLengthSize + length) return refuse("the file is cut short at ", head.size());
  return head.substr(kLengthSize);
}

}  // namespace

Result<Header> ReadHeader(const File& file) {
  const Result<std::string> text = ReadJsonText(file);
  if (text.status().code() == Status::Code::kDataError) RT_TRY(CheckFormat(file, "mindrecord"));
  RT_TRY(text.status());
  Header header;
  Status status = Interpret(*text, file.size(), &header);
  if (!status.ok()) RT_TRY(CheckFormat(file, "mindrecord"));
  if (!status.ok() && status.code() != Status::Code::kDataError) status = Damaged(status.details());
  RT_TRY(status.At(FileName{file.path()}, ", header"));
  return header;
}

Result<std::optional<Listing>> ReadListing(const File& file) try {
  const Result<std::string> text = ReadJsonText(file);
  if (file.remote() && text.status().code() != Status::Code::kDataError) RT_TRY(text.status());
  if (!text.ok() || FailsSeal(*text)) return std::nullopt;
  const Result<Json> json = Parse(*text);
  if (!json.ok()) return std::nullopt;
  Listing listing{json->at("shard_addresses").get<NameList>()};
  const Json& schema = json->at("schema").at(0);
  const std::string description = schema.value("desc", "");
  const Result<Json> parsed = Parse(description);
  // Neither our `save` nor MindSpore's, which has this description, writes in parallel.
  const bool saved = description == "mindrecord" || (parsed.ok() && parsed->contains("rowtree"));
  if (!saved && listing.shards.size() == 1) listing.parallel_schema = schema.dump();
  return listing;
} catch (const Json::exception&) {
  return std::nullopt;
}

Result<std::string> EncodeHeader(const Header& header) {
  Json indexed;
  for (const std::string& key : header.indexed) {
    indexed.push_back({{"index_field", key}, {"schema_id", 0}});
  }
  const Json json = {{"compression_size", 0},
                     {"header_size", header.geometry.header_size},
                     {"index_fields", indexed},
                     {"page", PagesJson(header)},
                     {"page_size", header.geometry.page_size},
                     {"schema", Json::array({SchemaJson(header)})},
                     {"shard_addresses", header.shards},
                     {"shard_id", header.shard},
                     {"statistics", nullptr},
                     {"version", "3.0"}};
  std::string text = json.dump();
  text[0] = ',';
  text.insert(0, SealOf(text));
  if (text.size() > kMaxJsonBytes || !CheckLimits(text).ok()) {
    return Status::Invalid("the MindRecord header would be too large: save fewer columns");
  }
  std::string length(kLengthSize, '\0');
  Store<uint64_t>(length.data(), text.size());
  return length + text;
}

}  // namespace rowtree::mindrecord
