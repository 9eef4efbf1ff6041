// Where the pixels of an image lie, for the steps that take its channels first or last.
#pragma once

#include "rowtree/data/shape.h"
#include "rowtree/formats/image/pixels.h"

namespace rowtree::vision {

inline constexpr int64_t kMaxChannels = 4;  // An ordinary image has at most RGBA.

struct ImageLayout {
  Size size;
  int64_t channels = 1;
  bool channels_first = false;

  int64_t planes() const { return channels_first ? channels : 1; }

  // Calls `visit(plane, first, count)` for each run of adjacent elements within `box`.
  void ForEachRun(const Box& box, const auto& visit) const {
    const int64_t depth = channels / planes();
    for (int64_t plane = 0; plane < planes(); ++plane) {
      for (int64_t y = box.top; y < box.bottom(); ++y) {
        visit(plane, ((((plane * size.height) + y) * size.width) + box.left) * depth,
              box.size.width * depth);
      }
    }
  }
};

// `shape` has two or three lengths. Unless it is stated, the channels are the one end that is
// short.
inline Result<ImageLayout> LayoutOf(ShapeView shape, std::optional<bool> channels_first) {
  if (shape.size() == 2) return ImageLayout{{shape[0], shape[1]}};
  if (!channels_first && (shape[0] <= kMaxChannels) == (shape[2] <= kMaxChannels)) {
    return Status::Misuse("an image of shape ", ShapeText(shape), " may have its channels first ",
                          "or last: pass channels_first=True or False");
  }
  if (channels_first.value_or(shape[0] <= kMaxChannels)) {
    return ImageLayout{{shape[1], shape[2]}, shape[0], true};
  }
  return ImageLayout{{shape[0], shape[1]}, shape[2]};
}

inline std::string ChannelsFirstText(std::optional<bool> stated) {
  return stated ? Cat(", channels_first=", *stated ? "True" : "False") : "";
}

}  // namespace rowtree::vision
