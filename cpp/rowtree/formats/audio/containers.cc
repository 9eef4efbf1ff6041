#include "rowtree/formats/audio/containers.h"

#include <array>

#include "rowtree/base/bytes.h"

namespace rowtree {
namespace {

// An ID3v2 tag has a header of ten bytes, which ends with its size in four bytes of seven bits.
std::string_view WithoutTag(std::string_view file) {
  constexpr size_t kHeader = 10;
  if (!file.starts_with("ID3") || file.size() < kHeader) return file;
  size_t size = 0;
  for (const char byte : file.substr(6, 4)) size = (size << 7) | (byte & 0x7f);
  return file.substr(std::min(kHeader + size, file.size()));
}

// Each chunk has a name and a length before its data, which is padded to an even length.
Status CheckChunks(std::string_view file, std::string_view name_of_samples, bool big_endian) {
  // A writer that cannot seek back, as into a pipe, leaves a length of 0 or of nearly 2 or 4 GiB.
  constexpr size_t kLeastPlaceholder = 0x7f000000;
  for (size_t at = 12; at + 8 <= file.size();) {
    const auto stored = Load<uint32_t>(&file[at + 4]);
    const size_t length = big_endian ? __builtin_bswap32(stored) : stored;
    const size_t left = file.size() - at - 8;
    if (file.substr(at, 4) == name_of_samples) {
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
  for (std::string_view rest = file; rest.starts_with("OggS") && rest.size() >= kHeader;) {
    if (ended && (rest[5] & kFirstPage) != 0) {
      return BadSound(file,
                      "it is a chain of several streams, of which only the first could be read");
    }
    ended = (rest[5] & kLastPage) != 0;
    const size_t segments = static_cast<uint8_t>(rest[kHeader - 1]);
    size_t size = kHeader + segments;
    for (const char length : rest.substr(kHeader, segments)) size += static_cast<uint8_t>(length);
    if (size > rest.size()) return BadSound(file, "it is cut short");
    if (!HasItsChecksum(rest.substr(0, size))) return BadSound(file, "a page fails its checksum");
    rest.remove_prefix(size);
  }
  return ended ? Status() : BadSound(file, "its pages stop before its end");
}

}  // namespace

std::string_view SoundFormatOf(std::string_view file) {
  if (file.starts_with("RIFF") && file.size() > 12 && file.substr(8, 4) == "WAVE") return "WAV";
  if (file.starts_with("FORM")) return "AIFF";
  if (file.starts_with("OggS")) return "Ogg";
  const std::string_view body = WithoutTag(file);
  if (body.starts_with("fLaC")) return "FLAC";
  const bool has_sync = body.size() > 1 && body[0] == '\xff' && (body[1] & 0xe0) == 0xe0;
  return has_sync || file.starts_with("ID3") ? "MP3" : "";
}

Status CheckContainer(std::string_view file) {
  const std::string_view format = SoundFormatOf(file);
  if (format == "WAV") return CheckChunks(file, "data", /*big_endian=*/false);
  if (format == "AIFF") return CheckChunks(file, "SSND", /*big_endian=*/true);
  return format == "Ogg" ? CheckPages(file) : Status();
}

// An encoder puts the count of frames in a first, silent frame, after at most 36 bytes.
bool StatesLength(std::string_view file) {
  const std::string_view frame = WithoutTag(file).substr(0, 42);
  return SoundFormatOf(file) != "MP3" || frame.find("Xing") != frame.npos ||
         frame.find("Info") != frame.npos;
}

Status BadSound(std::string_view file, std::string_view fault) {
  const std::string_view format = SoundFormatOf(file);
  return Status::DataError("the ", format.empty() ? "sound" : format, " file cannot be decoded (",
                           fault, "): replace it, or give the map ",
                           Argument{"on_error", "'skip'"});
}

}  // namespace rowtree
