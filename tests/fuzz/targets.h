// The fuzz targets. Each takes any bytes, and aborts if the library gets them wrong.
#pragma once

#include <string_view>

namespace rowtree::fuzz {

using Target = void (*)(std::string_view input);

// Null if there is none of that name.
Target FindTarget(std::string_view name);

void FuzzTfRecord(std::string_view input);
void FuzzExample(std::string_view input);
void FuzzMindRecord(std::string_view input);
void FuzzSequenceFile(std::string_view input);
void FuzzCells(std::string_view input);
void FuzzJson(std::string_view input);
void FuzzTokens(std::string_view input);
void FuzzWebDataset(std::string_view input);
void FuzzParquet(std::string_view input);
void FuzzResume(std::string_view input);

}  // namespace rowtree::fuzz
