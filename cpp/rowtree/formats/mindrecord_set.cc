#include "rowtree/formats/mindrecord_set.h"

#include <algorithm>

#include "rowtree/core/interrupt.h"

namespace rowtree::mindrecord {
namespace {

std::string BaseName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool StoredAlike(const Field& a, const Field& b) {
  return a.name == b.name && a.key == b.key && a.dtype == b.dtype && a.blob == b.blob &&
         a.typed == b.typed && a.shape.size() == b.shape.size();
}

std::string FieldText(const Fields& fields, Fields::const_iterator field) {
  if (field == fields.end()) return "no more columns";
  return Cat(Quote(field->name), " of ", ValueType{field->dtype, field->shape});
}

}  // namespace

Result<std::shared_ptr<const ShardSet>> ShardSet::Open(const Files& files, bool whole_set) {
  if (files.empty()) return Status::Invalid("the list of files is empty");
  const auto set = std::make_shared<ShardSet>();
  for (const FilePtr& file : files) {
    RT_ASSIGN(Header header, ReadHeader(*file));
    if (whole_set && set->files_.empty() && header.shards.size() > 1) {
      RT_TRY(set->AddSiblings(*file, header));
      break;
    }
    RT_TRY(set->Add(file, std::move(header)));
  }
  set->schema_ = UntypedSchema(set->model_->header().columns);
  for (const Field& field : set->fields_) {
    if (!field.typed) continue;
    set->schema_.columns[set->schema_.names.PlaceOf(field.name)] = {field.dtype, field.shape};
  }
  return set;
}

Status ShardSet::AddSiblings(const File& member, const Header& header) {
  const std::string& path = member.path();
  const std::string name = BaseName(path);
  if (name != BaseName(header.shards[header.shard])) {
    return Status::DataError(Quote(path), " was written as ", Quote(header.shards[header.shard]),
                             ", one of ", header.shards.size(),
                             " shards: give it that name again, or pass the files as a list");
  }
  const std::string folder = path.substr(0, path.size() - name.size());
  for (int64_t shard = 0; shard < std::ssize(header.shards); ++shard) {
    const Result<FilePtr> file = FindLocalFile(folder + BaseName(header.shards[shard]));
    if (file.status().code() == Status::Code::kInvalid) {
      return Damaged(Quote(path), " lists ", Quote(header.shards[shard]), ", which is not a file");
    }
    RT_TRY(file.status().At("shard ", shard, " of the set of ", Quote(path)));
    RT_ASSIGN(Header sibling, ReadHeader(**file));
    if (sibling.shard != shard || sibling.set_id != header.set_id ||
        sibling.shards.size() != header.shards.size()) {
      return Status::DataError(Quote((*file)->path()), " is not shard ", shard,
                               " of the save that ", "wrote ", Quote(path),
                               ": copy or write the whole set again");
    }
    RT_TRY(Add(*file, std::move(sibling)));
  }
  return {};
}

Status ShardSet::Add(FilePtr file, Header header) {
  RT_TRY(CheckInterrupt());
  header.shards = NameList();  // A thousand files would each keep a thousand names.
  const Shard& shard = shards_.emplace_back(file, std::move(header));
  const Fields& fields = shard.header().fields;
  if (model_ == nullptr || (rows() == 0 && shard.header().rows() > 0)) {
    model_ = &shard;
    fields_ = fields;
  } else if (shard.header().rows() > 0) {
    const auto [ours, theirs] = std::ranges::mismatch(fields_, fields, StoredAlike);
    if (ours != fields_.end() || theirs != fields.end()) {
      return Status::DataError(Quote(file->path()), " has ", FieldText(fields, theirs), " where ",
                               Quote(model_->file()->path()), " has ", FieldText(fields_, ours),
                               ": read them apart");
    }
    for (size_t i = 0; i < fields.size(); ++i) {
      Shape& shape = fields_[i].shape;
      std::ranges::transform(shape, fields[i].shape, shape.begin(),
                             [](int64_t a, int64_t b) { return a == b ? a : kVaries; });
    }
  }
  starts_.push_back(rows() + shard.header().rows());
  files_.push_back(std::move(file));
  return {};
}

std::pair<const Shard*, int64_t> ShardSet::Find(int64_t row) const {
  const size_t shard = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  return {&shards_[shard], row - starts_[shard]};
}

}  // namespace rowtree::mindrecord
