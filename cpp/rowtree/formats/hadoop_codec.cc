#include "rowtree/formats/hadoop_codec.h"

#include "rowtree/core/interrupt.h"
#include "rowtree/formats/writable.h"

namespace rowtree::hadoop {

Result<std::string_view> Unpacker::Unpack(Codec codec, std::string_view stream) {
  if (std::exchange(codec_, codec) != codec) decompressor_.reset();
  size_ = 0;
  const bool framed = codec == Codec::kSnappy || codec == Codec::kLz4;
  if (Status status = framed ? UnpackFrames(stream) : UnpackStream(stream); !status.ok()) {
    decompressor_.reset();  // It is still inside that stream.
    return status;
  }
  return std::string_view(buffer_.data(), size_);
}

Status Unpacker::UnpackStream(std::string_view stream) {
  if (!decompressor_) {
    RT_ASSIGN(decompressor_, Decompressor::Make(codec_));
  }
  while (!stream.empty() || !decompressor_->between_streams()) {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(std::span<char> room, Room(1));
    RT_TRY(decompressor_->Step(&stream, &room));
    size_ = room.data() - buffer_.data();
  }
  return {};
}

// A frame is the i32 size of its content, then raw blocks, each after its own i32 size.
Status Unpacker::UnpackFrames(std::string_view stream) {
  constexpr int64_t kBestRatio = 256;  // LZ4's; Snappy's is far less.
  Cursor cursor(stream);
  while (!cursor.done()) {
    const int64_t size = cursor.Fixed<uint32_t>();
    if (cursor.failed() || size > kBestRatio * std::ssize(cursor.rest())) {
      return DamagedStream("a frame's size is wrong");
    }
    RT_ASSIGN(std::span<char> room, Room(size));
    for (room = room.first(size); !room.empty();) {
      RT_TRY(CheckInterrupt());
      const std::string_view block = cursor.Bytes(cursor.Fixed<int32_t>());
      if (cursor.failed()) return DamagedStream("a block's size is wrong");
      RT_ASSIGN(const size_t made, UnpackBlock(codec_, block, room));
      room = room.subspan(made);
    }
    size_ += size;
  }
  return {};
}

Result<std::span<char>> Unpacker::Room(int64_t least) {
  constexpr int64_t kSmallestBuffer = 64 << 10;
  if (size_ + least > kMaxUnpacked) {
    return DamagedStream(Cat("it unpacks to more than the limit of ", kMaxUnpacked, " bytes"));
  }
  if (size_ + least > buffer_.size()) {
    Array<char> larger(
        std::clamp(std::max(size_ + least, 2 * size_), kSmallestBuffer, kMaxUnpacked));
    std::copy_n(buffer_.data(), size_, larger.data());
    buffer_ = std::move(larger);
  }
  return std::span(buffer_.data() + size_, buffer_.end());
}

}  // namespace rowtree::hadoop
