#include "rowtree/sources/bookmark.h"

#include "rowtree/sources/record_files.h"

namespace rowtree {
namespace {

class Bookmarker : public RowReader {
 public:
  Bookmarker(ReaderPtr references, const Bookmark& start, int64_t position, Trail trail)
      : references_(std::move(references)),
        last_(start),
        position_(position),
        trail_(std::move(trail)) {}

  Status Next(int64_t max_rows, Rows* out) override {
    Rows rows;
    Status status = references_->Next(max_rows, &rows);
    for (const Chunk& chunk : rows.chunks()) {
      if (!chunk.hole) NoteFirstOf(chunk);
      position_ += chunk.size();
    }
    out->Append(std::move(rows));
    return status;
  }

 private:
  void NoteFirstOf(const Chunk& chunk) {
    const auto& record =
        *reinterpret_cast<const RecordFiles::Index::Position*>(chunk.columns[0].data());
    const int64_t id = chunk.ids[0].row;
    const int64_t first_id = record.file == last_.file ? last_.first_id : id;
    last_ = {record.file, first_id, id - first_id, record.number, record.offset};
    trail_.Note(last_.At(position_));
  }

  ReaderPtr references_;
  Bookmark last_;
  int64_t position_;
  Trail trail_;
};

}  // namespace

Result<Bookmark> Bookmark::Of(const Checkpoint& checkpoint, const Files& files) {
  const std::vector<int64_t>& state = checkpoint.state;
  const Bookmark bookmark{state[0], state[1], state[2], state[3], state[4]};
  // Larger ids and numbers would be taken for those of a shuffle by blocks.
  const bool fits = std::ranges::max(state) < BlockRow::kMark / 4;
  if (checkpoint.saved && (!fits || bookmark.file >= std::ssize(files))) return DamagedCursor();
  return bookmark;
}

ReaderPtr NoteBookmarks(ReaderPtr references, const Bookmark& start, int64_t position,
                        Trail trail) {
  return std::make_unique<Bookmarker>(std::move(references), start, position, std::move(trail));
}

}  // namespace rowtree
