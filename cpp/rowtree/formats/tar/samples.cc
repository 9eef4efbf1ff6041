#include "rowtree/formats/tar/samples.h"

#include <array>

#include "rowtree/formats/compression/compression.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree::tar {
namespace {

Status CutShort() { return Damaged("the archive is cut short"); }

std::optional<SampleName> NameOf(const Member& member) {
  return member.kind == Member::Kind::kOther ? std::nullopt : SplitName(member.name);
}

// A header that was overwritten with zeros looks like the end, but for what follows it.
Status CheckEnd(std::string_view after_zero_block) {
  const std::string_view next = after_zero_block.substr(0, kBlock);
  if (next.find_first_not_of('\0') == std::string_view::npos) return {};
  return Damaged("a member's header is all zeros");
}

}  // namespace

std::optional<SampleName> SplitName(std::string_view name) {
  const std::string_view top = name.substr(0, name.find('/'));
  const size_t base = name.rfind('/') + 1;
  const size_t dot = name.find('.', base);
  const bool is_metadata = top.size() >= 4 && top.starts_with("__") && top.ends_with("__");
  if (dot == std::string_view::npos || dot == base || is_metadata) return std::nullopt;
  SampleName split{std::string(name.substr(0, dot)), std::string(name.substr(dot + 1))};
  for (char& c : split.suffix) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return split;
}

Content ContentOf(std::string_view suffix) {
  static constexpr auto kNames = std::to_array<std::string_view>({"", "cls", "txt", "json", "npy"});
  const auto* found = std::ranges::find(kNames, suffix.substr(suffix.rfind('.') + 1));
  return found == kNames.end() ? Content::kBytes : static_cast<Content>(found - kNames.begin());
}

Result<Sample> ParseSample(std::string_view record) {
  Sample sample;
  while (!record.empty() && !(sample.ends_archive = StartsWithZeroBlock(record))) {
    size_t needed = 0;
    RT_ASSIGN(const std::optional<Member> member, ReadMember(record, &needed));
    if (!member || member->end() > record.size()) return CutShort();
    if (std::optional<SampleName> name = NameOf(*member)) {
      if (member->kind != Member::Kind::kFile) {
        return Status::DataError("the member ", Quote(member->name), " is a link or a sparse ",
                                 "file: write the archive with `tar -ch --hard-dereference`");
      }
      sample.key = std::move(name->key);
      sample.members.emplace_back(std::move(name->suffix),
                                  record.substr(member->start, member->size));
    }
    record.remove_prefix(member->end());
  }
  if (sample.ends_archive) RT_TRY(CheckEnd(record.substr(kBlock)));
  if (sample.members.empty()) return CutShort();
  return sample;
}

Result<Scanner> Scanner::Open(FilePtr file, bool resync, bool indexed) {
  RT_ASSIGN(const std::string head, ReadHead(*file, kBlock));
  RT_ASSIGN(const auto codec, StartsWithHeader(head) ? std::optional<Codec>() : FindCodec(*file));
  if (codec) {
    RT_ASSIGN(auto stream, OpenCompressed(*file, *codec));
    return Scanner(std::move(file), ByteWindow(std::move(stream)), resync, indexed);
  }
  RT_ASSIGN(ByteWindow window, ByteWindow::Open(*file));
  return Scanner(std::move(file), std::move(window), resync, indexed);
}

Status Scanner::Seek(int64_t offset, int64_t number) {
  number_ = number - 1;
  return Locate(window_.SkipTo(offset), *file_, number, offset);
}

Status Scanner::Next(std::string_view* record) {
  window_.Advance(std::exchange(size_, 0));
  ++number_;
  const Status status = Measure();
  if (!status.ok()) return Locate(status, *file_, number_, offset() + static_cast<int64_t>(size_));
  *record = window_.bytes().substr(0, size_);
  return {};
}

// It reads on past blocks of zeros, so that archives which were joined with `cat` lose nothing.
Status Scanner::Measure() {
  std::optional<std::string> key;
  bool after_damage = false;
  while (true) {
    if (!key && !after_damage) window_.Advance(std::exchange(size_, 0));
    RT_TRY(CheckInterrupt());
    RT_TRY(window_.Widen(size_ + (2 * kBlock)));
    const std::string_view rest = window_.bytes().substr(size_);
    const bool are_zeros = rest.substr(0, kBlock).find_first_not_of('\0') == std::string_view::npos;
    if (are_zeros && rest.size() < kBlock) {
      if (may_end_) return {};
      if (!resync_ || !(indexed_ || after_damage)) return LacksEnd();
      size_ += size_ > 0 ? rest.size() : 0;
      may_end_ = true;
      return {};
    }
    // Of an archive's zeros, the first block is followed by another, and the rest follow one.
    if ((may_end_ = are_zeros && (may_end_ || CheckEnd(rest.substr(kBlock)).ok()))) {
      size_ += kBlock;
      if (key || after_damage) return {};
      continue;
    }

    const Result<Member> member = NextMember();
    if (!member.ok()) {
      if (!resync_ || member.status().code() != Status::Code::kDataError) return member.status();
      RT_TRY(PassDamage());
      after_damage = true;
      key.reset();
      continue;
    }
    if (const std::optional<SampleName> name = NameOf(*member)) {
      if (key && *key != name->key) return {};
      key = name->key;
    }
    if (size_ + member->end() > kMaxSampleBytes) {
      return Status::DataError("the sample is larger than the limit of ", kMaxSampleBytes >> 30,
                               " GiB: unpack the archive, and use read_files");
    }
    RT_TRY(window_.Widen(size_ + member->end()));
    if (window_.bytes().size() < size_ + member->end() && !resync_) return CutShort();
    size_ = std::min(size_ + member->end(), window_.bytes().size());
  }
}

Result<Member> Scanner::NextMember() {
  for (size_t needed = 0;;) {
    RT_ASSIGN(std::optional<Member> member, ReadMember(window_.bytes().substr(size_), &needed));
    if (member) return std::move(*member);
    RT_TRY(window_.Widen(size_ + needed));
    if (window_.bytes().size() < size_ + needed) return CutShort();
  }
}

// Adds blocks to the record, up to the next header or the end.
Status Scanner::PassDamage() {
  do {
    RT_TRY(CheckInterrupt());
    if (size_ > kMaxSampleBytes) return Damaged("no member follows a damaged one");
    RT_TRY(window_.Widen(size_ + (2 * kBlock)));
    size_ = std::min(size_ + kBlock, window_.bytes().size());
  } while (size_ < window_.bytes().size() && !StartsWithHeader(window_.bytes().substr(size_)));
  return {};
}

Status LacksEnd() { return Damaged("the archive is cut short, or its writer was never closed"); }

Status Locate(const Status& fault, const File& file, int64_t number, int64_t offset) {
  return InFile(fault, file,
                {", sample ", RecordNumber{number}, " at offset ", ByteOffset{offset}});
}

}  // namespace rowtree::tar
