// Checking only those of many mapped files that were read, since each check is a system call.
#pragma once

#include <atomic>

#include "rowtree/io/file.h"

namespace rowtree {

// Any number of threads may use it at once.
class TouchedFiles {
 public:
  // A file may be null, and is then never checked.
  explicit TouchedFiles(Files files) : files_(std::move(files)), marks_(files_.size()) {}

  // Call it after reading from a file. It writes to memory only once between two checks.
  void Touch(size_t file) const { Raise(&marks_[file].touched, round_); }

  // Fails if a file has changed that was touched since it was last found unchanged.
  Status CheckUnchanged() const {
    const int64_t round = round_++;
    for (size_t file = 0; file < files_.size(); ++file) {
      if (!files_[file] || marks_[file].touched <= marks_[file].checked) continue;
      RT_TRY(files_[file]->CheckUnchanged());
      Raise(&marks_[file].checked, round);
    }
    return {};
  }

 private:
  // Each is the last round in which that happened.
  struct Marks {
    std::atomic<int64_t> touched = 0;
    std::atomic<int64_t> checked = 0;
  };

  static void Raise(std::atomic<int64_t>* mark, int64_t round) {
    for (int64_t seen = *mark; seen < round && !mark->compare_exchange_weak(seen, round);) {
    }
  }

  Files files_;
  mutable std::vector<Marks> marks_;
  mutable std::atomic<int64_t> round_ = 1;  // Each check ends one.
};

}  // namespace rowtree
