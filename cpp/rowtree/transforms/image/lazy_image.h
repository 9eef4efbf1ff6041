// An image that records the operations on it, and then does only the work that affects the result.
#pragma once

#include "rowtree/data/column.h"
#include "rowtree/data/schema.h"
#include "rowtree/formats/image/image.h"
#include "rowtree/transforms/image/warp.h"
#include "rowtree/transforms/image/write_image.h"

namespace rowtree::vision {

// It can defer this sequence: decode, crop, resize, crop, flip, normalize, channels first. A call
// that does not fit that order first runs the deferred work. So the result is exactly what running
// each operation at once would give.
class LazyImage {
 public:
  // Views any value of `column`. Every operation but `Decode` needs the
  // image to hold numbers in two or three dimensions, none of length 0.
  LazyImage(const Column& column, int64_t row);

  const ValueType& type() const { return type_; }
  Size size() const { return {type_.shape[0], type_.shape[1]}; }
  int64_t channels() const { return type_.shape.size() > 2 ? type_.shape[2] : 1; }
  // Returns the file that it was decoded from.
  std::string_view file() const { return {file_.begin(), file_.end()}; }

  Status Decode(const DecodeOptions& options, bool apply_orientation);
  // Any part of `box` outside the image is filled with `fill`, which is one pixel.
  Status Crop(const Box& box, std::string_view fill);
  Status Resize(Size size, const Filter& filter);
  Status Flip();
  // `normalization` must outlive the image.
  Status Normalize(const Normalization& normalization, bool channels_first);
  Status PutChannelsFirst();
  Status Warp(const Affine& source, Interpolation interpolation, std::string_view fill);
  // Runs the deferred work, and returns dense pixels that the caller may change.
  Result<Pixels> Edit();

  // Writes the elements of `type()` to `out`. The image must not be used afterwards.
  Status WriteTo(char* out);
  // Runs the deferred work, and returns the result as a column of one row.
  Result<Column> Elements();

 private:
  struct Resizing {
    Size size;
    Filter filter;
    Box wanted;
  };

  // Makes `elements`, a dense array of `type_`, the source, with no work deferred.
  void Adopt(Array<char> elements);
  bool defers() const;
  // Runs the deferred work, into new memory.
  Status Materialize();
  Status Pad(const Box& box, std::string_view fill);
  void SetSize(Size size);

  ValueType type_;  // The type of the result.
  Column given_;
  Array<char> file_;

  std::shared_ptr<ImageDecoder> decoder_;  // The source is this or else `pixels_`.
  Pixels pixels_;
  Box window_;  // The part of the source that is kept.
  std::optional<Resizing> resizing_;
  WriteOptions output_;
};

}  // namespace rowtree::vision
