#include "rowtree/formats/audio/containers.h"

#include <algorithm>
#include <array>

#include "rowtree/base/bytes.h"

namespace rowtree {
namespace {

constexpr std::string_view kChain =
    "it is a chain of several streams, of which only the first could be read";

// An ID3v2 tag has a header of ten bytes, which ends with its size in four bytes of seven bits.
std::string_view WithoutTag(std::string_view file) {
  constexpr size_t kHeader = 10;
  if (!file.starts_with("ID3") || file.size() < kHeader) return file;
  size_t size = 0;
  for (const char byte : file.substr(6, 4)) size = (size << 7) | (byte & 0x7f);
  return file.substr(std::min(kHeader + size, file.size()));
}

uint32_t LoadBigEndian(const char* at) { return __builtin_bswap32(Load<uint32_t>(at)); }

// Each chunk has a name and a length before its data, which is padded to an even length.
Status CheckChunks(std::string_view file, std::string_view name_of_samples, bool big_endian) {
  // A writer that cannot seek back, as into a pipe, leaves a length of 0 or of nearly 2 or 4 GiB.
  constexpr size_t kLeastPlaceholder = 0x7f000000;
  for (size_t at = 12; at + 8 <= file.size();) {
    size_t length = big_endian ? LoadBigEndian(&file[at + 4]) : Load<uint32_t>(&file[at + 4]);
    const size_t left = file.size() - at - 8;
    if (file.substr(at, 4) == name_of_samples) {
      // RF64 has the length in its first chunk.
      if (file.starts_with("RF64") && at >= 36) length = Load<uint64_t>(&file[28]);
      return length <= left || length >= kLeastPlaceholder ? Status()
                                                           : BadSound(file, "it is cut short");
    }
    at += 8 + length + (length % 2);
  }
  return {};
}

// Ogg's CRC-32 takes the high bit first, and the checksum's own field as zeros.
bool HasItsChecksum(std::string_view page) {
  constexpr size_t kField = 22;
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      uint32_t& crc = table[byte] = byte << 24;
      for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc >> 31) * 0x04c11db7);
    }
    return table;
  }();
  uint32_t crc = 0;
  for (size_t i = 0; i < page.size(); ++i) {
    crc = (crc << 8) ^ kTable[(crc >> 24) ^ (i - kField < 4 ? 0 : static_cast<uint8_t>(page[i]))];
  }
  return crc == Load<uint32_t>(&page[kField]);
}

// A page's header ends with the count of its segments, and then the length of each.
Status CheckPages(std::string_view file) {
  constexpr size_t kHeader = 27;
  constexpr char kFirstPage = 2;
  constexpr char kLastPage = 4;
  bool ended = false;
  uint32_t next_page = 0;  // Of the first stream.
  for (std::string_view rest = file; rest.starts_with("OggS") && rest.size() >= kHeader;) {
    if (ended && (rest[5] & kFirstPage) != 0) return BadSound(file, kChain);
    ended = (rest[5] & kLastPage) != 0;
    const size_t segments = static_cast<uint8_t>(rest[kHeader - 1]);
    size_t size = kHeader + segments;
    for (const char length : rest.substr(kHeader, segments)) size += static_cast<uint8_t>(length);
    if (size > rest.size()) return BadSound(file, "it is cut short");
    if (!HasItsChecksum(rest.substr(0, size))) return BadSound(file, "a page fails its checksum");
    if (rest.substr(14, 4) == file.substr(14, 4) && Load<uint32_t>(&rest[18]) != next_page++) {
      return BadSound(file, "a page is missing");
    }
    rest.remove_prefix(size);
  }
  return ended ? Status() : BadSound(file, "its pages stop before its end");
}

// A stream starts with its name, and a block of 34 bytes that may be marked as the last.
Status CheckFlac(std::string_view file) {
  const std::string_view rest = WithoutTag(file).substr(4);
  for (const char* const start : {"fLaC\0\0\0\x22", "fLaC\x80\0\0\x22"}) {
    if (rest.find(start, 0, 8) != rest.npos) return BadSound(file, kChain);
  }
  return {};
}

// An encoder puts a header in a first, silent frame, after at most 36 bytes. Returns it and all
// that follows, or an empty view.
std::string_view FromXingHeader(std::string_view frames) {
  const std::string_view first = frames.substr(0, 42);
  return frames.substr(std::min({first.find("Xing"), first.find("Info"), frames.size()}));
}

// The header has flags, and then the counts of frames and of bytes, if the two lowest are set.
Status CheckMp3(std::string_view file) {
  constexpr size_t kOldTag = 128;
  const std::string_view frames = WithoutTag(file);
  const std::string_view header = FromXingHeader(frames);
  if (header.size() < 16 || (LoadBigEndian(&header[4]) & 3) != 3) return {};
  std::string_view rest =
      frames.substr(std::min<size_t>(LoadBigEndian(&header[12]), frames.size()));
  if (rest.starts_with("TAG")) rest.remove_prefix(std::min(kOldTag, rest.size()));
  const bool goes_on = SoundFormatOf(rest) == "MP3" && !FromXingHeader(WithoutTag(rest)).empty();
  return goes_on ? BadSound(file, kChain) : Status();
}

}  // namespace

std::string_view SoundFormatOf(std::string_view file) {
  if (file.size() > 12 && file.substr(8, 4) == "WAVE") return "WAV";
  if (file.starts_with("FORM")) return "AIFF";
  if (file.starts_with("OggS")) return "Ogg";
  const std::string_view body = WithoutTag(file);
  if (body.starts_with("fLaC")) return "FLAC";
  const bool has_sync = body.size() > 1 && body[0] == '\xff' && (body[1] & 0xe0) == 0xe0;
  return has_sync || file.starts_with("ID3") ? "MP3" : "";
}

Status CheckContainer(std::string_view file) {
  const std::string_view format = SoundFormatOf(file);
  if (format == "WAV") return CheckChunks(file, "data", /*big_endian=*/file.starts_with("RIFX"));
  if (format == "AIFF") return CheckChunks(file, "SSND", /*big_endian=*/true);
  if (format == "Ogg") return CheckPages(file);
  if (format == "FLAC") return CheckFlac(file);
  if (format == "MP3") return CheckMp3(file);
  if (file.empty()) return BadSound(file, "it is empty");
  return Status::DataError("this is no WAV, AIFF, FLAC, Ogg or MP3 file, since it starts with ",
                           Quote(file.substr(0, 16)), ": convert it, or skip it");
}

bool StatesLength(std::string_view file) {
  return SoundFormatOf(file) != "MP3" || !FromXingHeader(WithoutTag(file)).empty();
}

Status BadSound(std::string_view file, std::string_view fault) {
  const std::string_view format = SoundFormatOf(file);
  return Status::DataError("the ", format.empty() ? "sound" : format, " file cannot be decoded (",
                           fault, "): replace it, or give the map ",
                           Argument{"on_error", "'skip'"});
}

}  // namespace rowtree
