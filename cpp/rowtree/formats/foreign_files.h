// Recognising the files that are often given to a reader by mistake.
//
// Each function takes the first bytes of a file. It returns what the file is and what to do about
// it, in words that follow "it is", or nothing if it is not sure.
#pragma once

#include <optional>
#include <string>

namespace rowtree {

// Knows archives, Git LFS pointers, images, databases and NumPy arrays.
std::optional<std::string> DescribeForeignFile(std::string_view head);

// Knows the pages that a server sends in place of a file.
std::optional<std::string> DescribeWebPage(std::string_view head);

}  // namespace rowtree
